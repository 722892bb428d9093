"""Resolves what a user calls a policy to the path of its file. It imports no torch, so that `--help` is instant."""

from pathlib import Path

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.utils.package_data import CHECKPOINTS

RUNS_DIRECTORY = Path("runs")
POLICY_FILE = "policy.safetensors"  # written when a run finishes
LATEST_POLICY_FILE = "latest.safetensors"  # the policy as of the last run checkpoint
CHECKPOINT_FILE = "last.ckpt"
CONFIG_FILE = "config.yaml"


def list_shipped_policies() -> dict[str, Path]:
    """Return the file of each shipped policy, by its name, such as `system/student`."""
    paths = sorted(CHECKPOINTS.glob("*/*.safetensors"))
    return {f"{path.parent.name}/{path.stem}": path for path in paths}


def get_shipped_policy_path(stage: str) -> Path:
    """Return the file of the shipped policy of `stage`."""
    shipped_paths = list_shipped_policies()
    if stage not in shipped_paths:
        raise InputError(f"no trained {stage} was found; `locograsp fit stage={stage}` makes one")
    return shipped_paths[stage]


def resolve_policy_path(policy: str | Path) -> Path:
    """Return the policy file for a shipped name, a run directory or a file path."""
    shipped_paths = list_shipped_policies()
    if str(policy) in shipped_paths:
        return shipped_paths[str(policy)]
    path = Path(policy)
    if path.is_file():
        return path
    if not path.is_dir():
        error = make_unknown_choice_error("policy", str(policy), shipped_paths)
        raise InputError(f"{error}, or give a run directory or a policy file")
    for file_name in (POLICY_FILE, LATEST_POLICY_FILE):
        if (path / file_name).is_file():
            return path / file_name
    raise InputError(f"{path} holds no {POLICY_FILE}; give one run's directory, such as runs/SYSTEM/STAGE/DATE")
