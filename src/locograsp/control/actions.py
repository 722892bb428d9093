"""The interface of action terms, which turn a 10 Hz policy's actions into low-level commands."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Protocol

import torch
from torch import Tensor, nn

from locograsp.control.low_level import LowLevelController
from locograsp.control.proprioception import compute_proprioception_terms, estimate_robot_pose
from locograsp.control.types import EstimatedPose, LowLevelCommand, State, register_constant_buffers
from locograsp.utils.rotations import convert_matrix_to_euler

# Each field of a command has `low` and `high` bounds. It may also have `step`, its maximum change per decision.
CommandLimits = dict[str, dict[str, float | Sequence[float]]]


class ActionConfig(Protocol):
    """The fields that the config of every action term has.

    Attributes:
        max_speed: The forward speed at a unit action, m/s.
        max_yaw_rate: The yaw rate at a unit action, rad/s.
    """

    max_speed: float
    max_yaw_rate: float


class ActionTerm(nn.Module, ABC):
    """Integrates high-level actions into a command, and computes the proprioceptive observation.

    A teacher and its student share one action term. Its state has at least `velocity`, `(batch, 2)`, and `close`,
    `(batch, 1)`, as in the command, and the previous `action`, `(batch, action_size)`.

    Attributes:
        action_size: The number of actions, each within ±1.
        default_joint_pos: The default pose, `(joint_count,)`, rad.
        max_velocity: The forward speed (m/s) and yaw rate (rad/s) at unit actions, `(2,)`.
    """

    action_size: ClassVar[int]
    default_joint_pos: Tensor
    max_velocity: Tensor

    def __init__(self, low_level: LowLevelController, config: ActionConfig) -> None:
        """Create an action term whose commands go to `low_level`."""
        super().__init__()
        self.config = config
        self.arm = low_level.arm
        self.feedback_layout = low_level.feedback_layout
        register_constant_buffers(
            self,
            default_joint_pos=low_level.default_joint_pos,
            max_velocity=(config.max_speed, config.max_yaw_rate),
        )

    @abstractmethod
    def create_initial_state(self, batch_size: int) -> State:
        """Return the state whose command holds the default pose."""

    @abstractmethod
    def apply_action(self, action: Tensor, state: State) -> State:
        """Return `state` after `action`, `(batch, action_size)`, which is clipped to ±1."""

    @abstractmethod
    def get_command(self, state: State) -> LowLevelCommand:
        """Return the low-level command that `state` holds."""

    @abstractmethod
    def compute_arm_observation_terms(self, joint_pos: Tensor, pose: EstimatedPose, state: State) -> dict[str, Tensor]:
        """Return the observation terms that are specific to this action term, each `(batch, size)`."""

    @abstractmethod
    def get_arm_command_limits(self) -> CommandLimits:
        """Return the limits of the command's fields other than `velocity` and `close`."""

    @cached_property
    def layout(self) -> dict[str, int]:
        """The size of each term of the proprioceptive observation, in order, taken from a sample."""
        joint_pos = self.default_joint_pos.unsqueeze(0)
        feedback = {name: joint_pos.new_zeros(1, size) for name, size in self.feedback_layout.items()}
        pose = self.estimate_pose(joint_pos, feedback)
        state = self.create_initial_state(1)
        terms = self._compute_observation_terms(joint_pos, torch.zeros_like(joint_pos), feedback, pose, state)
        return {name: term.shape[-1] for name, term in terms.items()}

    @property
    def observation_size(self) -> int:
        """The total size of the proprioceptive observation."""
        return sum(self.layout.values())

    def check_deployable(self) -> None:
        """Raise InputError if this action term must not run on a robot."""

    def get_command_limits(self) -> CommandLimits:
        """Return the limits of every field of the command, which an export passes to the runtime."""
        max_velocity = [self.config.max_speed, self.config.max_yaw_rate]
        limits = self.get_arm_command_limits()
        limits["velocity"] = {"low": [-limit for limit in max_velocity], "high": max_velocity}
        limits["close"] = {"low": [0], "high": [1]}
        return limits

    def compute_gripper_goal(self, state: State, low_level_state: State) -> Tensor:
        """Return the gripper pose that `state` commands, for teleoperation. The default is that of the default pose.

        Returns:
            A position (m) followed by roll, pitch and yaw (rad), in the heading frame, `(batch, 6)`.
        """
        joint_pos = self.default_joint_pos.expand(len(state["close"]), -1)
        return self._estimate_gripper_pose(joint_pos, low_level_state)

    def compute_teleop_arm_state(self, goal_h: Tensor, state: State, low_level_state: State) -> State:
        """Return the entries of the next state that move the gripper towards `goal_h`, for teleoperation.

        `goal_h` is as `compute_gripper_goal` returns it. By default there are no entries, so the arm does not move.
        """
        return {}

    def estimate_pose(self, joint_pos: Tensor, low_level_state: State) -> EstimatedPose:
        """Return the trunk and gripper poses from `joint_pos`, `(batch, joint_count)`, and the low-level estimates."""
        return estimate_robot_pose(self.arm, joint_pos, low_level_state)

    def compute_proprioception(
        self, joint_pos: Tensor, joint_vel: Tensor, low_level_state: State, pose: EstimatedPose, state: State
    ) -> Tensor:
        """Return the `proprio` observation group, `(batch, observation_size)`.

        Args:
            joint_pos: The measured joint positions, `(batch, joint_count)`, rad.
            joint_vel: The measured joint velocities, `(batch, joint_count)`, rad/s.
            low_level_state: The low-level state, of which only `FEEDBACK_KEYS` are read.
            pose: The result of `estimate_pose`.
            state: This action term's state.
        """
        terms = self._compute_observation_terms(joint_pos, joint_vel, low_level_state, pose, state)
        return torch.cat(list(terms.values()), -1)

    def _estimate_gripper_pose(self, joint_pos: Tensor, low_level_state: State) -> Tensor:
        pose = self.estimate_pose(joint_pos, low_level_state)
        return torch.cat((pose.gripper_pos_h, convert_matrix_to_euler(pose.gripper_rot_h)), -1)

    def _compute_observation_terms(
        self, joint_pos: Tensor, joint_vel: Tensor, low_level_state: State, pose: EstimatedPose, state: State
    ) -> dict[str, Tensor]:
        command_terms = self.compute_arm_observation_terms(joint_pos, pose, state) | {
            "velocity": state["velocity"],
            "close": state["close"],
            "action": state["action"],
        }
        relative_joint_pos = joint_pos - self.default_joint_pos
        return compute_proprioception_terms(relative_joint_pos, joint_vel, pose, command_terms, low_level_state)
