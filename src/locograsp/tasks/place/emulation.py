"""The place task in the emulator."""

import math
from dataclasses import replace
from typing import Any, override

import numpy as np
from PIL import Image

from locograsp.rendering.appearance import NOISE_OFFSET_COUNT
from locograsp.rendering.factory import create_rgb_renderer
from locograsp.rendering.protocols import RgbRenderer
from locograsp.rendering.video_renderer import VideoRenderer
from locograsp.tasks.emulation import CameraImages, CameraView, EmulatedScene, EmulationOptions
from locograsp.tasks.place.rgb_sensor import make_body_classes
from locograsp.tasks.place.scene import BASKET_BODIES, CUBE_BODIES
from locograsp.tasks.place.task import PlaceTask
from locograsp_deploy.client import Robot as RobotClient
from locograsp_deploy.common.instruction import COLOURS

OBJECT_TYPES = ("cube",) * len(CUBE_BODIES) + ("basket",) * len(BASKET_BODIES)  # as `PlaceObjects.poses_w` is ordered


class EmulatedPlaceScene(EmulatedScene[PlaceTask]):
    """Two cubes and two baskets, rendered with the episode's visual randomization."""

    sample_world_count = 12
    sample_step_count = 170

    def __init__(self, task: PlaceTask, renderer: VideoRenderer, options: EmulationOptions, seed: int) -> None:
        """Wrap `task`."""
        super().__init__(task, renderer, options, seed)
        self._rgb_renderers: dict[tuple[int, int], RgbRenderer] = {}  # by width and height

    @override
    def describe_objects(self) -> list[str]:
        task = self.task
        color_indices = task.appearance.color_indices[0].tolist()
        lines = ["In the scene:"]
        for color_index, object_type, pose_w in zip(color_indices, OBJECT_TYPES, task.objects.poses_w[0], strict=True):
            lines.append(f"  {COLOURS[color_index]} {object_type}, {self.describe_position(pose_w)}")
        lines.append(f"Try the instruction: {task.get_instruction()}")
        return lines

    @override
    def run_task(self, client: RobotClient) -> str | None:
        client.instruct(str(self.task.get_instruction()))
        return None

    @override
    def get_deployment_file_entries(self) -> dict[str, Any]:
        return {"example_instruction": str(self.task.get_instruction())}

    @override
    def render_images(self, view: CameraView) -> CameraImages:
        size = (view.width, view.height)
        if size not in self._rgb_renderers:
            self._rgb_renderers[size] = self._create_rgb_renderer(view)
        noise_offsets = self.task.sampler.sample_integers(NOISE_OFFSET_COUNT, 1)
        rgb, _, half_size_depth = self._rgb_renderers[size].render(
            view.body_poses, self.camera_randomizer.mounts, self.task.appearance, noise_offsets
        )
        depth = Image.fromarray(half_size_depth[0].numpy()).resize(size, Image.Resampling.NEAREST)
        return CameraImages(np.asarray(depth), rgb[0].numpy())

    def _create_rgb_renderer(self, view: CameraView) -> RgbRenderer:
        robot = self.task.articulation.robot
        horizontal_fov = 2 * math.atan(view.width / 2 / view.focal)
        camera = replace(robot.cameras[0], width=view.width, height=view.height, horizontal_fov=horizontal_fov)
        floor_textures = self.task.appearance_sampler.floor_textures
        body_classes = make_body_classes(robot)
        return create_rgb_renderer(self.task.sim, replace(robot, cameras=(camera,)), floor_textures, body_classes)
