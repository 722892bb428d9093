"""Saves a run's policy and checkpoint, and stops the run cleanly on a signal."""

import math
import signal
import time
from contextlib import nullcontext
from pathlib import Path
from types import FrameType
from typing import Any, override

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from locograsp.policies.paths import CHECKPOINT_FILE, LATEST_POLICY_FILE, POLICY_FILE
from locograsp.policies.serialization import save_policy
from locograsp.training.checkpoints import HEADER_KEY, RunHeader
from locograsp.training.stages.base import INIT_ARGUMENT, RolloutStage, Stage
from locograsp.utils import distributed
from locograsp_deploy.common.files import write_atomically

STATE_KEY = "training_time"  # under `callbacks` in a run checkpoint
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class CheckpointCallback(Checkpoint):
    """Keeps a run resumable, and writes its policy. SIGINT and SIGTERM let the iteration finish, then save and stop.

    Attributes:
        stop_signal: The number of the signal that asked the run to stop, if one did.
    """

    def __init__(self, stage: Stage, run_directory: Path, header: RunHeader, save_interval_s: float) -> None:
        """Save `stage` in `run_directory` every `save_interval_s`, and when the run ends."""
        self.stage = stage
        self.run_directory = run_directory
        self.header = header
        self.save_interval_s = save_interval_s
        self.stop_signal: int | None = None
        self._previous_handlers: dict[signal.Signals, Any] = {}
        self._earlier_training_s = 0.0
        self._start_time = time.monotonic()
        self._last_save_time = -math.inf

    @property
    @override
    def state_key(self) -> str:
        return STATE_KEY

    @override
    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self._compute_training_time()}

    @override
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._earlier_training_s = state_dict["seconds"]

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._previous_handlers = {number: signal.signal(number, self._request_stop) for number in STOP_SIGNALS}

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        is_finished = trainer.current_epoch + 1 == trainer.max_epochs
        is_save_due = time.monotonic() - self._last_save_time > self.save_interval_s
        requests = torch.tensor((self.stop_signal is not None, is_save_due)).long()
        stop_request_count, save_request_count = distributed.all_reduce_sum(requests).tolist()
        if stop_request_count:
            trainer.should_stop = True
        if is_finished or trainer.should_stop or save_request_count:
            self._save_run(trainer, is_finished)

    @override
    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)

    @override
    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self.on_train_end(trainer, pl_module)

    @override
    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint[HEADER_KEY] = self.header
        checkpoint["callbacks"].pop("Timer", None)  # --trainer.max_time applies anew to each resume.

    def _request_stop(self, signal_number: int, frame: FrameType | None) -> None:
        self.stop_signal = signal_number

    def _compute_training_time(self) -> float:
        return round(self._earlier_training_s + time.monotonic() - self._start_time, 1)

    def _save_run(self, trainer: Trainer, is_finished: bool) -> None:
        self._update_policy_metadata()
        # The policy is written first. A run killed between the two writes repeats iterations, but always has a policy.
        policy_path = self.run_directory / (POLICY_FILE if is_finished else LATEST_POLICY_FILE)
        distributed.run_on_rank_zero(lambda: save_policy(self.stage.policy, policy_path))
        checkpoint_path = self.run_directory / CHECKPOINT_FILE
        # Every rank must call `save_checkpoint`, and only rank 0 writes.
        destination = nullcontext(checkpoint_path) if distributed.get_rank() else write_atomically(checkpoint_path)
        with destination as path:
            trainer.save_checkpoint(path, weights_only=False)
        if is_finished:
            (self.run_directory / LATEST_POLICY_FILE).unlink(missing_ok=True)
        self._last_save_time = time.monotonic()

    def _update_policy_metadata(self) -> None:
        stage = self.stage
        stage.policy.training_metadata = {
            "recipe": self._make_portable_recipe(),
            "steps": stage.data.step_count,
            "training_s": self._compute_training_time(),
        }
        if isinstance(stage, RolloutStage):
            stage.policy.config.camera_tolerance = stage.data.task.camera_tolerance

    def _make_portable_recipe(self) -> dict[str, Any]:
        """Return the recipe without paths, because a policy is shared without the files that it was built from."""
        definition = self.stage.definition
        path_arguments = {
            "model": (*definition.earlier_stages, INIT_ARGUMENT, "robot"),
            "data": definition.setup_class.path_fields,
        }
        recipe = dict(self.header["recipe"])
        for section, names in path_arguments.items():
            recipe[section] = {name: value for name, value in recipe[section].items() if name not in names}
        return recipe
