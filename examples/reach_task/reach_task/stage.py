"""The stage that trains the recurrent policy."""

from typing import override

import torch
from tensordict import TensorDictBase

from locograsp.control.end_effector_action import EndEffectorActionConfig
from locograsp.policies.types.low_level import LowLevelPolicy
from locograsp.training.algorithms.dagger import DaggerConfig
from locograsp.training.data.rollouts import RolloutDataModule
from locograsp.training.stages.dagger import DaggerStage
from locograsp.utils.distributed import all_reduce_sum
from reach_task.policy import GruPolicy


class ReachStage(DaggerStage):
    """Trains a `GruPolicy` on the task's `script` observation group."""

    policy: GruPolicy

    def __init__(
        self,
        data: RolloutDataModule,
        imitation: DaggerConfig,
        hidden_size: int = 64,
        low_level: str = "",
        lr: float = 5e-3,
    ) -> None:
        """Build an untrained policy.

        Args:
            data: This is the source of the rollouts.
            imitation: These options configure DAgger.
            hidden_size: This is the size of the recurrent state.
            low_level: This is the low-level policy. The default is the latest finished run, or else the shipped one.
            lr: This is the initial learning rate.
        """
        super().__init__(data, imitation, lr)
        low_level_policy = self.load_stage_policy("low_level", low_level, LowLevelPolicy)
        action = EndEffectorActionConfig()
        self.policy = self.build_policy(GruPolicy, low_level_policy, action=action, hidden_size=hidden_size)

    @override
    def update_normalization(self, rollout: TensorDictBase) -> None:
        inputs = torch.cat((rollout["proprio"], rollout["cue"]), -1)
        self.policy.normalizer.update_statistics(inputs.flatten(0, 1), all_reduce_sum)
