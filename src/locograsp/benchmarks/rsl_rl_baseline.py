"""The PPO update of rsl-rl-lib, on the low level's networks and one of its rollouts."""

from collections.abc import Callable
from copy import deepcopy

import torch
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDictBase
from torch import Tensor, nn

from locograsp.training.stages.low_level import LowLevelStage


class FlatInputActor(nn.Module):
    """A copy of the stage's actor and privileged encoder, for the single input vector that rsl-rl-lib passes."""

    def __init__(self, stage: LowLevelStage, physics_size: int) -> None:
        """Copy the networks of `stage`, whose `physics` observation group has `physics_size` entries."""
        super().__init__()
        self.privileged_encoder = deepcopy(stage.privileged_encoder)
        self.mlp = deepcopy(stage.actor_network.mlp)
        self.physics_size = physics_size

    def forward(self, inputs: Tensor) -> Tensor:
        """Map the concatenation of `proprio` and `physics`, `(batch, size)`, to the mean action."""
        proprio = inputs[:, : -self.physics_size]
        latent = self.privileged_encoder(inputs[:, -self.physics_size :])
        return self.mlp(torch.cat((proprio, latent), -1))


def make_rsl_rl_update(
    stage: LowLevelStage, rollout: TensorDictBase, use_mixed_precision: bool
) -> Callable[[], object]:
    """Fill rsl-rl-lib's storage from `rollout`, `(worlds, horizon)`, and return the function that updates on it."""
    config = stage.ppo
    num_worlds, horizon = rollout.shape
    action_size = rollout["action"].shape[-1]
    groups = {"actor": ["proprio", "physics"], "critic": list(stage.critic_keys)}
    steps = rollout.select(*stage.critic_keys).unbind(1)

    distribution_config = {"class_name": "GaussianDistribution", "init_std": config.noise, "std_type": "log"}
    actor = MLPModel(steps[0], groups, "actor", action_size, distribution_cfg=distribution_config)
    actor.mlp = FlatInputActor(stage, rollout["physics"].shape[-1])
    critic = MLPModel(
        steps[0], groups, "critic", 1, config.critic_hidden, config.critic_activation, obs_normalization=True
    )
    storage = RolloutStorage("rl", num_worlds, horizon, steps[0], (action_size,))
    algorithm = PPO(actor, critic, storage, config.epochs, config.minibatches, use_mixed_precision=use_mixed_precision)

    with torch.no_grad():
        for step, next_step in zip(steps, rollout["next"].unbind(1), strict=True):
            algorithm.act(step)
            algorithm.process_env_step(step, next_step["reward"][:, 0], next_step["done"][:, 0], {})
        algorithm.compute_returns(steps[-1])
    return algorithm.update
