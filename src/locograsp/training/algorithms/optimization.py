"""What the algorithms need from the training loop that runs them."""

from collections.abc import Callable
from typing import Protocol

import torch
from tensordict import TensorDictBase
from torch import Tensor

from locograsp.errors import InputError

TrainingMetrics = dict[str, Tensor | float]  # scalars by their TensorBoard tags
BatchTransform = Callable[[TensorDictBase], TensorDictBase]

# The indices of the optimizer's parameter groups. A stage may append its own groups.
ACTOR_GROUP = 0
CRITIC_GROUP = 1


class DivergenceError(InputError):
    """Training produced values that are not finite."""


class OptimizationLoop(Protocol):
    """Owns the one optimizer of a stage."""

    def set_learning_rate(self, group_index: int, lr: float) -> None:
        """Set the learning rate of one parameter group."""

    def step_optimizer(self, loss: Tensor, max_gradient_norm: float = 1.0) -> None:
        """Take one gradient step on `loss`."""

    def use_mixed_precision(self, enabled: bool = True) -> torch.autocast:
        """Return a context in which hidden layers run in bfloat16, if `enabled` is true and the run allows it."""


def get_valid_mask(rollout: TensorDictBase) -> Tensor:
    """Return which steps of `rollout` a learner may use, `(worlds, time)`. In the others, the physics diverged."""
    return ~rollout["next", "diverged"].squeeze(-1)
