"""The base class of stages that learn with PPO."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar, override

import torch
from tensordict import TensorDictBase
from torch import nn

from locograsp.tasks.stages import OptionValues, UnusedOption
from locograsp.tasks.task import Task
from locograsp.training.algorithms.optimization import TrainingMetrics
from locograsp.training.algorithms.ppo import PpoConfig, PpoLearner, PpoNetworks
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.base import RolloutStage
from locograsp.utils.compilation import Compilable


class PpoStage(RolloutStage):
    """Trains a feed-forward or recurrent policy on its task's rewards.

    A subclass sets `critic_keys`. Its constructor assigns `policy`, and then calls `build_critic`.

    Attributes:
        critic_keys: The observation groups that the critic reads. Each is a vector, and may be privileged.
        ppo_networks: The critic and the action noise.
    """

    critic_keys: ClassVar[tuple[str, ...]]
    ppo_networks: PpoNetworks

    def __init__(self, data: RolloutDataModule, ppo: PpoConfig, lr: float) -> None:
        """Train on the rollouts of `data`, with `lr` as the actor's maximum learning rate."""
        super().__init__(data, lr)
        self.ppo = ppo

    @classmethod
    @override
    def find_unused_options(cls, values: OptionValues) -> Iterator[UnusedOption]:
        yield from super().find_unused_options(values)
        if values["ckpt_path"]:
            yield UnusedOption("model.ppo.noise", "on a resumed run, which restores the learned noise")

    def build_critic(self, sample_task: Task) -> None:
        """Build `ppo_networks` in the sizes of `sample_task`, which comes from `make_sample_task`."""
        input_size = sum(sample_task.observation_shapes[key][0] for key in self.critic_keys)
        self.ppo_networks = PpoNetworks(input_size, sample_task.action_size, self.ppo)

    @cached_property
    def learner(self) -> PpoLearner:
        """The algorithm, which is built once the networks exist."""
        return self.make_learner()

    def make_learner(self) -> PpoLearner:
        """Return the algorithm for the mean action of `policy`."""
        return PpoLearner(self.policy.actor("loc"), self.ppo_networks, self.critic_keys, self.ppo, self.lr, self)

    def make_optimizer(
        self, actor_parameters: Sequence[nn.Parameter], *other_groups: Sequence[nn.Parameter]
    ) -> torch.optim.Optimizer:
        """Return Adam with the actor's group, the critic's group, and then `other_groups`."""
        actor_group = [*actor_parameters, *self.ppo_networks.noise.parameters()]
        groups = (actor_group, list(self.ppo_networks.critic.parameters()), *other_groups)
        return torch.optim.Adam([{"params": group} for group in groups], self.ppo.critic_lr, fused=True)

    def build_training_batch(self, rollout: TensorDictBase) -> TensorDictBase:
        """Return the rows of `rollout` with the actor's inputs and the advantages."""
        return self.learner.build_training_batch(rollout, self.learner.actor.in_keys)

    def update_normalization(self, batch: TensorDictBase) -> None:
        """Update the policy's observation statistics, if it has any, after it was trained on `batch`."""

    @override
    def list_learners(self) -> list[Compilable]:
        return [self.learner]

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.make_optimizer(self.list_trainable_parameters())

    @override
    def on_train_start(self) -> None:
        super().on_train_start()
        self.learner.loss_module.to(self.device)  # It is not a submodule, so Lightning has not moved its buffers.

    @override
    def select_action(self, step: TensorDictBase) -> TensorDictBase:
        return self.learner.actor(step)

    @override
    def training_step(self, rollout: TensorDictBase) -> TrainingMetrics:
        batch = self.build_training_batch(rollout)
        metrics = self.learner.update_policy(batch, self.progress)
        self.update_normalization(batch)
        return metrics
