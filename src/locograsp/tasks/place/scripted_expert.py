"""A scripted pick-and-place, which only labels states for the teacher. It never acts in an evaluation or an export.

It has no memory, so its label is valid for any state that a learner reaches.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from locograsp.control.joint_action import JointDeltaAction
from locograsp.control.types import ARM_JOINTS, State
from locograsp.robots import Robot
from locograsp.tasks.place.planar_arm import WAIST, PlanarArm, PlanarPose
from locograsp.tasks.place.state import CUBE, PlaceState
from locograsp.tasks.place.subtasks import Subtask, make_behavior_priors
from locograsp.tasks.sampling import Range
from locograsp.utils.devices import make_constant
from locograsp.utils.rotations import apply_inverse_rotation, convert_euler_to_matrix

# Walking.
SPEED_GAIN = 1.7  # 1/s, on the reach error
MIN_APPROACH_SPEED = 0.06  # m/s
SPEED_LIMITS = (-0.3, 0.6)  # m/s
SLOWDOWN_BEARINGS = (0.15, 0.7)  # rad; between them, the speed falls to 0
YAW_RATE_GAIN = 2  # 1/s, on the bearing
SEARCH_YAW_RATE = 1.0  # rad/s

# Aiming the camera. Pitch is positive downwards.
SEARCH_PITCHES = ((0.63, 1.25, 0.45), (0.48, 1.1, 0.7))  # rad in three successive turns, without the cube and with it
SEARCH_TURN_DURATION = 6.7  # s
MIN_TARGET_FORWARD_DISTANCE = -0.1  # m from the camera
MAX_TRACKING_RAISE = 0.15  # rad above the first search pitch with the cube
TRACKING_PITCH_OFFSET = 0.05  # rad
CARRYING_PITCH_OFFSET = 0.1  # rad more, so that the target appears above the held cube
LOOK_DOWN_PITCHES = (0.1, 0.6)  # rad; between them, the gripper moves out past the head
LOOK_DOWN_EXTENSION = 0.08  # m

# Reaching.
GRASP_PITCH = 0.92  # rad
GRASP_HEIGHT = 0.009  # m above the cube's center
DROP_HEIGHT = 0.17  # m above the basket's center
FUNNEL_SLOPE = 2.6  # m of clearance per m of horizontal error
FUNNEL_RADIUS = 0.008  # m of horizontal error that needs no clearance
STEPPING_CLEARANCE = 0.07  # m, until the legs stand still
DROP_CLEARANCE_FACTOR = 0.6
LOW_GRIPPER_HEIGHTS = (0.24, 0.48)  # m; between them, the pose blends from that of a grasp to that of a search
LOW_GRIPPER_RADIUS = 0.46  # m; it clears the head
MAX_WAIST_ANGLE = 0.7  # rad
POSITION_GAIN = 0.55  # the fraction of the error that one step removes
PITCH_GAIN = 0.5
MAX_POSITION_STEP = 0.06  # m
MAX_PITCH_STEP = 0.15  # rad
LIFT_STEP = (0.0, 0.05)  # m of radius and of height

# Gripping.
MAX_GRASP_OFFSET = 0.013  # m, horizontally
GRASP_HEIGHT_TOLERANCE = 0.009  # m
MAX_OPEN_CLOSURE = 0.1
MAX_STALLED_JAW_SPEED = 0.01  # m/s


class GripperDecision(NamedTuple):
    """What the gripper does in each world, and what that requires of the arm. Each field is `(worlds,)`.

    Attributes:
        should_close: Whether the gripper is commanded closed.
        should_lift: Whether the arm lifts the cube straight up.
        should_wait: Whether the arm holds still, while the jaws close or the cube falls.
    """

    should_close: Tensor
    should_lift: Tensor
    should_wait: Tensor


def _compute_ramp(value: Tensor, bounds: Range) -> Tensor:
    """Return 0 below `bounds`, 1 above them, and a linear function of `value` between them."""
    start, end = bounds
    return ((value - start) / (end - start)).clamp(0, 1)


def _decide_gripper(state: PlaceState, closure: Tensor) -> GripperDecision:
    """Decide from `state` and the low level's `closure`, `(worlds,)`, which rises from 0 to 1 as the jaws close."""
    is_grasping = state.subtask == Subtask.GRASP.value
    is_dropping = state.subtask == Subtask.DROP_INTO.value
    is_closed = closure >= 1
    is_holding = state.is_gripping & is_closed & (state.jaw_contacts.sum(-1) == 2)
    has_missed = is_closed & ~is_holding & (state.robot.joint_vel[:, -1].abs() < MAX_STALLED_JAW_SPEED)
    is_attempting = state.is_gripping & ~has_missed

    offset_h = state.gripper_offset_h[:, CUBE]
    is_centered = offset_h[:, :2].norm(dim=-1) < MAX_GRASP_OFFSET
    is_low_enough = offset_h[:, 2] > -GRASP_HEIGHT - GRASP_HEIGHT_TOLERANCE
    is_ready = is_centered & is_low_enough & (closure < MAX_OPEN_CLOSURE)
    return GripperDecision(
        should_close=torch.where(is_grasping, is_ready | is_attempting, state.is_carrying) & ~is_dropping,
        should_lift=is_grasping & is_holding,
        should_wait=(is_grasping & is_attempting & ~is_holding) | (is_dropping & ~state.is_carrying),
    )


class ScriptedPlaceExpert:
    """Computes actions for a `JointDeltaAction` from the true state."""

    def __init__(self, robot: Robot, action_term: JointDeltaAction) -> None:
        """Measure the arm of `robot`. The expert runs on the device of `action_term`."""
        default_joint_pos = action_term.default_joint_pos
        self.action_term = action_term
        self.planar_arm = PlanarArm(robot)
        self.camera_mount_pitch = robot.cameras[0].rpy[1]
        default_pose = self.planar_arm.compute_gripper_pose(default_joint_pos[None, ARM_JOINTS])
        self.default_radius = float(default_pose.radius)
        self.default_height = float(default_pose.height)
        self.behavior_priors = make_behavior_priors().to(default_joint_pos)
        self.search_pitches = make_constant(SEARCH_PITCHES, default_joint_pos)

    def compute_action(self, state: PlaceState, high_level_state: State, low_level_state: State) -> Tensor:
        """Return the action, `(worlds, action_size)`. It obeys the behavior prior of each world's subtask."""
        decision = _decide_gripper(state, low_level_state["closure"][:, 0])
        stepping = low_level_state["stepping"][:, 0]
        arm_action = self._compute_arm_action(state, high_level_state, stepping, decision.should_lift)
        arm_action = arm_action.masked_fill(decision.should_wait.unsqueeze(-1), 0)
        gripper_action = torch.where(decision.should_close, -1.0, 1.0).unsqueeze(-1)
        stand_action = torch.zeros_like(gripper_action)  # Every behavior prior fixes it.
        action = torch.cat((arm_action, self._compute_velocity_action(state), gripper_action, stand_action), -1)
        priors = self.behavior_priors[state.subtask]
        return torch.where(priors.isnan(), action, priors)

    def _compute_velocity_action(self, state: PlaceState) -> Tensor:
        """Return the speed and yaw rate actions that approach a tracked target, or that turn to search for it."""
        reach_error = state.select_target(state.reach_error)
        bearing = state.select_target(state.bearing)
        speed = (SPEED_GAIN * reach_error + MIN_APPROACH_SPEED * reach_error.sign()).clamp(*SPEED_LIMITS)
        speed = speed * (1 - _compute_ramp(bearing.abs(), SLOWDOWN_BEARINGS))
        yaw_rate = torch.where(state.select_target(state.is_tracked), YAW_RATE_GAIN * bearing, SEARCH_YAW_RATE)
        return (torch.stack((speed, yaw_rate), -1) / self.action_term.max_velocity).clamp(-1, 1)

    def _compute_viewing_pitch(self, state: PlaceState, high_level_state: State) -> Tensor:
        """Return the gripper's pitch that keeps a tracked target in view, or that of the present turn of a search."""
        ray_h = state.select_target(state.object_pos_h) - state.camera_pos_h
        target_pitch = (-ray_h[:, 2]).atan2(ray_h[:, 0].clamp(min=MIN_TARGET_FORWARD_DISTANCE))
        tracking_pitch = target_pitch.maximum(self.search_pitches[1, 0] - MAX_TRACKING_RAISE) + TRACKING_PITCH_OFFSET
        tracking_pitch = torch.where(state.is_carrying, tracking_pitch + CARRYING_PITCH_OFFSET, tracking_pitch)

        search_time = state.select_target(state.time_unseen).minimum(high_level_state["since_toggle"][:, 0])
        turn_index = (search_time / SEARCH_TURN_DURATION).long().clamp(max=self.search_pitches.shape[1] - 1)
        search_pitch = self.search_pitches[state.is_carrying.long(), turn_index]
        camera_pitch = torch.where(state.select_target(state.is_tracked), tracking_pitch, search_pitch)
        return (camera_pitch - self.camera_mount_pitch).clamp(max=GRASP_PITCH)

    def _compute_reach_goal(
        self, state: PlaceState, waist: Tensor, radius: Tensor, stepping: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the waist angle, radius and height above the target, given the commanded `waist` and `radius`."""
        # The target is located from the gripper's true position, which cancels any error in the arm's mount.
        trunk_rot_h = convert_euler_to_matrix(pad(state.robot.rpy[:, :2], (0, 1)))
        offset_h = state.select_target(state.gripper_offset_h)
        gripper_pos_b = self.action_term.arm(state.robot.joint_pos[:, ARM_JOINTS]).pos_b
        x, y, z = (gripper_pos_b + apply_inverse_rotation(trunk_rot_h, offset_h)).unbind(-1)
        x = x - self.planar_arm.waist_x
        command_error = (x - radius * waist.cos()).hypot(y - radius * waist.sin())
        horizontal_error = command_error.maximum(offset_h[:, :2].norm(dim=-1))

        # The gripper descends within a cone, which also clears the head and the basket's rim.
        clearance = FUNNEL_SLOPE * (horizontal_error - FUNNEL_RADIUS).relu() + STEPPING_CLEARANCE * stepping
        drop_height = DROP_HEIGHT + DROP_CLEARANCE_FACTOR * clearance
        height_above_target = torch.where(state.is_carrying, drop_height, GRASP_HEIGHT + clearance)
        goal_height = (z + self.planar_arm.base_height + height_above_target).clamp(max=self.default_height)
        goal_waist = y.atan2(x).clamp(-MAX_WAIST_ANGLE, MAX_WAIST_ANGLE)
        return goal_waist, x.hypot(y), goal_height

    def _compute_arm_goal(
        self, state: PlaceState, high_level_state: State, pose: PlanarPose, stepping: Tensor
    ) -> tuple[Tensor, PlanarPose]:
        """Return the goal's waist angle and pose: at the target while manipulating, and otherwise for viewing it."""
        waist = high_level_state["arm_pos"][:, WAIST]
        reach_waist, reach_radius, reach_height = self._compute_reach_goal(state, waist, pose.radius, stepping)
        viewing_pitch = self._compute_viewing_pitch(state, high_level_state)
        grasp_pose_weight = 1 - _compute_ramp(pose.height, LOW_GRIPPER_HEIGHTS)
        viewing_radius = self.default_radius + LOOK_DOWN_EXTENSION * _compute_ramp(viewing_pitch, LOOK_DOWN_PITCHES)
        viewing_radius = viewing_radius.lerp(torch.full_like(viewing_radius, LOW_GRIPPER_RADIUS), grasp_pose_weight)
        is_reaching = (state.subtask == Subtask.GRASP.value) | (state.subtask >= Subtask.MOVE_GRIPPER_TO.value)
        goal_pose = PlanarPose(
            radius=torch.where(is_reaching, reach_radius, viewing_radius),
            height=torch.where(is_reaching, reach_height, self.default_height),
            pitch=viewing_pitch + grasp_pose_weight * (GRASP_PITCH - viewing_pitch),
        )
        return torch.where(is_reaching, reach_waist, 0.0), goal_pose

    def _compute_arm_action(
        self, state: PlaceState, high_level_state: State, stepping: Tensor, should_lift: Tensor
    ) -> Tensor:
        """Return the joint increments, `(worlds, 6)`, of one bounded step towards the goal."""
        joint_targets = high_level_state["arm_pos"]
        pose = self.planar_arm.compute_gripper_pose(joint_targets)
        goal_waist, goal = self._compute_arm_goal(state, high_level_state, pose, stepping)
        step = POSITION_GAIN * torch.stack((goal.radius - pose.radius, goal.height - pose.height), -1)
        step = torch.where(should_lift.unsqueeze(-1), make_constant(LIFT_STEP, step), step)
        step = step / (step.norm(dim=-1, keepdim=True) / MAX_POSITION_STEP).clamp(min=1)
        pitch_step = (PITCH_GAIN * (goal.pitch - pose.pitch)).clamp(-MAX_PITCH_STEP, MAX_PITCH_STEP)

        next_waist = joint_targets[:, WAIST].lerp(goal_waist, POSITION_GAIN)
        next_pose = PlanarPose(pose.radius + step[:, 0], pose.height + step[:, 1], pose.pitch + pitch_step)
        joint_change = self.planar_arm.compute_joint_pos(next_waist, next_pose) - joint_targets
        action = joint_change / self.action_term.config.joint_step
        return action / action.abs().amax(-1, keepdim=True).clamp(min=1)
