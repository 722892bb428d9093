"""The place task in videos and in the live viewer."""

from collections.abc import Mapping
from typing import Any, override

import numpy as np
from PIL import Image

from locograsp.control.segmentation_classes import NEARNESS_CHANNEL
from locograsp.control.segmentation_features import SegmentationFeatureExtractor
from locograsp.rendering.video_renderer import VideoRenderer
from locograsp.robots import Robot
from locograsp.tasks.episode_spec import EpisodeSpec
from locograsp.tasks.place.options import select_config_options
from locograsp.tasks.place.reporting import PlaceReporter
from locograsp.tasks.place.scene import BASKET_BODIES, CUBE_BODIES
from locograsp.tasks.place.scene_editor import PlaceSceneEditor
from locograsp.tasks.place.task import PlaceTask
from locograsp.tasks.presentation import ImageSize, SceneDescription, TaskPresenter, convert_pixels_to_image

MASK_COLORS = np.array([(255, 80, 200), (40, 220, 220), (110, 110, 110)])  # of the cube, the basket and the fingers
GRAY_LEVELS_PER_NEARNESS = 320


class PlacePresenter(TaskPresenter[PlaceTask]):
    """Shows each episode's colors and instruction, and a student's camera image with its network's predictions."""

    reporter = PlaceReporter()

    @override
    def describe_scene(self, task: PlaceTask, world_index: int = 0) -> SceneDescription:
        colors = task.appearance.body_colors[world_index].cpu().numpy().copy()
        body_colors = dict(zip((*CUBE_BODIES, *BASKET_BODIES), colors, strict=True))
        return SceneDescription(str(task.get_instruction(world_index)), body_colors=body_colors)

    @override
    def render_camera_views(self, task: PlaceTask, renderer: VideoRenderer, size: ImageSize) -> dict[str, Image.Image]:
        if task.rgb_sensor is None or task.segmenter is None:
            return super().render_camera_views(task, renderer, size)
        assert isinstance(task.perception, SegmentationFeatureExtractor)
        maps = task.segmenter.latest_maps[:1]
        masks = task.perception.compute_masks(maps, task.encode_instructions()[:1])[0].cpu().numpy()
        nearness = maps[0, ..., NEARNESS_CHANNEL].cpu().numpy()
        return {
            "camera": convert_pixels_to_image(task.rgb_sensor.latest_images[0].cpu().numpy(), size),
            "predicted mask": convert_pixels_to_image(np.tensordot(masks, MASK_COLORS, (0, 0)), size),
            "predicted depth": convert_pixels_to_image(GRAY_LEVELS_PER_NEARNESS * nearness, size).convert("RGB"),
        }

    @override
    def plan_episodes(self, robot: Robot, options: Mapping[str, Any], seeds: range) -> list[EpisodeSpec]:
        return [EpisodeSpec(seed, options, select_config_options(options)) for seed in seeds]

    @override
    def create_scene_editor(self, robot: Robot, options: Mapping[str, Any], seed: int) -> PlaceSceneEditor:
        return PlaceSceneEditor(options)
