"""A scripted grasp, which only labels states to warm-start the teacher. It never acts in an evaluation or an export."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from locograsp.control.end_effector_action import EndEffectorDeltaAction
from locograsp.control.types import State
from locograsp.robots.scaling import REFERENCE_GRASP_DISTANCE, RobotScaleFactors
from locograsp.tasks.pick.observations import ObjectState
from locograsp.tasks.pick.terminations import JAW_COUNT
from locograsp.tasks.sampling import Range
from locograsp.utils.rotations import convert_euler_to_matrix

# The choice of the grasp pose.
MAX_YAW_OFFSET = 1.2  # rad from the object's bearing
YAW_CANDIDATE_COUNT = 17
BEARING_TURN_WEIGHT = 0.6  # of a candidate's angle from the bearing
GOAL_TURN_WEIGHT = 0.4  # of its angle from the present goal, which keeps the choice steady
PITCH_PER_HEADROOM = 2  # rad per m below `ceiling`
FINGERTIP_CLEARANCE = 0.008  # m; the part of `floor_gap` that no robot's size changes

# The approach along the gripper's axis.
STANDOFF_PER_LATERAL_ERROR = 2.5  # m/m
FREE_LATERAL_ERROR_RATIO = 0.83  # of `aim`
STANDOFF_PER_ANGLE_ERROR = 0.3  # m/rad
FREE_ANGLE_ERROR = 0.25  # rad
STEPPING_STANDOFF = 0.15  # m
MAX_STANDOFF = 0.16  # m
MAX_RETRACTION_RATIO = 0.23  # of `furthest`
RETRACTION_RANGE = (0.1, 0.25)  # m of the trunk's distance error
LOOK_UP_START_DISTANCE = 0.15  # m; beyond it the gripper pitches up by 1 rad/m
MAX_LOOK_UP_ANGLE = 0.6  # rad
PITCH_BLEND_RANGE = (0.22, 0.35)  # m from the grasp position
YAW_BLEND_RANGE = (0.3, 0.5)  # m from the grasp position
MEASURED_POSITION_WEIGHT = 0.5

# The gripper command.
MIN_HELD_RISE = 0.03  # m
MAX_HELD_DISTANCE = 0.2  # m from the grasp position
MAX_CLOSING_DISTANCE = 0.08  # m from the grasp position
MAX_SETTLED_JAW_SPEED = 0.3  # rad/s

# The lift. Each gain is the fraction of an error that is removed per step.
TARGET_RISE = 0.5  # m
LIFT_GAIN = 0.3
MAX_LIFT_STEP = 0.03  # m
INITIAL_LIFT_RATIO = 0.5  # of the full step
CARRY_BLEND_RANGE = (0.03, 0.15)  # m of rise
CARRY_X_GAIN = 0.15
CARRY_Y_GAIN = 0.1
CARRY_PITCH_GAIN = 0.5
CARRY_YAW_GAIN = 0.05

# The walk.
HEADING_TOLERANCE = 0.125  # rad
STANDING_TOLERANCE_FACTOR = 2.2  # on both tolerances, once the robot stands
SPEED_GAIN = 4  # action per m
MIN_SPEED_ACTION = 0.4  # the action term's default dead zone
YAW_RATE_GAIN = 5  # action per rad


@dataclass
class GraspExpertConfig:
    """The geometry of the scripted grasp.

    Args:
        distance: The distance from the trunk to the object while grasping, in m. It keeps the head clear of any table.
        pitch: The gripper's downward pitch at the grasp, in rad.
        roll: The roll that is added to the default pose's, in rad. It lowers the moving jaw.
        skew: The angle that is added to the grasp's yaw, in rad. It brings the moving jaw forward.
        clearance: The distance from the gripper point to the object's side, towards the fixed jaw, in m.
        depth: The distance of the gripper point below the object's top, in m.
        overshoot: The distance of the gripper point beyond the object's center, in m.
        floor_gap: The minimum height of the gripper point above the supporting surface, in m.
        turn_cost: The grasp width that a rotation of the gripper must save to be chosen, in m/rad.
        tolerance: The remaining distance along the gripper's axis within which the jaws close, in m.
        gain: The fraction of the gripper goal's error that is removed per step.
        fixed_side: The side of the fixed jaw: 1 is left, -1 is right, and 0 means that both jaws move.
        narrow: The width below which any grasp fits the jaws equally well, in m.
        aim: The distance from the approach axis within which the jaws close, in m.
        slack: The error in the trunk's distance to the object within which the robot stops walking, in m.
        furthest: The maximum forward distance of the gripper from the trunk, in m.
        carry: The forward distance from the trunk at which the gripper holds the object, in m.
        ceiling: The height at which the arm can no longer point down, in m.
    """

    distance: float = REFERENCE_GRASP_DISTANCE
    pitch: float = 1.05
    roll: float = 0.1
    skew: float = 0.0
    clearance: float = 0.006
    depth: float = 0.038
    overshoot: float = 0.012
    floor_gap: float = 0.028
    turn_cost: float = 0.015
    tolerance: float = 0.02
    gain: float = 0.3
    fixed_side: int = 1
    narrow: float = 0.055
    aim: float = 0.03
    slack: float = 0.05
    furthest: float = 1.08
    carry: float = 0.85
    ceiling: float = 1.2

    def compute_scaled_fields(self, scale: RobotScaleFactors) -> dict[str, Any]:
        """Return the fields that depend on the robot's size; see `scale_config_to_robot`."""
        dimensions = scale.dimensions
        fixed_side = 0 if dimensions.has_two_moving_jaws else -int(np.sign(dimensions.opening_direction_h[1]))
        scalable_floor_gap = self.floor_gap - scale.reference_dimensions.fingertip_offset - FINGERTIP_CLEARANCE
        return {
            "depth": self.depth * scale.finger_length,
            "overshoot": self.overshoot * scale.finger_length,
            "tolerance": self.tolerance * scale.finger_length,
            "distance": scale.scale_forward_position(self.distance),
            "furthest": scale.scale_forward_position(self.furthest),
            "carry": scale.scale_forward_position(self.carry),
            "ceiling": scale.scale_height(self.ceiling),
            "floor_gap": dimensions.fingertip_offset + FINGERTIP_CLEARANCE + scalable_floor_gap * scale.finger_length,
            "narrow": self.narrow * scale.gripper_span,
            "aim": self.aim * scale.gripper_span**2,  # Smaller jaws have less spare width, and also sweep less.
            "slack": self.slack * scale.nose_clearance**0.5,
            "fixed_side": fixed_side,
            "roll": self.roll * fixed_side,
        }


class GraspPose(NamedTuple):
    """The gripper's position, `(worlds, 3)`, in m, and its pitch and yaw, `(worlds,)`, in rad, at the grasp."""

    pos_h: Tensor
    pitch: Tensor
    yaw: Tensor


class GraspOffset(NamedTuple):
    """The offset from the gripper point to the grasp position.

    Attributes:
        offset_h: The offset, `(worlds, 3)`, in m.
        axis_h: The unit direction of the gripper's axis at the grasp, `(worlds, 3)`.
        distance: The offset's length, `(worlds,)`, in m.
        axial: Its component along that axis, `(worlds,)`, in m.
        lateral: The length of the remainder, `(worlds,)`, in m.
    """

    offset_h: Tensor
    axis_h: Tensor
    distance: Tensor
    axial: Tensor
    lateral: Tensor


class ScriptedGraspExpert:
    """Walks to the object, grasps its top region, and lifts it.

    It has no memory, so its action is a valid label for any state that a learner reaches.
    """

    low_level_keys = ("stepping", "closure")  # the entries of the low-level state that it reads

    def __init__(self, config: GraspExpertConfig, action_term: EndEffectorDeltaAction, mount_x: float) -> None:
        """Create an expert that acts through `action_term`, for an arm mounted `mount_x` m ahead of the trunk."""
        self.config = config
        self.action_term = action_term
        self.mount_x = mount_x

    def compute_action(self, state: ObjectState, high_level_state: State, low_level_state: State) -> Tensor:
        """Return the expert's action, `(worlds, 9)`, within ±1."""
        goal_h = high_level_state["goal_h"]
        center_h = state.top_region_center_h
        bearing = center_h[:, 1].atan2(center_h[:, 0] - self.mount_x)
        distance_error = center_h[:, :2].norm(dim=-1) - self.config.distance
        grasp = self._choose_grasp_pose(state, bearing, goal_h[:, 5])
        error = _compute_grasp_offset(grasp, state.truth.gripper_pos_h)

        position_h = self._compute_approach_position(grasp, error, goal_h, distance_error, low_level_state)
        rpy_h = self._compute_approach_orientation(grasp, error, bearing)
        # Including the measured position removes part of the low level's steady-state error.
        present_pos_h = goal_h[:, :3].lerp(state.truth.gripper_pos_h, MEASURED_POSITION_WEIGHT)
        goal_change = self.config.gain * torch.cat((position_h - present_pos_h, rpy_h - goal_h[:, 3:]), -1)

        is_closing = high_level_state["close"][:, 0] > 0
        should_close, should_lift = self._decide_gripper_command(state, error, is_closing, low_level_state)
        # The goal stays while the jaws close: following an object that they push would only push it further.
        goal_change = goal_change.masked_fill((should_close & is_closing).unsqueeze(-1), 0)
        goal_change = torch.where(should_lift.unsqueeze(-1), self._compute_lift_step(goal_h, state.rise), goal_change)

        translation, rotation = (goal_change / self.action_term.goal_step).split(3, -1)
        translation = translation / translation.abs().amax(-1, keepdim=True).clamp(min=1)  # This keeps its direction.
        velocity = self._compute_velocity_action(center_h, distance_error, high_level_state["velocity"])
        velocity = velocity.masked_fill(should_close.unsqueeze(-1), 0)
        gripper = torch.where(should_close, -1.0, 1.0).unsqueeze(-1)
        return torch.cat((translation, rotation.clamp(-1, 1), velocity, gripper), -1)

    def _choose_grasp_pose(self, state: ObjectState, bearing: Tensor, goal_yaw: Tensor) -> GraspPose:
        """Choose the yaw at which the object is narrowest between the jaws, which open sideways, unless any fits."""
        config = self.config
        yaw_offsets = torch.linspace(-MAX_YAW_OFFSET, MAX_YAW_OFFSET, YAW_CANDIDATE_COUNT, device=bearing.device)
        yaws = bearing.unsqueeze(-1) + yaw_offsets
        right_extents, left_extents = state.compute_top_region_extents(yaws)
        turns = BEARING_TURN_WEIGHT * yaw_offsets.abs() + GOAL_TURN_WEIGHT * (yaws - goal_yaw.unsqueeze(-1)).abs()
        costs = (left_extents - right_extents).clamp(min=config.narrow) + config.turn_cost * turns
        best_index = costs.argmin(-1, keepdim=True)
        yaw = yaws.gather(1, best_index)[:, 0]
        right_extent = right_extents.gather(1, best_index)[:, 0]
        left_extent = left_extents.gather(1, best_index)[:, 0]

        # A fixed jaw passes just outside its side. The other closes on the far side, or inside a bowl's rim.
        fixed_jaw_extent = right_extent.lerp(left_extent, (1 + config.fixed_side) / 2)
        lateral_offset = fixed_jaw_extent + config.fixed_side * config.clearance
        x = state.top_region_center_h[:, 0] + config.overshoot * yaw.cos() - lateral_offset * yaw.sin()
        y = state.top_region_center_h[:, 1] + config.overshoot * yaw.sin() + lateral_offset * yaw.cos()
        z = torch.maximum(state.top_z - config.depth, state.bottom_z + config.floor_gap)
        pitch = self._compute_max_pitch(z).clamp(max=config.pitch)
        return GraspPose(torch.stack((x, y, z), -1), pitch, yaw + config.skew)

    def _compute_max_pitch(self, height: Tensor) -> Tensor:
        """Return how far the arm can point down at `height`, in rad."""
        return PITCH_PER_HEADROOM * (self.config.ceiling - height)

    def _compute_approach_position(
        self, grasp: GraspPose, error: GraspOffset, goal_h: Tensor, distance_error: Tensor, low_level_state: State
    ) -> Tensor:
        """Stand off along the grasp's axis while the gripper is off that axis or misaligned, or the legs step."""
        config = self.config
        angle_error = (goal_h[:, 5] - grasp.yaw).abs() + (goal_h[:, 4] - grasp.pitch).abs()
        standoff = (
            STANDOFF_PER_LATERAL_ERROR * (error.lateral - FREE_LATERAL_ERROR_RATIO * config.aim).relu()
            + STANDOFF_PER_ANGLE_ERROR * (angle_error - FREE_ANGLE_ERROR).relu()
            + STEPPING_STANDOFF * low_level_state["stepping"][:, 0]
        )
        position_h = grasp.pos_h - error.axis_h * standoff.clamp(max=MAX_STANDOFF).unsqueeze(-1)
        retraction = MAX_RETRACTION_RATIO * config.furthest * _compute_ramp(distance_error, RETRACTION_RANGE)
        position_h[:, 0] = position_h[:, 0].clamp(max=config.furthest - retraction)
        return position_h

    def _compute_approach_orientation(self, grasp: GraspPose, error: GraspOffset, bearing: Tensor) -> Tensor:
        """Return roll, pitch and yaw. Far from the grasp, they keep the object in the wrist camera's view."""
        pitch_to_grasp = (-error.offset_h[:, 2]).atan2(error.offset_h[:, :2].norm(dim=-1))
        viewing_pitch = pitch_to_grasp - (error.distance - LOOK_UP_START_DISTANCE).clamp(0, MAX_LOOK_UP_ANGLE)
        roll = (self.action_term.default_goal[3] + self.config.roll).expand_as(bearing)
        pitch = grasp.pitch.lerp(viewing_pitch.minimum(grasp.pitch), _compute_ramp(error.distance, PITCH_BLEND_RANGE))
        yaw = grasp.yaw.lerp(bearing, _compute_ramp(error.distance, YAW_BLEND_RANGE))
        return torch.stack((roll, pitch, yaw), -1)

    def _decide_gripper_command(
        self, state: ObjectState, error: GraspOffset, is_closing: Tensor, low_level_state: State
    ) -> tuple[Tensor, Tensor]:
        """Return where the gripper should be closed, and where it should also lift the object."""
        closure = low_level_state["closure"][:, 0]
        is_fully_closed = closure >= 1
        is_carried = (state.rise > MIN_HELD_RISE) & (error.distance < MAX_HELD_DISTANCE)
        is_holding = is_closing & ((state.jaws.sum(-1) == JAW_COUNT) | is_carried)
        has_missed = is_fully_closed & ~is_holding & (state.truth.joint_vel[:, -1].abs() < MAX_SETTLED_JAW_SPEED)
        should_continue = (error.distance < MAX_CLOSING_DISTANCE) & ~has_missed
        should_start = (error.axial < self.config.tolerance) & (error.lateral < self.config.aim) & (closure <= 0)
        should_close = is_holding | torch.where(is_closing, should_continue, should_start)
        return should_close, is_holding & is_fully_closed

    def _compute_lift_step(self, goal_h: Tensor, rise: Tensor) -> Tensor:
        """Return the change of the goal that raises a held object, and then retracts it to the carrying pose."""
        x, y, z, roll, pitch, yaw = goal_h.unbind(-1)
        carry_weight = _compute_ramp(rise, CARRY_BLEND_RANGE)
        lift_ratio = INITIAL_LIFT_RATIO + (1 - INITIAL_LIFT_RATIO) * carry_weight
        changes = (
            CARRY_X_GAIN * carry_weight * (self.config.carry - x),
            -CARRY_Y_GAIN * carry_weight * y,
            (LIFT_GAIN * (TARGET_RISE - rise)).clamp(max=MAX_LIFT_STEP) * lift_ratio,
            torch.zeros_like(roll),
            CARRY_PITCH_GAIN * (self._compute_max_pitch(z) - pitch).clamp(max=0),
            -CARRY_YAW_GAIN * carry_weight * yaw,
        )
        return torch.stack(changes, -1)

    def _compute_velocity_action(self, center_h: Tensor, distance_error: Tensor, velocity: Tensor) -> Tensor:
        """Walk until the object is at `distance` straight ahead, and then stand within wider tolerances."""
        heading_error = center_h[:, 1].atan2(center_h[:, 0])
        tolerance_factor = torch.where(velocity.abs().sum(-1) > 0, 1.0, STANDING_TOLERANCE_FACTOR)
        needs_translation = distance_error.abs() > tolerance_factor * self.config.slack
        needs_rotation = heading_error.abs() > tolerance_factor * HEADING_TOLERANCE
        speed_offset = torch.where(needs_translation, MIN_SPEED_ACTION * distance_error.sign(), 0)
        action = torch.stack((SPEED_GAIN * distance_error + speed_offset, YAW_RATE_GAIN * heading_error), -1)
        return torch.where((needs_translation | needs_rotation).unsqueeze(-1), action.clamp(-1, 1), 0)


def _compute_grasp_offset(grasp: GraspPose, gripper_pos_h: Tensor) -> GraspOffset:
    rpy_h = torch.stack((torch.zeros_like(grasp.yaw), grasp.pitch, grasp.yaw), -1)
    axis_h = convert_euler_to_matrix(rpy_h)[..., 0]
    offset_h = grasp.pos_h - gripper_pos_h
    axial = (offset_h * axis_h).sum(-1)
    lateral = (offset_h - axial.unsqueeze(-1) * axis_h).norm(dim=-1)
    return GraspOffset(offset_h, axis_h, offset_h.norm(dim=-1), axial, lateral)


def _compute_ramp(values: Tensor, bounds: Range) -> Tensor:
    """Return 0 below `bounds`, 1 above them, and the linear interpolation in between."""
    start, end = bounds
    return ((values - start) / (end - start)).clamp(0, 1)
