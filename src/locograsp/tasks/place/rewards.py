"""The reward terms of the place task.

Each returns an unweighted `(num_worlds,)` tensor. Costs are non-negative, and take negative weights.
"""

from typing import Protocol

import torch
from torch import Tensor

from locograsp.control.types import ARM_JOINTS, State
from locograsp.tasks.articulation import Articulation
from locograsp.tasks.place.state import CUBE, LIFTED_HEIGHT, PlaceState
from locograsp.tasks.place.subtasks import Subtask
from locograsp.tasks.place.terminations import PlaceTermination
from locograsp.tasks.reward_terms import RewardTerm
from locograsp.tasks.terminations import ROBOT_FELL, RUNNING, SUCCESS

BEARING_DISTANCE_SCALE = 0.5  # m/rad
LIFT_DISTANCE_SCALE = 3


class PlaceRewardInputs(Protocol):
    """The attributes of `PlaceTask` that the built-in terms read. That class documents them."""

    articulation: Articulation
    termination: PlaceTermination
    view: PlaceState
    last_subtask: Tensor
    remaining: Tensor
    last_remaining: Tensor
    high_level_state: State
    last_high_level_state: State


def _match_subtasks(subtask: Tensor, first: Subtask, second: Subtask) -> Tensor:
    return (subtask == first.value) | (subtask == second.value)


def compute_remaining_distance(state: PlaceState) -> Tensor:
    """Return how far the present subtask is from its end, `(worlds,)`, in m. It is 0 while searching or dropping."""
    bearing_distance = BEARING_DISTANCE_SCALE * state.select_target(state.bearing).abs()
    base_distance = state.select_target(state.reach_error).abs() + bearing_distance
    lift_distance = LIFT_DISTANCE_SCALE * (LIFTED_HEIGHT - state.object_pos_h[:, CUBE, 2]).relu()
    gripper_distance = state.select_target(state.gripper_offset_h).norm(dim=-1) + lift_distance
    is_walking = _match_subtasks(state.subtask, Subtask.MOVE_TO, Subtask.MOVE_TO_WITH_OBJECT)
    is_reaching = _match_subtasks(state.subtask, Subtask.GRASP, Subtask.MOVE_GRIPPER_TO)
    return torch.where(is_walking, base_distance, gripper_distance.where(is_reaching, 0.0))


def compute_subtask_reward(task: PlaceRewardInputs) -> Tensor:
    """Return the number of subtasks that this step completed. This is the sparse reward."""
    return (task.view.subtask - task.last_subtask).relu()


def compute_completion_reward(task: PlaceRewardInputs) -> Tensor:
    """Return whether the episode has succeeded."""
    return task.termination.has_reason(SUCCESS)


def compute_approach_reward(task: PlaceRewardInputs) -> Tensor:
    """Return the progress within an unchanged subtask, in m. This is the shaping reward."""
    return torch.where(task.view.subtask == task.last_subtask, task.last_remaining - task.remaining, 0.0)


def compute_fall_back_cost(task: PlaceRewardInputs) -> Tensor:
    """Return the number of subtasks that this step undid, so that losing the cube and finding it again never pays."""
    return (task.last_subtask - task.view.subtask).relu()


def compute_fall_cost(task: PlaceRewardInputs) -> Tensor:
    """Return whether the robot has fallen."""
    return task.termination.has_reason(ROBOT_FELL)


def compute_time_cost(task: PlaceRewardInputs) -> Tensor:
    """Return whether the episode is still running."""
    return task.termination.has_reason(RUNNING)


def compute_arm_retract_cost(task: PlaceRewardInputs) -> Tensor:
    """Return the distance of the arm's targets from its default pose while the robot walks with the cube, in rad.

    The default pose keeps the camera high, and the arm's motors cool.
    """
    is_transporting = _match_subtasks(task.view.subtask, Subtask.SEARCH_WITH_OBJECT, Subtask.MOVE_TO_WITH_OBJECT)
    deviation = task.high_level_state["arm_pos"] - task.articulation.default_joint_pos[ARM_JOINTS]
    return torch.where(is_transporting, deviation.norm(dim=-1), 0.0)


def compute_action_rate_cost(task: PlaceRewardInputs) -> Tensor:
    """Return the squared change of the action since the previous step."""
    return (task.high_level_state["action"] - task.last_high_level_state["action"]).square().sum(-1)


def compute_toggle_cost(task: PlaceRewardInputs) -> Tensor:
    """Return whether the gripper command has changed."""
    return (task.high_level_state["close"] != task.last_high_level_state["close"])[:, 0]


REWARD_TERMS: dict[str, RewardTerm] = {
    "subtask": compute_subtask_reward,
    "completion": compute_completion_reward,
    "approach": compute_approach_reward,
    "fall_back_cost": compute_fall_back_cost,
    "fall_cost": compute_fall_cost,
    "time_cost": compute_time_cost,
    "arm_retract_cost": compute_arm_retract_cost,
    "action_rate_cost": compute_action_rate_cost,
    "toggle_cost": compute_toggle_cost,
}
DEFAULT_REWARD_WEIGHTS = {
    "subtask": 1.0,
    "completion": 1.0,
    "approach": 0.5,
    "fall_back_cost": -1.0,
    "fall_cost": -2.0,
    "time_cost": -0.005,
    "arm_retract_cost": -0.01,
    "action_rate_cost": -0.002,
    "toggle_cost": -0.02,
}
