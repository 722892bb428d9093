"""A teacher that moves arm joints, with one actor for each subtask."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from locograsp.control.joint_action import JointActionConfig, JointDeltaAction
from locograsp.control.types import State
from locograsp.networks.gaussian_actor import GaussianActorConfig, MultiTaskGaussianActor
from locograsp.policies.hierarchical import HierarchicalPolicy, HierarchicalPolicyConfig


@dataclass(kw_only=True)
class SubtaskTeacherPolicyConfig(HierarchicalPolicyConfig):
    """The config of a `SubtaskTeacherPolicy`.

    Args:
        action: How actions become commands.
        network: The sizes of each subtask's actor.
        privileged_size: The size of the `privileged` group, taken from a sample of the task.
        behavior_priors: For each subtask and action, the fixed value, or None if the action is learned.
    """

    action: JointActionConfig
    network: GaussianActorConfig
    privileged_size: int
    behavior_priors: list[list[float | None]]


class SubtaskTeacherPolicy(HierarchicalPolicy[SubtaskTeacherPolicyConfig]):
    """A set of Gaussian actors on privileged state, of which the `subtask` observation selects one."""

    type_id = "subtask_teacher"
    config_class = SubtaskTeacherPolicyConfig
    observation_keys = ("proprio", "privileged", "subtask")

    def __init__(self, config: SubtaskTeacherPolicyConfig) -> None:
        """Build the action term and the actors."""
        super().__init__(config)
        self.action_term = JointDeltaAction(self.low_level, config.action)
        input_size = self.action_term.observation_size + config.privileged_size
        priors = [[math.nan if value is None else value for value in row] for row in config.behavior_priors]
        self.actor_network = MultiTaskGaussianActor(input_size, torch.tensor(priors), config.network)

    def compute_action(self, observations: Mapping[str, Tensor], state: State) -> tuple[Tensor, State]:
        """Return the mean action of each world's present subtask. The actors have no state."""
        return self.actor_network(*(observations[key] for key in self.observation_keys)), state
