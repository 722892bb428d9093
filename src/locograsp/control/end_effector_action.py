"""VBC's action term, whose actions move a gripper goal and set the base velocity."""

from dataclasses import dataclass
from typing import Any, override

import numpy as np
import torch
from torch import Tensor

from locograsp.control.actions import ActionTerm, CommandLimits
from locograsp.control.low_level import LowLevelController
from locograsp.control.types import EndEffectorCommand, EstimatedPose, State, register_constant_buffers
from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.robots.scaling import RobotScaleFactors
from locograsp.utils.devices import make_constant

BASE_TYPES = ("legs", "floating", "stationary", "direct")

GOAL_ACTIONS = slice(0, 6)  # increments of the goal's x, y, z, roll, pitch and yaw
VELOCITY_ACTIONS = slice(6, 8)  # forward speed and yaw rate
GRIPPER_ACTIONS = slice(8, 9)  # A negative action closes the gripper.


@dataclass
class EndEffectorActionConfig:
    """The mapping from high-level actions, each within ±1, to gripper goals and base velocities.

    Args:
        position_step: A unit action moves the gripper goal by this distance, in m.
        angle_step: A unit action rotates the gripper goal by this angle, in rad.
        max_speed: A unit action commands this forward speed, in m/s.
        max_yaw_rate: A unit action commands this yaw rate, in rad/s.
        dead_zone: The robot stands while neither velocity action exceeds this magnitude.
        goal_low: These are the lower bounds of the gripper goal in the heading frame: x, y and z in m, then roll,
            pitch and yaw in rad.
        goal_high: These are the upper bounds of the gripper goal in the heading frame: x, y and z in m, then roll,
            pitch and yaw in rad.
        glide: The low-level controller covers this fraction of the distance to a new goal per control step.
        base: The base is `legs`, or one of VBC's baselines: `floating`, `stationary`, or `direct`, in which the
            high-level actions also drive the leg joints.
    """

    position_step: float = 0.03
    angle_step: float = 0.1
    max_speed: float = 0.3
    max_yaw_rate: float = 0.6
    dead_zone: float = 0.4
    goal_low: tuple[float, ...] = (0.6, -0.45, 0.0, 0.8, -0.4, -1.3)
    goal_high: tuple[float, ...] = (1.12, 0.45, 1.3, 2.35, 1.45, 1.3)
    glide: float = 0.2
    base: str = "legs"

    def compute_scaled_fields(self, scale: RobotScaleFactors) -> dict[str, Any]:
        """Return the fields that depend on the robot's size. The goal bounds always contain the default pose."""
        goal_low = self._scale_goal(self.goal_low, scale)
        goal_high = self._scale_goal(self.goal_high, scale)
        default_pos_h = scale.dimensions.gripper_pos_h
        return {
            "position_step": self.position_step * scale.arm_reach,
            "goal_low": (*np.minimum(goal_low[:3], default_pos_h), *goal_low[3:]),
            "goal_high": (*np.maximum(goal_high[:3], default_pos_h), *goal_high[3:]),
        }

    def _scale_goal(self, goal_h: tuple[float, ...], scale: RobotScaleFactors) -> tuple[float, ...]:
        x, y, z, roll, pitch, yaw = goal_h
        middle_roll = (self.goal_low[3] + self.goal_high[3]) / 2
        scaled_z = scale.scale_height(z) if z else z  # the floor stays the floor
        scaled_roll = roll - middle_roll + scale.gripper_roll
        return (scale.scale_forward_position(x), scale.arm_reach * y, scaled_z, scaled_roll, pitch, yaw)


class EndEffectorDeltaAction(ActionTerm):
    """Integrates actions into a gripper goal, which its state holds as `goal_h`, `(batch, 6)`.

    A goal is a position (m) followed by roll, pitch and yaw (rad), in the heading frame.

    Attributes:
        default_goal: The goal that holds the default pose, `(6,)`.
        goal_step: The change of the goal at a unit action, `(6,)`.
        goal_limits: The lower and upper bounds of the goal, `(2, 6)`.
    """

    action_size = GRIPPER_ACTIONS.stop
    config: EndEffectorActionConfig
    default_goal: Tensor
    goal_step: Tensor
    goal_limits: Tensor

    def __init__(self, low_level: LowLevelController, config: EndEffectorActionConfig) -> None:
        """Create the action term. `low_level` must accept an `EndEffectorCommand`."""
        super().__init__(low_level, config)
        if config.base not in BASE_TYPES:
            raise make_unknown_choice_error("base", config.base, BASE_TYPES)
        _, default_command = low_level.make_default_inputs()
        if not isinstance(default_command, EndEffectorCommand):
            raise InputError("Gripper goals need a low-level policy with joint_commands=false, got true.")
        register_constant_buffers(
            self,
            default_goal=torch.cat((default_command.goal_pos_h[0], default_command.goal_rpy_h[0])),
            goal_step=[config.position_step] * 3 + [config.angle_step] * 3,
            goal_limits=(config.goal_low, config.goal_high),
        )

    @override
    def create_initial_state(self, batch_size: int) -> State:
        return {
            "goal_h": self.default_goal.repeat(batch_size, 1),
            "velocity": self.default_goal.new_zeros(batch_size, 2),
            "close": self.default_goal.new_zeros(batch_size, 1),
            "action": self.default_goal.new_zeros(batch_size, self.action_size),
        }

    @override
    def apply_action(self, action: Tensor, state: State, speed_scale: float = 1.0) -> State:
        """Return `state` after `action`, `(batch, 9)`. `speed_scale` raises the maximum speed early in training."""
        action = action.clamp(-1, 1)
        lower_bounds, upper_bounds = self.goal_limits
        goal_h = torch.clamp(state["goal_h"] + self.goal_step * action[:, GOAL_ACTIONS], lower_bounds, upper_bounds)
        should_close = action[:, GRIPPER_ACTIONS] < 0
        velocity_action = action[:, VELOCITY_ACTIONS]
        exceeds_dead_zone = velocity_action.abs().amax(-1, keepdim=True) > self.config.dead_zone
        should_walk = exceeds_dead_zone & ~should_close  # The robot stops to grasp.
        velocity = velocity_action * self.max_velocity * make_constant((speed_scale, 1.0), action)
        return state | {
            "goal_h": goal_h,
            "velocity": torch.where(should_walk, velocity, 0.0),
            "close": should_close.float(),
            "action": action,
        }

    @override
    def get_command(self, state: State) -> EndEffectorCommand:
        return EndEffectorCommand(
            velocity=state["velocity"],
            goal_pos_h=state["goal_h"][:, :3],
            goal_rpy_h=state["goal_h"][:, 3:],
            close=state["close"],
            glide=torch.full_like(state["close"], self.config.glide),
        )

    @override
    def compute_arm_observation_terms(self, joint_pos: Tensor, pose: EstimatedPose, state: State) -> dict[str, Tensor]:
        return {"goal_h": state["goal_h"], "goal_error_h": state["goal_h"][:, :3] - pose.gripper_pos_h}

    @override
    def compute_gripper_goal(self, state: State, low_level_state: State) -> Tensor:
        return state["goal_h"]

    @override
    def compute_teleop_arm_state(self, goal_h: Tensor, state: State, low_level_state: State) -> State:
        """Move the goal towards `goal_h` by at most the step of a unit action."""
        goal_change = (goal_h - state["goal_h"]).clamp(-self.goal_step, self.goal_step)
        return {"goal_h": state["goal_h"] + goal_change}

    @override
    def check_deployable(self) -> None:
        if self.config.base != "legs":
            raise InputError(
                f"a {self.config.base} base is a baseline for comparison, and unsafe on a robot; export a full student"
            )

    @override
    def get_arm_command_limits(self) -> CommandLimits:
        config = self.config
        return {
            "goal_pos_h": {"low": config.goal_low[:3], "high": config.goal_high[:3], "step": config.position_step},
            "goal_rpy_h": {"low": config.goal_low[3:], "high": config.goal_high[3:], "step": config.angle_step},
            "glide": {"low": [config.glide], "high": [config.glide]},
        }
