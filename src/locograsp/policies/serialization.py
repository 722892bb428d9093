"""The policy file: safetensors, with one JSON header that describes the policy that the tensors belong to."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from locograsp.errors import InputError
from locograsp.policies.migrations import migrate_policy_file_1
from locograsp.policies.paths import resolve_policy_path
from locograsp.policies.policy import Policy
from locograsp.policies.registry import get_policy_class
from locograsp.utils.config import build_config
from locograsp_deploy.common.files import write_atomically

POLICY_FORMAT = 2
HEADER_KEY = "locograsp"
MAX_CAUSE_LENGTH = 200  # characters of a library's error that a message repeats


def save_policy(policy: Policy, path: Path) -> None:
    """Write `policy` to a policy file, atomically."""
    header = {
        "format": POLICY_FORMAT,
        "type": policy.type_id,
        "config": asdict(policy.config),
        "fingerprint": policy.fingerprint,
        "training": policy.training_metadata,
    }
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in policy.state_dict().items()}
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(save(tensors, {HEADER_KEY: json.dumps(header)}))


def load_policy(name: str | Path, *stages: str) -> Policy:
    """Load a frozen policy.

    Args:
        name: A shipped policy's name, a run directory or a policy file.
        *stages: If any are given, the policy must come from one of these stages.

    Raises:
        InputError: If the file is missing, damaged, from a later release, or from another stage.
    """
    path = resolve_policy_path(name)
    header, tensors = _read_policy_file(path)
    try:
        if header["format"] == 1:
            header, tensors = migrate_policy_file_1(header, tensors)
        type_id = str(header["type"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise _make_mismatch_error(path, error) from error
    try:
        policy_class = get_policy_class(type_id)
    except InputError as error:
        raise InputError(f"{path}: {error}, or install the package that has its type") from error
    try:
        policy = policy_class(build_config(policy_class.config_class, header["config"]))
        policy.load_state_dict(tensors)
        policy.assign_fingerprint(str(header["fingerprint"]))
        policy.training_metadata = header["training"]
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise _make_mismatch_error(path, error) from error
    if stages and policy.stage not in stages:
        raise InputError(f"{path} is a {policy.stage} policy; give one of {' or '.join(stages)}")
    return policy.eval().requires_grad_(False)


def _read_policy_file(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()[HEADER_KEY])
            tensor_names = file.keys()
            tensors = {name: file.get_tensor(name) for name in tensor_names}
        file_format = header["format"]
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is truncated or is not a locograsp policy file; copy it again, or give a run directory"
        ) from error
    if file_format not in range(1, POLICY_FORMAT + 1):
        raise InputError(f"{path} has format {file_format}, above the supported {POLICY_FORMAT}; upgrade locograsp")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} holds weights that are not finite; copy it again, or retrain it")
    return header, tensors


def _make_mismatch_error(path: Path, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:MAX_CAUSE_LENGTH]
    return InputError(f"{path} does not match its own settings ({cause}); copy it again, or retrain it")
