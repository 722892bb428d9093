"""Arm controllers, which turn the arm's part of a low-level command into joint targets."""

from abc import ABC, abstractmethod
from typing import override

import torch
from torch import Tensor

from locograsp.control.arm_kinematics import ArmKinematics, ArmPose
from locograsp.control.state_estimation import compute_trunk_position
from locograsp.control.types import (
    ARM_JOINTS,
    CONTROL_PERIOD,
    EndEffectorCommand,
    JointCommand,
    LowLevelCommand,
    SensorReadings,
    State,
)
from locograsp.utils.rotations import apply_inverse_rotation, convert_euler_to_matrix, convert_matrix_to_euler

CROUCH_GAIN = 1.15  # It exceeds 1, so that the crouch is complete for a goal just above the floor.
MAX_CROUCH_STEP = 0.04  # fraction of the full crouch per control step
GOAL_OBSERVATION_SCALE = 2.0  # 1/m

JOINT_COMMAND_FILTER_GAIN = 0.3  # fraction of the distance to a joint command that is covered per control step
INTEGRAL_GAIN = 2.0  # 1/s
MAX_INTEGRAL = 0.1  # rad
ARM_STEP_OBSERVATION_SCALE = 20.0  # 1/rad


class ArmController[CommandT: LowLevelCommand](ABC):
    """The part of `LowLevelController` that depends on the command type.

    It is not an `nn.Module`, because the low-level controller owns the buffers of `arm`.
    """

    def __init__(self, arm: ArmKinematics) -> None:
        """Create a controller for the chain that `arm` describes."""
        self.arm = arm

    @abstractmethod
    def make_hold_command(self, arm_pos: Tensor, trunk_height: float) -> CommandT:
        """Return the command to stand with an open gripper and the arm at `arm_pos`, `(batch, joint_count)`, rad.

        The trunk is assumed to be level, `trunk_height` m above the floor.
        """

    @abstractmethod
    def create_initial_state(self, command: CommandT) -> State:
        """Return this controller's entries of the low-level state before the first step."""

    @abstractmethod
    def update_state(self, sensors: SensorReadings, command: CommandT, state: State, trunk_rot_h: Tensor) -> State:
        """Return the entries of `state` that change in this step. `trunk_rot_h` is `(batch, 3, 3)`."""

    @abstractmethod
    def compute_observation_terms(self, state: State) -> dict[str, Tensor]:
        """Return this controller's terms of the low-level observation, each `(batch, size)` and about ±1."""

    @abstractmethod
    def compute_arm_targets(self, state: State, pose: ArmPose) -> tuple[Tensor, Tensor]:
        """Return the arm's next joint positions and the PD targets that reach them, each `(batch, joint_count)`, rad.

        `pose` is the forward kinematics of `state["arm_target"]`.
        """


def _concatenate_goal(command: EndEffectorCommand) -> Tensor:
    """Return the goal's position (m) and its roll, pitch and yaw (rad) in the heading frame, `(batch, 6)`."""
    return torch.cat((command.goal_pos_h, command.goal_rpy_h), -1)


class DifferentialIkController(ArmController[EndEffectorCommand]):
    """Follows a gripper goal by inverse kinematics, and makes the legs crouch for a low goal, as in VBC."""

    def __init__(self, arm: ArmKinematics, crouch_below: float) -> None:
        """Create a controller that starts to crouch for goals under `crouch_below` m."""
        super().__init__(arm)
        self.crouch_below = crouch_below

    @override
    def make_hold_command(self, arm_pos: Tensor, trunk_height: float) -> EndEffectorCommand:
        batch_size = len(arm_pos)
        pose = self.arm(arm_pos)
        trunk_pos_h = compute_trunk_position(arm_pos.new_full((batch_size, 1), trunk_height))
        return EndEffectorCommand(
            velocity=arm_pos.new_zeros(batch_size, 2),
            goal_pos_h=pose.pos_b + trunk_pos_h,
            goal_rpy_h=convert_matrix_to_euler(pose.rot_b),
            close=arm_pos.new_zeros(batch_size, 1),
            glide=arm_pos.new_ones(batch_size, 1),
        )

    @override
    def create_initial_state(self, command: EndEffectorCommand) -> State:
        return {"goal_h": _concatenate_goal(command)}

    @override
    def update_state(
        self, sensors: SensorReadings, command: EndEffectorCommand, state: State, trunk_rot_h: Tensor
    ) -> State:
        goal_h = torch.lerp(state["goal_h"], _concatenate_goal(command), command.glide)
        goal_height = goal_h[:, 2:3]
        target_crouch = (CROUCH_GAIN * (1 - goal_height / self.crouch_below)).clamp(0, 1)
        crouch_step = (target_crouch - state["crouch"]).clamp(-MAX_CROUCH_STEP, MAX_CROUCH_STEP)
        goal_offset_h = goal_h[:, :3] - compute_trunk_position(state["height"])
        return {
            "goal_h": goal_h,
            "crouch": state["crouch"] + crouch_step,
            "goal_pos_b": apply_inverse_rotation(trunk_rot_h, goal_offset_h),
            "goal_rot_b": trunk_rot_h.mT @ convert_euler_to_matrix(goal_h[:, 3:]),
        }

    @override
    def compute_observation_terms(self, state: State) -> dict[str, Tensor]:
        return {
            "crouch": state["crouch"],
            "goal_pos_b": GOAL_OBSERVATION_SCALE * state["goal_pos_b"],
            "goal_axis_b": state["goal_rot_b"][..., 0],
        }

    @override
    def compute_arm_targets(self, state: State, pose: ArmPose) -> tuple[Tensor, Tensor]:
        # IK continues from its own previous solution, so encoder noise and joint deflection never enter it.
        arm_pos = self.arm.compute_ik_step(state["arm_target"], pose, state["goal_pos_b"], state["goal_rot_b"])
        return arm_pos, arm_pos


class JointPositionController(ArmController[JointCommand]):
    """PID control of the joint positions, as in SLIM. The actuators supply P and D, and this adds the integral."""

    @override
    def make_hold_command(self, arm_pos: Tensor, trunk_height: float) -> JointCommand:
        batch_size = len(arm_pos)
        return JointCommand(
            velocity=arm_pos.new_zeros(batch_size, 2),
            arm_pos=arm_pos.clone(),
            close=arm_pos.new_zeros(batch_size, 1),
        )

    @override
    def create_initial_state(self, command: JointCommand) -> State:
        return {"arm_integral": torch.zeros_like(command.arm_pos)}

    @override
    def update_state(self, sensors: SensorReadings, command: JointCommand, state: State, trunk_rot_h: Tensor) -> State:
        tracking_error = state["arm_target"] - sensors.joint_pos[:, ARM_JOINTS]
        integral = state["arm_integral"] + INTEGRAL_GAIN * CONTROL_PERIOD * tracking_error
        step = JOINT_COMMAND_FILTER_GAIN * (self._clamp_to_limits(command.arm_pos) - state["arm_target"])
        return {
            "arm_integral": integral.clamp(-MAX_INTEGRAL, MAX_INTEGRAL),
            "arm_step": step.clamp(-self.arm.max_joint_step, self.arm.max_joint_step),
        }

    @override
    def compute_observation_terms(self, state: State) -> dict[str, Tensor]:
        return {"arm_step": ARM_STEP_OBSERVATION_SCALE * state["arm_step"]}

    @override
    def compute_arm_targets(self, state: State, pose: ArmPose) -> tuple[Tensor, Tensor]:
        arm_pos = state["arm_target"] + state["arm_step"]
        return arm_pos, self._clamp_to_limits(arm_pos + state["arm_integral"])

    def _clamp_to_limits(self, arm_pos: Tensor) -> Tensor:
        lower_limits, upper_limits = self.arm.joint_limits
        return arm_pos.clamp(lower_limits, upper_limits)
