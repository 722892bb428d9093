"""The interface through which videos, reports and the live viewer get all that is specific to a task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from locograsp.objects.asset import ObjectAsset
from locograsp.rendering.video_renderer import VideoRenderer
from locograsp.robots import Robot
from locograsp.tasks.episode_spec import EpisodeSpec
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.tasks.reporting import ResultReporter
from locograsp.tasks.scene_editor import SceneEditor
from locograsp.tasks.task import Task

DEMO_EPISODE_COUNT = 2
ImageSize = tuple[int, int]  # the width and height, in pixels


@dataclass(frozen=True)
class SceneDescription:
    """What is needed to show an episode, besides the simulator's model and the body poses.

    Attributes:
        caption: A few words that identify the episode.
        target_body: The name of a body that is rendered as `object_asset`, instead of with its own geoms.
        object_asset: The shape of `target_body`.
        body_colors: RGB colors from 0 to 1 that replace the model's, by the name of the body.
    """

    caption: str
    target_body: str | None = None
    object_asset: ObjectAsset | None = None
    body_colors: Mapping[str, np.ndarray] = field(default_factory=dict)


class TaskPresenter[TaskT: Task]:
    """Presents one task to a person. Every method has a default that works for any task.

    Attributes:
        reporter: Presents the results of the task's evaluation.
        success_text: What `describe_result` calls a successful episode.
        clip_center_offset_w: The offset in x and y from the trunk to the center of a report's video clip, in m.
    """

    reporter: ClassVar[ResultReporter] = ResultReporter()
    success_text: ClassVar[str] = "done"
    clip_center_offset_w: ClassVar[tuple[float, float]] = (0.0, 0.0)

    def describe_scene(self, task: TaskT, world_index: int = 0) -> SceneDescription:
        """Describe one world's present episode. The result must stay valid after that world has restarted."""
        return SceneDescription(task.articulation.robot.name)

    def get_video_center(self, task: TaskT) -> np.ndarray:
        """Return the x and y that a video of the first world looks at, in the world frame, in m."""
        return task.articulation.qpos[0, :2].cpu().numpy()

    def render_camera_views(self, task: TaskT, renderer: VideoRenderer, size: ImageSize) -> dict[str, Image.Image]:
        """Return RGB images of `size` that show what the robot of the first world sees, by their captions.

        By default, `renderer`, which has the present body poses, renders the view from each camera's nominal mount.
        """
        width, height = size
        views = {}
        for camera in task.articulation.robot.cameras:
            body_transform_w = renderer.body_transforms[task.sim.model.body(camera.body).id]
            camera_rot_w = body_transform_w[:, :3] @ camera.rotation
            camera_pos_w = body_transform_w @ (*camera.pos, 1)
            camera_transform_w = np.column_stack((camera_rot_w, camera_pos_w))
            focal = camera.focal * width / camera.width
            views[camera.name] = renderer.render_image(camera_transform_w, focal, width, height)
        return views

    def describe_result(self, task: TaskT) -> str:
        """Return the line that the terminal shows once the episode of a one-world task has ended."""
        return f"{self.describe_scene(task).caption}: {self.describe_termination(task)}"

    def describe_termination(self, task: TaskT) -> str:
        """Return how and when the episode of a one-world task ended, such as `failed (time out) after 18.0 s`."""
        if not isinstance(task, HierarchicalTask):
            return f"ended after {int(task.steps[0]) * task.step_period_s:.1f} s"
        episode = task.get_episode({name: values[0].item() for name, values in task.episode_results.items()})
        result = self.success_text
        if not episode.is_success:
            result = f"failed ({episode.reason.key.replace('_', ' ')})"
        return f"{result} after {episode.seconds:.1f} s"

    def plan_episodes(self, robot: Robot, options: Mapping[str, Any], seeds: range) -> list[EpisodeSpec]:
        """Return the episodes of `play --video`, one for each of `seeds`. `options` are the user's."""
        return [EpisodeSpec(seed, options) for seed in seeds]

    def plan_demo_episodes(self, robot: Robot) -> list[EpisodeSpec]:
        """Return the episodes of `demo`."""
        return self.plan_episodes(robot, {}, range(DEMO_EPISODE_COUNT))

    def create_scene_editor(self, robot: Robot, options: Mapping[str, Any], seed: int) -> SceneEditor:
        """Return the live viewer's editor for this task. `options` and `seed` are the user's."""
        return SceneEditor(options)


def convert_pixels_to_image(pixels: np.ndarray, size: ImageSize) -> Image.Image:
    """Return `pixels`, `(height, width)` or `(height, width, channels)` from 0 to 255, enlarged without smoothing."""
    levels = pixels.clip(0, np.iinfo(np.uint8).max).astype(np.uint8)
    return Image.fromarray(levels).resize(size, Image.Resampling.NEAREST)
