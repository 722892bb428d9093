"""The pick task in the emulator."""

from typing import Any, NamedTuple, override

import numpy as np
import torch
from torch import Tensor

from locograsp.errors import InputError
from locograsp.policies.policy import Policy
from locograsp.rendering.video_renderer import VideoRenderer
from locograsp.robots import Robot
from locograsp.tasks.emulation import CameraImages, CameraView, EmulatedScene, EmulationOptions
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.depth_sensor import apply_depth_noise
from locograsp.tasks.pick.object_source import load_objects
from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.sampling import Sampler
from locograsp_deploy.client import Robot as RobotClient
from locograsp_deploy.common.config_schema import CAMERA_MASKS_MODEL
from locograsp_deploy.perception.mask_tracking import find_central_pixel

MAX_TABLE_HEIGHT_M = 1
FLOOR_TOLERANCE_M = 0.005  # A lower table is described as the floor.
BOARD_CLEARANCE_M = 2  # With the calibration board, the robot starts this much further from the table.
TARGET_NOT_VISIBLE = "nothing_to_click"


class TargetPixel(NamedTuple):
    """A point on the target: a camera's name, and `x` and `y` as fractions of its image from the top left."""

    camera: str
    x: float
    y: float


class EmulatedPickScene(EmulatedScene[PickTask]):
    """One object on a table, with three options.

    `objects` is as in the task's definition, and `table` is the table's height in m. With `tracker`, the runtime's
    tracker makes the masks; otherwise each frame has the one that training would give.
    """

    option_names = ("objects", "table", "tracker")
    sample_world_count = 24
    sample_step_count = 90

    def __init__(self, task: PickTask, renderer: VideoRenderer, options: EmulationOptions, seed: int) -> None:
        """Wrap `task`, which must have a depth sensor."""
        super().__init__(task, renderer, options, seed)
        assert task.depth_sensor is not None
        self._depth_sensor = task.depth_sensor
        self._provides_masks = not options.get("tracker")
        self._noise_sampler = Sampler(seed, task.sim.device)

    @classmethod
    @override
    def check_options(cls, policy: Policy, options: EmulationOptions) -> None:
        super().check_options(policy, options)
        if "table" in options and not 0 <= options["table"] <= MAX_TABLE_HEIGHT_M:
            raise InputError(f"--table is {options['table']}; give a height from 0 to {MAX_TABLE_HEIGHT_M} m")

    @classmethod
    @override
    def plan_episodes(cls, robot: Robot, options: EmulationOptions, count: int, seed: int) -> list[EmulationOptions]:
        objects = load_objects(options, count, seed, robot)
        return [{**options, "objects": [objects[index % len(objects)]]} for index in range(count)]

    @classmethod
    @override
    def make_config_overrides(cls, config: PickConfig, options: EmulationOptions, has_board: bool) -> dict[str, Any]:
        overrides: dict[str, Any] = {}
        if has_board:
            overrides["start_distance"] = config.start_distance + BOARD_CLEARANCE_M
        if "table" in options:
            overrides["table_height"] = (options["table"], options["table"])
        return overrides

    @classmethod
    @override
    def make_sample_options(cls, robot: Robot) -> dict[str, Any]:
        return {"objects": load_objects({}, cls.sample_world_count, 0, robot)}

    @override
    def describe_objects(self) -> list[str]:
        task = self.task
        asset = task.objects[int(task.object_index[0])]
        table_height = float(task.table_height[0])
        surface = "the floor" if table_height < FLOOR_TOLERANCE_M else f"a table {table_height:.2f} m high"
        position = self.describe_position(task.object_pose_w[0])
        line = f"  {asset.name} ({asset.category}, {float(task.object_mass[0]):.2f} kg) on {surface}, {position}"
        return ["In the scene:", line, "Click it on the page to pick it up."]

    @override
    def run_task(self, client: RobotClient) -> str | None:
        pixel = self.find_target_pixel()
        if pixel is None:
            return TARGET_NOT_VISIBLE
        client.pick(pixel.camera, pixel.x, pixel.y)
        return None

    @override
    def get_deployment_file_entries(self) -> dict[str, Any]:
        return {"tracker": {"model": CAMERA_MASKS_MODEL}} if self._provides_masks else {}

    @override
    def render_images(self, view: CameraView) -> CameraImages:
        if self._provides_masks and not view.include_rgb:
            # The policy reads only the depth within the mask, which `apply_sensor_model` adds.
            return CameraImages(np.zeros((view.height, view.width), np.float32))
        return self.render_exact_images(view)

    @override
    def apply_sensor_model(self, images: CameraImages, view: CameraView) -> CameraImages:
        depth = images.depth
        if depth.any():
            depth = apply_depth_noise(torch.from_numpy(depth), self._depth_sensor.config, self._noise_sampler).numpy()
        if not self._provides_masks:
            return CameraImages(depth, images.rgb)
        frames = self._depth_sensor.render_frames(self.task.worlds, self.task.object_index)
        mask = _enlarge_image(frames.mask[0, view.camera_index], view) > 0
        target_depth = _enlarge_image(frames.depth[0, view.camera_index], view)
        return CameraImages(np.where(mask, target_depth, depth), images.rgb, mask)

    def find_target_pixel(self) -> TargetPixel | None:
        """Return where an operator would click: on the object, in the camera that shows it largest, if any does."""
        renderer = self._depth_sensor.renderer
        body_poses = renderer.rig.get_body_poses()
        all_masks, _ = renderer.render(body_poses, self.camera_randomizer.mounts, self.task.object_index)
        masks = all_masks[0].numpy()
        if not masks.any():
            return None
        camera_index = int(masks.sum(axis=(1, 2)).argmax())
        rows, columns = masks[camera_index].nonzero()
        x, y = find_central_pixel(np.column_stack((columns, rows)))
        camera = self.task.articulation.robot.cameras[camera_index]
        return TargetPixel(camera.name, (x + 0.5) / camera.width, (y + 0.5) / camera.height)


def _enlarge_image(image: Tensor, view: CameraView) -> np.ndarray:
    """Resample an `image` of the trained size to that of `view`, which has the same vertical field of view."""
    source_height, source_width = image.shape
    scale = source_height / view.height
    rows = _compute_source_indices(view.height, source_height, scale)
    columns = _compute_source_indices(view.width, source_width, scale)
    return image.numpy()[rows][:, columns]


def _compute_source_indices(size: int, source_size: int, scale: float) -> np.ndarray:
    offsets_from_center = np.arange(size) + 0.5 - size / 2
    return (offsets_from_center * scale + source_size / 2).astype(int).clip(0, source_size - 1)
