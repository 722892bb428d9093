"""SLIM's action term, whose actions move the arm's joint targets and set the base velocity."""

from dataclasses import dataclass
from typing import override

import torch
from torch import Tensor

from locograsp.control.actions import ActionTerm, CommandLimits
from locograsp.control.low_level import LowLevelController
from locograsp.control.types import (
    ARM_JOINTS,
    DECISION_PERIOD,
    MAX_TIMER_DURATION,
    EstimatedPose,
    JointCommand,
    State,
    register_constant_buffers,
)
from locograsp.utils.rotations import apply_inverse_rotation, convert_euler_to_matrix

ARM_ACTIONS = slice(0, 6)  # increments of the arm's joint targets
SPEED_INDEX = 6
YAW_RATE_INDEX = 7
GRIPPER_INDEX = 8  # A negative action closes the gripper.
STAND_INDEX = 9  # A positive action sets the velocity command to zero.
VELOCITY_ACTIONS = slice(SPEED_INDEX, YAW_RATE_INDEX + 1)

INITIAL_TIME_SINCE_TOGGLE = 0.6  # s
TELEOP_IK_STEP_COUNT = 4  # per decision


@dataclass
class JointActionConfig:
    """The mapping from high-level actions, each within ±1, to arm joint targets and base velocities.

    Args:
        joint_step: A unit action changes an arm joint's target by this angle, in rad.
        max_speed: A unit action commands this forward speed, in m/s.
        max_yaw_rate: A unit action commands this yaw rate, in rad/s.
        arm_low: These are the lower bounds of the arm's joint targets, in rad.
        arm_high: These are the upper bounds of the arm's joint targets, in rad.
    """

    joint_step: float = 0.18
    max_speed: float = 0.55
    max_yaw_rate: float = 1.0
    arm_low: tuple[float, ...] = (-0.9, -1.1, -1.3, -0.2, -1.0, -0.2)
    arm_high: tuple[float, ...] = (0.9, 1.85, 1.5, 0.2, 1.5, 0.2)


class JointDeltaAction(ActionTerm):
    """Integrates actions into arm joint targets, which its state holds as `arm_pos`, `(batch, 6)`, rad.

    The state also has `stand`, which is 1 while the policy chooses to stand, and `since_toggle`, the time in s since
    the gripper command last changed. Both are `(batch, 1)`.

    Attributes:
        arm_limits: The lower and upper bounds of the joint targets, `(2, 6)`, rad.
    """

    action_size = STAND_INDEX + 1
    config: JointActionConfig
    arm_limits: Tensor

    def __init__(self, low_level: LowLevelController, config: JointActionConfig) -> None:
        """Create the action term. `low_level` must accept a `JointCommand`."""
        super().__init__(low_level, config)
        register_constant_buffers(self, arm_limits=(config.arm_low, config.arm_high))

    @override
    def create_initial_state(self, batch_size: int) -> State:
        default_joint_pos = self.default_joint_pos
        return {
            "velocity": default_joint_pos.new_zeros(batch_size, 2),
            "close": default_joint_pos.new_zeros(batch_size, 1),
            "stand": default_joint_pos.new_zeros(batch_size, 1),
            "since_toggle": default_joint_pos.new_full((batch_size, 1), INITIAL_TIME_SINCE_TOGGLE),
            "action": default_joint_pos.new_zeros(batch_size, self.action_size),
            "arm_pos": default_joint_pos[ARM_JOINTS].repeat(batch_size, 1),
        }

    @override
    def apply_action(self, action: Tensor, state: State) -> State:
        action = action.clamp(-1, 1)
        lower_bounds, upper_bounds = self.arm_limits
        arm_pos = state["arm_pos"] + self.config.joint_step * action[:, ARM_ACTIONS]
        should_stand = action[:, STAND_INDEX, None] > 0
        velocity = action[:, VELOCITY_ACTIONS] * self.max_velocity
        close = (action[:, GRIPPER_INDEX, None] < 0).float()
        time_since_toggle = (state["since_toggle"] + DECISION_PERIOD).clamp(max=MAX_TIMER_DURATION)
        return state | {
            "arm_pos": torch.clamp(arm_pos, lower_bounds, upper_bounds),
            "velocity": torch.where(should_stand, 0.0, velocity),
            "close": close,
            "stand": should_stand.float(),
            "since_toggle": torch.where(close == state["close"], time_since_toggle, 0.0),
            "action": action,
        }

    @override
    def get_command(self, state: State) -> JointCommand:
        return JointCommand(velocity=state["velocity"], arm_pos=state["arm_pos"], close=state["close"])

    @override
    def compute_arm_observation_terms(self, joint_pos: Tensor, pose: EstimatedPose, state: State) -> dict[str, Tensor]:
        return {
            "arm_pos": state["arm_pos"],
            "stand": state["stand"],
            "since_toggle": state["since_toggle"],
            "arm_error": state["arm_pos"] - joint_pos[:, ARM_JOINTS],
        }

    @override
    def compute_gripper_goal(self, state: State, low_level_state: State) -> Tensor:
        joint_pos = self.default_joint_pos.repeat(len(state["arm_pos"]), 1)
        joint_pos[:, ARM_JOINTS] = state["arm_pos"]
        return self._estimate_gripper_pose(joint_pos, low_level_state)

    @override
    def compute_teleop_arm_state(self, goal_h: Tensor, state: State, low_level_state: State) -> State:
        """Move the joint targets towards `goal_h` by a few steps of inverse kinematics."""
        pose = self.estimate_pose(self.default_joint_pos.expand(len(goal_h), -1), low_level_state)
        goal_pos_b = apply_inverse_rotation(pose.trunk_rot_h, goal_h[:, :3] - pose.trunk_pos_h)
        goal_rot_b = pose.trunk_rot_h.mT @ convert_euler_to_matrix(goal_h[:, 3:])
        arm_pos = state["arm_pos"]
        for _ in range(TELEOP_IK_STEP_COUNT):
            arm_pos = self.arm.compute_ik_step(arm_pos, self.arm(arm_pos), goal_pos_b, goal_rot_b)
        return {"arm_pos": arm_pos}

    @override
    def get_arm_command_limits(self) -> CommandLimits:
        config = self.config
        return {"arm_pos": {"low": config.arm_low, "high": config.arm_high, "step": config.joint_step}}
