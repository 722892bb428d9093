"""Stops a run whose numbers are no longer finite, before they reach a checkpoint."""

import math
from typing import Any, override

from lightning import Callback, LightningModule, Trainer

from locograsp.errors import InputError
from locograsp.training.algorithms.optimization import DivergenceError, get_valid_mask
from locograsp.training.stages.base import RolloutStage


class DivergenceCallback(Callback):
    """Checks each rollout before the update, and the learner's metrics after it."""

    @override
    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        """Raise an error if an action or a reward is not finite, or if no step of the rollout is usable."""
        if not isinstance(pl_module, RolloutStage):
            return
        is_valid = get_valid_mask(batch)
        if not batch["action"].isfinite().all():
            raise DivergenceError("the policy's actions are not finite")
        if not is_valid.any():
            raise DivergenceError("the physics diverged in every world (check --data.sim.timestep and --data.task)")
        if not batch["next", "reward"][is_valid].isfinite().all():
            term_names = ", ".join(map(repr, pl_module.data.task.find_nonfinite_rewards()))
            raise InputError(
                f"the reward term {term_names} returned a value that is not finite; fix it, or give it weight 0"
            )

    @override
    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        """Raise an error if a metric of the update is not finite."""
        for name, value in outputs.items():
            if not math.isfinite(value):
                raise DivergenceError(f"{name} is {float(value)}")
