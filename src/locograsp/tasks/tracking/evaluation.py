"""The metrics of the tracking protocol."""

import torch
from torch import Tensor

from locograsp.control.types import EndEffectorCommand
from locograsp.policies.policy import Policy
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.tracking.commands import FLOOR_GOAL_HEIGHT
from locograsp.tasks.tracking.task import EPISODE_STEPS, TrackingTask
from locograsp.utils.devices import copy_to_device
from locograsp.utils.rotations import compute_angle_between, convert_euler_to_matrix
from locograsp.utils.statistics import compute_mean_interval, compute_wilson_interval

UNSCORED_STEPS = 50  # the first second
SETTLING_STEPS = 50  # drift counts once the command has been zero, and the push past, for this long


@torch.no_grad()
def evaluate_tracking(task: TrackingTask, policy: Policy) -> Metrics:
    """Run one episode in each world of `task`, and return each error's mean and the fall rate, with 95% intervals."""
    actor = copy_to_device(policy, task.device).actor()
    step = task.reset()
    is_running = torch.ones_like(task.fallen)
    standing_steps = torch.zeros_like(task.steps)
    totals: dict[str, Tensor] = {}
    counts: dict[str, Tensor] = {}
    for step_number in range(1, EPISODE_STEPS + 1):
        is_pushed = task.push_step == step_number
        transition, step = task.step_and_maybe_reset(actor(step))
        is_running &= ~(transition["next", "terminated"] | transition["next", "diverged"]).squeeze(-1)
        is_standing = (task.followed_command.velocity == 0).all(-1) & ~is_pushed
        standing_steps = (standing_steps + 1).where(is_standing, 0)
        if step_number <= UNSCORED_STEPS:
            continue
        for name, (error, is_counted) in _get_step_errors(task, is_running, standing_steps > SETTLING_STEPS).items():
            totals[name] = totals.get(name, 0) + error.where(is_counted, 0)
            counts[name] = counts.get(name, 0) + is_counted.float()

    episode_count = len(is_running)
    fall_count = int((~is_running).sum())
    metrics: Metrics = {"episodes": episode_count}
    intervals = {}
    for name, total in totals.items():
        metrics[name], intervals[name] = compute_mean_interval(total, counts[name])
    metrics["fall_rate"] = fall_count / episode_count
    intervals["fall_rate"] = compute_wilson_interval(fall_count, episode_count)
    return metrics | {"interval95": intervals}


def _get_step_errors(task: TrackingTask, is_running: Tensor, has_settled: Tensor) -> dict[str, tuple[Tensor, Tensor]]:
    """Return each error of the step just taken and the worlds in which it counts, by its JSON key."""
    errors = {}
    command = task.followed_command
    if isinstance(command, EndEffectorCommand):
        distance = task.gripper_offset_h.norm(dim=-1)
        angle = compute_angle_between(task.truth.gripper_rot_h, convert_euler_to_matrix(command.goal_rpy_h))
        errors["ee_position_error_m"] = (distance, is_running)
        errors["ee_floor_error_m"] = (distance, is_running & (command.goal_pos_h[:, 2] < FLOOR_GOAL_HEIGHT))
        errors["ee_orientation_error_deg"] = (angle.rad2deg(), is_running)
    errors["speed_error_mps"] = (task.speed_error, is_running)
    errors["yaw_rate_error_radps"] = (task.yaw_rate_error, is_running)
    errors["standing_drift_mps"] = (task.speed_error, is_running & has_settled)
    return errors
