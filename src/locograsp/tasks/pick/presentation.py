"""The pick task in videos and in the live viewer."""

from collections.abc import Mapping
from typing import Any, override

import numpy as np
from PIL import Image

from locograsp.objects.asset import CATEGORIES
from locograsp.rendering.sensor_model import MAX_LEVEL
from locograsp.rendering.video_renderer import VideoRenderer
from locograsp.robots import Robot
from locograsp.tasks.episode_spec import EpisodeSpec
from locograsp.tasks.pick.object_source import load_objects
from locograsp.tasks.pick.reporting import PickReporter
from locograsp.tasks.pick.scene import OBJECT_BODY
from locograsp.tasks.pick.scene_editor import PickSceneEditor
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.presentation import ImageSize, SceneDescription, TaskPresenter, convert_pixels_to_image

DEMO_TABLE_HEIGHTS = {"ball": 0.0, "cup": 0.2, "bottle": 0.4, "bowl": 0.6}  # m, by object category
DEMO_OBJECT_SEED = 0
VIDEO_CENTER_W = (-0.45, 0.0)  # m, between the robot's start and the table

# The depth overlay's color changes from `NEAR_COLOR` to `FAR_COLOR` over 1 m, starting at `NEAR_DEPTH_M`.
NEAR_DEPTH_M = 0.2
NEAR_COLOR = np.array((255, 230, 40))
FAR_COLOR = np.array((0, 200, 120))
NO_DEPTH_COLOR = np.array((255, 255, 255))
BACKGROUND_BRIGHTNESS = 0.55


class PickPresenter(TaskPresenter[PickTask]):
    """Shows the object's mesh, and overlays a student's masked depth on each camera's view."""

    reporter = PickReporter()
    success_text = "picked up"
    clip_center_offset_w = (0.3, 0.0)  # towards the table

    @override
    def describe_scene(self, task: PickTask, world_index: int = 0) -> SceneDescription:
        asset = task.objects[int(task.object_index[world_index])]
        table_height = float(task.table_height[world_index])
        return SceneDescription(f"{asset.name}, {table_height:.2f} m up", OBJECT_BODY, asset)

    @override
    def get_video_center(self, task: PickTask) -> np.ndarray:
        return np.array(VIDEO_CENTER_W)

    @override
    def render_camera_views(self, task: PickTask, renderer: VideoRenderer, size: ImageSize) -> dict[str, Image.Image]:
        views = super().render_camera_views(task, renderer, size)
        if task.depth_sensor is None or task.depth_sensor.latest_frames is None:
            return views
        masks = task.depth_sensor.latest_frames.mask[0].cpu().numpy()
        depths = task.depth_sensor.latest_frames.depth[0].cpu().numpy()
        return {
            name: _overlay_masked_depth(view, masks[camera_index], depths[camera_index])
            for camera_index, (name, view) in enumerate(views.items())
        }

    @override
    def describe_result(self, task: PickTask) -> str:
        object_name = task.objects[int(task.object_index[0])].name
        return f"{object_name:<22}{float(task.table_height[0]):.2f} m up   {self.describe_termination(task)}"

    @override
    def plan_episodes(self, robot: Robot, options: Mapping[str, Any], seeds: range) -> list[EpisodeSpec]:
        objects = load_objects(options, len(CATEGORIES), seeds.start, robot)
        return [EpisodeSpec(seed, {"objects": [objects[seed % len(objects)]]}) for seed in seeds]

    @override
    def plan_demo_episodes(self, robot: Robot) -> list[EpisodeSpec]:
        objects = load_objects({}, len(CATEGORIES), DEMO_OBJECT_SEED, robot)
        objects_by_category = {asset.category: asset for asset in objects}
        return [
            EpisodeSpec(seed, {"objects": [objects_by_category[category]]}, {"table_height": (height, height)})
            for seed, (category, height) in enumerate(DEMO_TABLE_HEIGHTS.items())
        ]

    @override
    def create_scene_editor(self, robot: Robot, options: Mapping[str, Any], seed: int) -> PickSceneEditor:
        return PickSceneEditor(load_objects(options, len(CATEGORIES), seed, robot))


def _overlay_masked_depth(view: Image.Image, mask: np.ndarray, depth: np.ndarray) -> Image.Image:
    """Dim `view`, and color the pixels of `mask` by their `depth` in m. A student observes only those pixels."""
    depth = depth[..., None]
    far_fraction = (depth - NEAR_DEPTH_M).clip(0, 1)
    colors = np.where(depth > 0, NEAR_COLOR + far_fraction * (FAR_COLOR - NEAR_COLOR), NO_DEPTH_COLOR)
    overlay = convert_pixels_to_image(np.dstack((colors, MAX_LEVEL * mask)), view.size)
    dimmed_view = view.point(lambda level: level * BACKGROUND_BRIGHTNESS)
    dimmed_view.paste(overlay, mask=overlay)
    return dimmed_view
