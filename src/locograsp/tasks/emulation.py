"""The interface through which the emulator and the log analysis get all that is specific to a task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from locograsp.errors import InputError
from locograsp.policies.policy import Policy
from locograsp.rendering.video_renderer import VideoRenderer
from locograsp.robots import Robot
from locograsp.tasks.hierarchical_task import HierarchicalTask
from locograsp.utils.rotations import apply_inverse_rotation
from locograsp_deploy.client import Robot as RobotClient

EmulationOptions = Mapping[str, Any]  # the task-specific options of `emulate` that the user gave, by name


@dataclass(frozen=True)
class CameraView:
    """What one emulated frame must show.

    Attributes:
        camera_index: The index in `Robot.cameras`.
        width: The frame's width, in pixels.
        height: The frame's height, in pixels.
        focal: The focal length, in pixels.
        body_poses: The pose of every body in the world frame at the time of capture, `(1, bodies, 7)`.
        include_rgb: Whether the runtime reads the RGB image.
    """

    camera_index: int
    width: int
    height: int
    focal: float
    body_poses: Tensor
    include_rgb: bool


@dataclass
class CameraImages:
    """The images of one emulated frame.

    Attributes:
        depth: The depth, `(height, width)`, in m. Invalid pixels are 0.
        rgb: The `uint8` image, `(height, width, 3)`, if it was rendered.
        mask: The target's boolean mask, `(height, width)`, if the scene provides one.
    """

    depth: np.ndarray
    rgb: np.ndarray | None = None
    mask: np.ndarray | None = None


class EmulatedScene[TaskT: HierarchicalTask](ABC):
    """One episode of a task in the emulator. A subclass is the `emulated_scene_class` of the task's definition.

    The class methods apply before the episode's environment is built.

    Attributes:
        option_names: The task-specific options of `emulate` that the task accepts.
        sample_world_count: The number of worlds in which `replay` samples the sensor readings of training.
        sample_step_count: The number of high-level steps of that sample.
        task: The environment, with one world.
        camera_randomizer: The true mounts of the cameras, and the recent body poses.
    """

    option_names: ClassVar[tuple[str, ...]] = ()
    sample_world_count: ClassVar[int] = 16
    sample_step_count: ClassVar[int] = 130

    def __init__(self, task: TaskT, renderer: VideoRenderer, options: EmulationOptions, seed: int) -> None:
        """Wrap `task`, whose world `renderer` renders. `seed` is for any noise that the scene adds to the images."""
        if task.camera_randomizer is None:
            raise InputError(f"{type(task).__name__} has no cameras to emulate; call `attach_cameras` in it")
        self.task = task
        self.camera_randomizer = task.camera_randomizer
        self._renderer = renderer

    @classmethod
    def check_options(cls, policy: Policy, options: EmulationOptions) -> None:
        """Raise InputError if one of `options` is invalid, or would be ignored."""
        for name in options:
            if name not in cls.option_names:
                raise InputError(f"a {policy.stage} policy takes no --{name}; leave it out")

    @classmethod
    def plan_episodes(cls, robot: Robot, options: EmulationOptions, count: int, seed: int) -> list[EmulationOptions]:
        """Return the options of each of `count` episodes, given the user's."""
        return [options] * count

    @classmethod
    def make_config_overrides(cls, config: Any, options: EmulationOptions, has_board: bool) -> dict[str, Any]:
        """Return the changes to the protocol `config`. With `has_board`, the space before the robot must be free."""
        return {}

    @classmethod
    def make_sample_options(cls, robot: Robot) -> dict[str, Any]:
        """Return the options of the environment in which `replay` samples the sensor readings of training."""
        return {}

    @abstractmethod
    def describe_objects(self) -> list[str]:
        """Return lines that locate each object and suggest a task, for a user who sees only the camera images."""

    @abstractmethod
    def run_task(self, client: RobotClient) -> str | None:
        """Command the task as an operator would, and wait until the runtime reports it as done.

        Returns:
            None, or the name of the failure if the task could not be commanded.

        Raises:
            TaskError: If the runtime reports a failure.
        """

    def get_deployment_file_entries(self) -> dict[str, Any]:
        """Return the task's own keys of the deployment file."""
        return {}

    def render_images(self, view: CameraView) -> CameraImages:
        """Render `view` as the policy expects the scene to look. The default is `render_exact_images`."""
        return self.render_exact_images(view)

    def apply_sensor_model(self, images: CameraImages, view: CameraView) -> CameraImages:
        """Return `images` with the sensor's noise and any mask added. The default adds neither."""
        return images

    def render_exact_images(self, view: CameraView) -> CameraImages:
        """Render the RGB image and the depth of `view` without noise, as a video shows the scene."""
        camera_transform_w = self.compute_camera_transform_w(view)
        trunk_pos_w = self.task.articulation.qpos[0, :3].numpy()
        self._renderer.update_scene(trunk_pos_w, view.body_poses[0].double().numpy())
        image = self._renderer.render_image(camera_transform_w, view.focal, view.width, view.height, oversample=1)
        depth = self._renderer.render_depth(camera_transform_w, view.focal, view.width, view.height)
        return CameraImages(depth, np.asarray(image))

    def compute_camera_transform_w(self, view: CameraView) -> np.ndarray:
        """Return the true transform of the camera of `view` in the world frame, `(3, 4)`."""
        randomizer = self.camera_randomizer
        _, camera_transforms_w = randomizer.rig.compute_world_transforms(view.body_poses, randomizer.mounts)
        return camera_transforms_w[0, view.camera_index].double().numpy()

    def describe_position(self, pose_w: Tensor) -> str:
        """Format the horizontal offset of `pose_w`, `(7,)`, from the trunk, in the heading frame."""
        state = self.task.articulation.get_ground_truth()
        offset_h = apply_inverse_rotation(state.heading_w, pose_w[:3].float() - state.pos_w)
        x, y, _ = offset_h[0].tolist()
        direction = "ahead" if x >= 0 else "behind"
        side = "left" if y >= 0 else "right"
        return f"{abs(x):.1f} m {direction} and {abs(y):.1f} m to the {side}"
