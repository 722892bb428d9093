"""Trains the non-hierarchical baseline: one policy from cameras and encoders to legs and gripper, by PPO at 50 Hz."""

from dataclasses import replace
from typing import override

import torch
from tensordict import TensorDictBase

from locograsp.control.depth_features import DepthFeatureConfig
from locograsp.control.end_effector_action import EndEffectorActionConfig
from locograsp.control.low_level_config import LowLevelConfig
from locograsp.networks.actors import StudentActorConfig
from locograsp.policies.types.depth_student import DepthStudentPolicy, DepthStudentPolicyConfig
from locograsp.training.algorithms.ppo import PpoConfig
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.ppo import PpoStage
from locograsp.utils.distributed import all_reduce_sum


class EndToEndStage(PpoStage):
    """Trains a `DepthStudentPolicy` whose actions include the legs'. The low level's own actor is never run."""

    excluded_next_keys = ("images",)
    critic_keys = ("proprio", "privileged", "extras")
    policy: DepthStudentPolicy

    def __init__(
        self,
        data: RolloutDataModule,
        network: StudentActorConfig,
        vision: DepthFeatureConfig,
        commander: EndEffectorActionConfig,
        ppo: PpoConfig,
        lr: float = 5e-4,
    ) -> None:
        """Build an untrained non-hierarchical policy.

        Args:
            data: This is the source of the rollouts.
            network: These options set the sizes of the actor.
            vision: These options set how masks and depth become observations.
            commander: These options set how actions move the gripper's goal.
            ppo: These options configure PPO.
            lr: This is the actor's maximum learning rate.
        """
        super().__init__(data, ppo, lr)
        config = DepthStudentPolicyConfig(
            task_id=self.definition.task_id,
            stage=self.name,
            low_level=LowLevelConfig(reference=False),
            action=replace(commander, base="direct"),
            perception=vision,
            network=network,
        )
        self.policy = DepthStudentPolicy(config)
        self.policy.low_level.requires_grad_(False)
        self.build_critic(self.make_sample_task())

    @override
    def update_normalization(self, batch: TensorDictBase) -> None:
        inputs = torch.cat((batch["proprio"], batch["geometry"]), -1)
        self.policy.actor_network.normalizer.update_statistics(inputs, all_reduce_sum)
