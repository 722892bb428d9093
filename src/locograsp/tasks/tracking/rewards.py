"""The tracking rewards, unweighted, `(num_worlds,)`. A cost is non-negative, with a negative weight."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from locograsp.control.types import LEG_JOINT_COUNT
from locograsp.tasks.reward_terms import RewardTerm

if TYPE_CHECKING:
    from locograsp.tasks.tracking.task import TrackingTask

TRACKING_KERNEL_WIDTH = 0.25  # (m/s)² or (rad/s)²
STANCE_KERNEL_WIDTH = 0.5  # (m/s)²
GRIPPER_KERNEL_RATE = 2  # 1/m
POSE_KERNEL_RATE = 0.05  # 1/rad
TARGET_AIR_TIME = 0.5  # s
MAX_GRIPPER_COST = 0.2  # m
SWING_FORCE_FRACTION = 0.075  # of the robot's weight, which is VBC's 50 N on its robot

DEFAULT_WEIGHTS = {
    "alive": 1.0,
    "speed": 1.0,
    "yaw_rate": 0.5,
    "gripper": 1.0,
    "speed_cost": -3.0,
    "yaw_rate_cost": -0.8,
    "gripper_cost": -5.0,
    "height_cost": -4.0,
    "roll_cost": -1.5,
    "vertical_speed_cost": -1.5,
    "tilt_rate_cost": -0.15,
    "torque_cost": -5e-6,
    "action_cost": -0.01,
    "action_rate_cost": -0.015,
    "collision_cost": -1.0,
    "swing_force_cost": -0.15,
    "foot_slip_cost": -0.15,
}


def compute_alive_reward(task: "TrackingTask") -> Tensor:
    """Return 1 while the robot has not fallen."""
    return ~task.fallen


def compute_speed_reward(task: "TrackingTask") -> Tensor:
    """Return a Gaussian kernel of the error in the planar velocity."""
    return (-(task.speed_error**2) / TRACKING_KERNEL_WIDTH).exp()


def compute_yaw_rate_reward(task: "TrackingTask") -> Tensor:
    """Return a Gaussian kernel of the error in the yaw rate."""
    return (-(task.yaw_rate_error**2) / TRACKING_KERNEL_WIDTH).exp()


def compute_gripper_reward(task: "TrackingTask") -> Tensor:
    """Return an exponential kernel of the gripper's error, so that the legs bring the goal within reach."""
    return (-GRIPPER_KERNEL_RATE * task.gripper_offset_h.abs().sum(-1)).exp()


def compute_default_pose_reward(task: "TrackingTask") -> Tensor:
    """Return an exponential kernel of the legs' distance from their default pose."""
    offset = (task.truth.joint_pos - task.articulation.default_joint_pos)[:, :LEG_JOINT_COUNT]
    return (-POSE_KERNEL_RATE * offset.abs().sum(-1)).exp()


def compute_air_time_reward(task: "TrackingTask") -> Tensor:
    """Return the swing time beyond `TARGET_AIR_TIME` of the feet that have just landed, while stepping, in s."""
    has_landed = task.foot_down & (task.air_time > 0)
    return ((task.air_time - TARGET_AIR_TIME) * has_landed).sum(-1) * task.control["stepping"][:, 0]


def compute_speed_cost(task: "TrackingTask") -> Tensor:
    """Return the error in the planar velocity, in m/s."""
    return task.speed_error


def compute_yaw_rate_cost(task: "TrackingTask") -> Tensor:
    """Return the error in the yaw rate, in rad/s."""
    return task.yaw_rate_error


def compute_gripper_cost(task: "TrackingTask") -> Tensor:
    """Return the gripper's distance from its goal, up to `MAX_GRIPPER_COST`, in m."""
    return task.gripper_offset_h.norm(dim=-1).clamp(max=MAX_GRIPPER_COST)


def compute_height_cost(task: "TrackingTask") -> Tensor:
    """Return the trunk's distance from its standing height, in m. A low goal allows `free_crouch` below it."""
    standing_height = task.articulation.robot.legs.standing_height
    height = task.truth.pos_w[:, 2]
    min_height = standing_height - task.config.free_crouch * task.control["crouch"][:, 0]
    return (height - standing_height).relu() + (min_height - height).relu()


def compute_roll_cost(task: "TrackingTask") -> Tensor:
    """Return the magnitude of the trunk's roll, in rad."""
    return task.truth.rpy[:, 0].abs()


def compute_vertical_speed_cost(task: "TrackingTask") -> Tensor:
    """Return the square of the trunk's vertical speed."""
    return task.truth.velocity_h[:, 2] ** 2


def compute_tilt_rate_cost(task: "TrackingTask") -> Tensor:
    """Return the sum of the squared roll and pitch rates."""
    return task.truth.gyro_b[:, :2].square().sum(-1)


def compute_torque_cost(task: "TrackingTask") -> Tensor:
    """Return the sum of the squared leg torques."""
    return task.leg_torque.square().sum(-1)


def compute_action_cost(task: "TrackingTask") -> Tensor:
    """Return the sum of the squared actions."""
    return task.control["action"].square().sum(-1)


def compute_action_rate_cost(task: "TrackingTask") -> Tensor:
    """Return the sum of the squared changes of the actions."""
    return task.action_change.square().sum(-1)


def compute_target_rate_cost(task: "TrackingTask") -> Tensor:
    """Return the sum of the squared changes of the leg targets that the actions cause, in rad²."""
    return task.controller.config.action_scale**2 * compute_action_rate_cost(task)


def compute_collision_cost(task: "TrackingTask") -> Tensor:
    """Return 1 if anything but a foot touches the ground."""
    return task.robot_on_ground[:, 0] > task.feet[..., 0].sum(-1)


def compute_drift_cost(task: "TrackingTask") -> Tensor:
    """Return the planar speed once the gait has stopped, in m/s."""
    return task.speed_error.where(task.control["stepping"][:, 0] == 0, 0)


def compute_pitch_cost(task: "TrackingTask") -> Tensor:
    """Return the magnitude of the trunk's pitch, in rad."""
    return task.truth.rpy[:, 1].abs()


def compute_swing_force_cost(task: "TrackingTask") -> Tensor:
    """Return a saturating cost of the contact force on the feet that the gait clock puts in swing."""
    load = task.foot_force / (SWING_FORCE_FRACTION * task.controller.legs.robot_weight)
    return ((1 - task.stance) * (1 - (-load.square()).exp())).sum(-1)


def compute_stance_speed_cost(task: "TrackingTask") -> Tensor:
    """Return a saturating cost of the vertical speed of the feet that the gait clock puts in stance."""
    vertical_speed = task.foot_velocity_w[..., 2]
    return (task.stance * (1 - (-vertical_speed.square() / STANCE_KERNEL_WIDTH).exp())).sum(-1)


def compute_foot_slip_cost(task: "TrackingTask") -> Tensor:
    """Return the sum of the horizontal speeds of the feet that touch the ground, in m/s."""
    return (task.foot_down * torch.linalg.vector_norm(task.foot_velocity_w[..., :2], dim=-1)).sum(-1)


REWARD_TERMS: Mapping[str, RewardTerm] = {
    "alive": compute_alive_reward,
    "speed": compute_speed_reward,
    "yaw_rate": compute_yaw_rate_reward,
    "gripper": compute_gripper_reward,
    "default_pose": compute_default_pose_reward,
    "air_time": compute_air_time_reward,
    "speed_cost": compute_speed_cost,
    "yaw_rate_cost": compute_yaw_rate_cost,
    "gripper_cost": compute_gripper_cost,
    "height_cost": compute_height_cost,
    "roll_cost": compute_roll_cost,
    "vertical_speed_cost": compute_vertical_speed_cost,
    "tilt_rate_cost": compute_tilt_rate_cost,
    "torque_cost": compute_torque_cost,
    "action_cost": compute_action_cost,
    "action_rate_cost": compute_action_rate_cost,
    "target_rate_cost": compute_target_rate_cost,
    "collision_cost": compute_collision_cost,
    "drift_cost": compute_drift_cost,
    "pitch_cost": compute_pitch_cost,
    "swing_force_cost": compute_swing_force_cost,
    "stance_speed_cost": compute_stance_speed_cost,
    "foot_slip_cost": compute_foot_slip_cost,
}
