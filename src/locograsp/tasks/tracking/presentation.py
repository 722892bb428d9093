"""The tracking task in videos."""

from collections.abc import Mapping
from typing import Any, override

from locograsp.robots import Robot
from locograsp.tasks.episode_spec import EpisodeSpec
from locograsp.tasks.presentation import SceneDescription, TaskPresenter
from locograsp.tasks.tracking.task import TrackingTask


class TrackingPresenter(TaskPresenter[TrackingTask]):
    """Shows the velocity command and the mean tracking errors. An episode with an odd seed is on rough terrain."""

    @override
    def describe_scene(self, task: TrackingTask, world_index: int = 0) -> SceneDescription:
        speed, yaw_rate = task.followed_command.velocity[world_index].tolist()
        return SceneDescription(f"{speed:+.2f} m/s, {yaw_rate:+.2f} rad/s")

    @override
    def describe_result(self, task: TrackingTask) -> str:
        metrics = task.pop_metrics()
        line = f"speed error {metrics['error/speed_mps']:.3f} m/s"
        if metrics["error/gripper_m"]:  # It is 0 under joint commands, which have no gripper goal.
            line += f", gripper error {metrics['error/gripper_m']:.3f} m"
        return line

    @override
    def plan_episodes(self, robot: Robot, options: Mapping[str, Any], seeds: range) -> list[EpisodeSpec]:
        return [EpisodeSpec(seed, options, {"rough_share": seed % 2}) for seed in seeds]
