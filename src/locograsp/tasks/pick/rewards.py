"""The pick task's reward terms. Each is unweighted, `(num_worlds,)`. Costs are non-negative, with negative weights."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from locograsp.control.types import ARM_JOINTS
from locograsp.tasks.pick.terminations import JAW_COUNT, OFF_TABLE
from locograsp.tasks.reward_terms import RewardTerm
from locograsp.tasks.terminations import ROBOT_FELL, SUCCESS

if TYPE_CHECKING:
    from locograsp.tasks.pick.task import PickTask

DISTANCE_GAIN = 10  # 1/m, applied before a tanh
SLOWING_MARGIN = 0.1  # m beyond the working distance
STANDSTILL_BONUS = 0.25
MAX_VIEW_COST = 1  # rad

# Success dominates. After a warm start, the other terms only break ties.
DEFAULT_REWARD_WEIGHTS = {
    "approach": 0.01,
    "progress": 0.05,
    "completion": 1.0,
    "failure_cost": -0.3,
    "slowing": 0.0005,
    "gripper_aim": 0.0003,
    "base_aim": 0.0003,
    "base_approach": 0.0003,
    "arm_acceleration_cost": -0.001,
    "action_rate_cost": -0.001,
    "toggle_cost": -0.01,
    "table_cost": -0.002,
    "view_cost": -0.01,
}


def compute_approach_reward(task: "PickTask") -> Tensor:
    """Reward each new minimum of the gripper's distance, until the object is gripped. This is VBC's first phase."""
    reward = (DISTANCE_GAIN * (task.closest - task.distance).relu()).tanh()
    return torch.where(task.view.jaws.sum(-1) < JAW_COUNT, reward, 0)


def compute_progress_reward(task: "PickTask") -> Tensor:
    """Reward each new maximum of a gripped object's height. This is VBC's second phase."""
    return (DISTANCE_GAIN * (task.lift - task.highest).relu()).tanh()


def compute_completion_reward(task: "PickTask") -> Tensor:
    """Return whether the episode has succeeded. This is VBC's third phase."""
    return task.termination.has_reason(SUCCESS)


def compute_failure_cost(task: "PickTask") -> Tensor:
    """Return whether the object has left the table or the robot has fallen."""
    return task.termination.has_reason(OFF_TABLE) | task.termination.has_reason(ROBOT_FELL)


def compute_slowing_reward(task: "PickTask") -> Tensor:
    """Reward a low commanded speed near the object. This is VBC's command reward, which the curriculum adds late."""
    speed = task.high_level_state["velocity"][:, 0].abs()
    reward = task.slowing * (STANDSTILL_BONUS * (-speed).exp() - speed)
    is_near = _compute_mount_distance(task) < task.config.working_distance + SLOWING_MARGIN
    return torch.where(is_near, reward, 0)


def compute_gripper_aim_reward(task: "PickTask") -> Tensor:
    """Return the cosine of the angle between the gripper's axis and the direction to the object."""
    truth = task.view.truth
    return cosine_similarity(truth.gripper_rot_h[..., 0], task.view.pos_h - truth.gripper_pos_h)


def compute_base_aim_reward(task: "PickTask") -> Tensor:
    """Return the cosine of the object's bearing from the trunk."""
    return normalize(task.view.pos_h[:, :2], dim=-1)[:, 0]


def compute_base_approach_reward(task: "PickTask") -> Tensor:
    """Return 1 with the arm's mount at the working distance from the object, decreasing to 0 away from it."""
    distance_error = (_compute_mount_distance(task) - task.config.working_distance).abs()
    return 1 - (DISTANCE_GAIN * distance_error).tanh()


def compute_arm_acceleration_cost(task: "PickTask") -> Tensor:
    """Return the change of the arm's joint velocities in this step, mapped to [0, 1)."""
    velocity_change = task.view.truth.joint_vel - task.last_joint_vel
    return _saturate_norm(velocity_change[:, ARM_JOINTS])


def compute_action_rate_cost(task: "PickTask") -> Tensor:
    """Return the change of the action in this step, mapped to [0, 1)."""
    return _saturate_norm(task.high_level_state["action"] - task.last_high_level_state["action"])


def compute_toggle_cost(task: "PickTask") -> Tensor:
    """Return whether the gripper command changed in this step."""
    return (task.high_level_state["close"] != task.last_high_level_state["close"])[:, 0]


def compute_table_cost(task: "PickTask") -> Tensor:
    """Return whether any part of the robot touches the table."""
    return task.robot_on_table[:, 0] > 0


def compute_view_cost(task: "PickTask") -> Tensor:
    """Return the angle by which the object is outside the wrist camera's view while the gripper is open, in rad.

    A student cannot imitate a teacher that acts on an object which the cameras do not show.
    """
    truth = task.view.truth
    camera_pos_g, camera_rot_g = task.wrist_camera_g
    object_pos_g = ((task.view.pos_h - truth.gripper_pos_h).unsqueeze(1) @ truth.gripper_rot_h)[:, 0]
    object_pos_camera = (object_pos_g - camera_pos_g) @ camera_rot_g
    off_axis_angles = object_pos_camera[:, 1:].abs().atan2(object_pos_camera[:, :1])
    excess_angle = (off_axis_angles - task.half_view).relu().sum(-1)
    is_open = task.high_level_state["close"][:, 0] == 0
    return torch.where(is_open, excess_angle.clamp(max=MAX_VIEW_COST), 0)


def _compute_mount_distance(task: "PickTask") -> Tensor:
    """Return the horizontal distance from the arm's mount to the object, in m."""
    object_pos_h = task.view.pos_h
    return (object_pos_h[:, 0] - task.articulation.robot.mount[0]).hypot(object_pos_h[:, 1])


def _saturate_norm(vectors: Tensor) -> Tensor:
    return 1 - (-vectors.norm(dim=-1)).exp()


# The keys are configuration keys and TensorBoard tags.
REWARD_TERMS: dict[str, RewardTerm] = {
    "approach": compute_approach_reward,
    "progress": compute_progress_reward,
    "completion": compute_completion_reward,
    "slowing": compute_slowing_reward,
    "gripper_aim": compute_gripper_aim_reward,
    "base_aim": compute_base_aim_reward,
    "base_approach": compute_base_approach_reward,
    "failure_cost": compute_failure_cost,
    "arm_acceleration_cost": compute_arm_acceleration_cost,
    "action_rate_cost": compute_action_rate_cost,
    "toggle_cost": compute_toggle_cost,
    "table_cost": compute_table_cost,
    "view_cost": compute_view_cost,
}
