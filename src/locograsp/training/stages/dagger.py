"""The base class of stages that imitate an expert with DAgger."""

from functools import cached_property
from typing import override

import torch
from tensordict import TensorDictBase
from torch import Tensor

from locograsp.training.algorithms.dagger import DaggerConfig, DaggerLearner
from locograsp.training.algorithms.optimization import TrainingMetrics
from locograsp.training.algorithms.schedules import compute_expert_share, mix_expert_actions
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.base import RolloutStage


class DaggerStage(RolloutStage):
    """Trains a feed-forward or recurrent policy on an expert's labels. A subclass's constructor assigns `policy`."""

    uses_scripted_expert = True

    def __init__(
        self, data: RolloutDataModule, imitation: DaggerConfig, lr: float, noise: float = 0.05, label_limit: float = 1.2
    ) -> None:
        """Configure DAgger.

        Args:
            data: The source of the rollouts.
            imitation: The settings of DAgger.
            lr: The initial learning rate.
            noise: The standard deviation of the noise that is added to the actions.
            label_limit: The magnitude at which labels are clipped.
        """
        super().__init__(data, lr)
        self.imitation = imitation
        self.noise = noise
        self.label_limit = label_limit

    @cached_property
    def learner(self) -> DaggerLearner:
        """The algorithm, which is built once `policy` exists."""
        return DaggerLearner(self.policy.actor(), self.imitation, self.lr, self.data.replay, self)

    def compute_labels(self, step: TensorDictBase) -> Tensor:
        """Return the expert's action, `(worlds, action_size)`. By default it is the `script` observation group."""
        return step["script"]

    def update_normalization(self, rollout: TensorDictBase) -> None:
        """Update the policy's observation statistics, if it has any, before it is trained on `rollout`."""

    @property
    @override
    def expert_share(self) -> float:
        return compute_expert_share(self.progress, self.imitation.expert_drives)

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.list_trainable_parameters(), self.lr, fused=True)

    @override
    def select_action(self, step: TensorDictBase) -> TensorDictBase:
        step["label"] = self.compute_labels(step).clamp(-self.label_limit, self.label_limit)
        action = mix_expert_actions(self.learner.actor(step)["action"], step["label"], self.expert_share)
        return step.set("action", action + self.noise * torch.randn_like(action))

    @override
    def training_step(self, rollout: TensorDictBase) -> TrainingMetrics:
        self.update_normalization(rollout)
        return {"imitation/loss": self.learner.update_policy(rollout, rollout["label"], self.progress)}
