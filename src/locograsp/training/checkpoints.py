"""The run checkpoint: a Lightning checkpoint with a header that holds the run's configuration."""

from pathlib import Path
from typing import Any, TypedDict, override

import torch
from lightning.pytorch.plugins import TorchCheckpointIO

from locograsp.errors import InputError
from locograsp.policies.migrations import migrate_run_checkpoint_1
from locograsp.policies.paths import CHECKPOINT_FILE

RUN_FORMAT = 2
HEADER_KEY = "locograsp"


class RunHeader(TypedDict):
    """What a resume needs of a run's configuration, as plain values.

    Attributes:
        format: The version of the checkpoint's layout.
        stage: The stage's name.
        recipe: The part of the configuration that decides the result. It is also saved with the policy.
        options: The rest of the configuration, such as how often to save.
        choices: The `group=choice` arguments that the run began with.
        class_options: The keys of the options that named classes. Their values are never stored.
    """

    format: int
    stage: str
    recipe: dict[str, Any]
    options: dict[str, Any]
    choices: dict[str, str]
    class_options: list[str]


def load_run_checkpoint(path: Path) -> dict[str, Any]:
    """Load a run checkpoint of any released format, in the present format. `HEADER_KEY` holds its `RunHeader`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; --ckpt_path takes a run's {CHECKPOINT_FILE}")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        if checkpoint[HEADER_KEY]["format"] == 1:
            checkpoint = migrate_run_checkpoint_1(checkpoint)
    except Exception as error:  # A damaged archive can fail in many ways.
        raise InputError(f"{path} is truncated or is not a run checkpoint; give a run's {CHECKPOINT_FILE}") from error
    file_format = checkpoint[HEADER_KEY]["format"]
    if file_format != RUN_FORMAT:
        raise InputError(
            f"{path} has format {file_format}, and this version reads up to {RUN_FORMAT}; upgrade locograsp"
        )
    return checkpoint


class RunCheckpointIO(TorchCheckpointIO):
    """Has Lightning resume through `load_run_checkpoint`."""

    @override
    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return load_run_checkpoint(Path(path))
