"""The interfaces of the batched renderers. Each has a Numba and a Warp implementation.

Renderers take body poses as arguments instead of reading the simulator, so they can render delayed or stored poses, and
any number of scenes.
"""

from typing import Protocol

from torch import Tensor

from locograsp.rendering.appearance import AppearanceParameters
from locograsp.rendering.camera_rig import CameraRig
from locograsp.rendering.rgb_scene import RgbScene


class DepthRenderer(Protocol):
    """Renders an exact mask of one target object, and the depth on and around it, from each of the robot's cameras.

    Attributes:
        rig: The robot's cameras.
    """

    rig: CameraRig

    def render(self, body_poses: Tensor, mounts: Tensor, object_indices: Tensor) -> tuple[Tensor, Tensor]:
        """Render a batch of scenes.

        Args:
            body_poses: The pose of every body in the world frame, `(scenes, bodies, 7)`.
            mounts: The transform of each camera in its body's frame, `(scenes, cameras, 3, 4)`.
            object_indices: The object asset that is the target in each scene, `(scenes,)`.

        Returns:
            The target's mask, and the depth in m, each `(scenes, cameras, height, width)`. The depth may be 0 away
            from the target.
        """


class RgbRenderer(Protocol):
    """Renders color images from the robot's first camera, with class ids and depth as labels.

    Attributes:
        rig: The robot's cameras.
        scene: The geoms to render, with their colors and class ids.
    """

    rig: CameraRig
    scene: RgbScene

    def render(
        self, body_poses: Tensor, mounts: Tensor, appearance: AppearanceParameters, noise_offsets: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Render a batch of scenes.

        Args:
            body_poses: The pose of every body in the world frame, `(scenes, bodies, 7)`.
            mounts: The transform of each camera in its body's frame, `(scenes, cameras, 3, 4)`.
            appearance: The colors, lighting and sensor settings of each scene.
            noise_offsets: Integers below `NOISE_OFFSET_COUNT` that select each image's noise, `(scenes,)`.

        Returns:
            The `uint8` images, `(scenes, height, width, 3)`; the `uint8` class ids; and the depth in m, which is 0 for
            the sky. Both labels are `(scenes, height / 2, width / 2)`.
        """
