"""The base class of stages that learn with SAC and an imitation loss."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import override

import torch
from torch import Tensor, nn

from locograsp.networks.gaussian_actor import MultiTaskGaussianActor
from locograsp.tasks.stages import OptionValues, UnusedOption
from locograsp.training.algorithms.sac import SacConfig, SacLearner, SacNetworks
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.base import RolloutStage
from locograsp.utils.compilation import Compilable


class SacStage(RolloutStage):
    """Trains a `MultiTaskGaussianActor`. A subclass's constructor assigns `policy`, and then calls `build_critics`.

    Attributes:
        sac_networks: The critics and the temperatures.
    """

    sac_networks: SacNetworks

    def __init__(self, data: RolloutDataModule, sac: SacConfig, lr: float) -> None:
        """Train on the rollouts of `data`, with `lr` as the actor's initial learning rate."""
        super().__init__(data, lr)
        self.sac = sac

    @classmethod
    @override
    def find_unused_options(cls, values: OptionValues) -> Iterator[UnusedOption]:
        yield from super().find_unused_options(values)
        if values.get("model.sac.temperature") == 0:
            yield UnusedOption("model.sac.target_noise", "while --model.sac.temperature is 0")

    @property
    def actor_network(self) -> MultiTaskGaussianActor:
        """The part of `policy` that SAC trains."""
        raise NotImplementedError

    def compute_imitation_loss(self, mean: Tensor, std: Tensor, label: Tensor) -> Tensor:
        """Return the loss, `(subtasks, batch)`, that pulls the action distribution towards the expert's `label`."""
        raise NotImplementedError

    def build_critics(self) -> None:
        """Build `sac_networks` in the sizes of `actor_network`."""
        self.sac_networks = SacNetworks(self.actor_network, self.sac)

    @cached_property
    def learner(self) -> SacLearner:
        """The algorithm, which is built once the networks exist."""
        return SacLearner(self.actor_network, self.sac_networks, self.sac, self.lr, self, self.compute_imitation_loss)

    def make_optimizer(self, *other_groups: Sequence[nn.Parameter]) -> torch.optim.Optimizer:
        """Return Adam with the actor's group, the group of the critics and temperatures, and then `other_groups`."""
        critic_group = [*self.sac_networks.critics.parameters(), self.sac_networks.log_temperature]
        groups = (list(self.actor_network.parameters()), critic_group, *other_groups)
        return torch.optim.Adam([{"params": group} for group in groups], self.lr, fused=True)

    @override
    def list_learners(self) -> list[Compilable]:
        return [self.learner]

    @override
    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.make_optimizer()
