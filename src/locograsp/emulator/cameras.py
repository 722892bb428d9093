"""The robot's cameras as a source of frames, with the extrinsic errors and the latency of the evaluation protocol."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from locograsp.emulator.emulated_robot import EmulatedRobot
from locograsp.emulator.faults import InjectedFault
from locograsp.tasks.emulation import CameraImages, CameraView, EmulatedScene
from locograsp_deploy.perception.extrinsics import CameraExtrinsics
from locograsp_deploy.transport.errors import RpcError
from locograsp_deploy.transport.messages import CameraFrame, CameraIntrinsics, FrameRequest

if TYPE_CHECKING:
    from locograsp.emulator.calibration_board import EmulatedBoard

MAX_FRAME_PIXELS = 1280  # along each side
STALE_FRAME_AGE_S = 1.0


class EmulatedCameras:
    """Captures frames of a scene at any size.

    Attributes:
        names: The cameras' names, in the order of their indices.
    """

    def __init__(self, robot: EmulatedRobot, scene: EmulatedScene, has_board: bool, seed: int) -> None:
        """With `has_board`, the calibration board stands before the robot, with errors that `seed` decides."""
        self.names = [camera.name for camera in robot.description.cameras]
        self._robot = robot
        self._scene = scene
        self._randomizer = scene.camera_randomizer
        self._trained_camera = self._randomizer.rig.intrinsics
        self._board = self._create_board(seed) if has_board else None

    def get_true_extrinsics(self) -> dict[str, CameraExtrinsics]:
        """Return each camera's perturbed mount, by name."""
        mounts = self._randomizer.mounts[0].double().numpy()
        return {name: CameraExtrinsics.from_transform(mount) for name, mount in zip(self.names, mounts, strict=True)}

    @torch.inference_mode()
    def capture_frame(self, camera_index: int, request: FrameRequest) -> CameraFrame:
        """Return one camera's delayed frame, or raise `RpcError` for a size that it does not have."""
        self._check_frame_size(request.width, request.height)
        intrinsics = self._compute_intrinsics(request.width, request.height)
        body_poses = self._randomizer.sample_delayed_poses(self._robot.task.worlds)
        view = CameraView(camera_index, request.width, request.height, intrinsics.fx, body_poses, request.include_rgb)
        images = self._scene.apply_sensor_model(self._render_images(view, intrinsics), view)
        faults = self._robot.faults
        if InjectedFault.MASK_LOST in faults and images.mask is not None:
            images.mask = np.zeros_like(images.mask)
        age_s = STALE_FRAME_AGE_S if InjectedFault.CAMERA_LOST in faults else 0.0
        return CameraFrame(intrinsics, age_s, images.depth, images.rgb, images.mask)

    def _create_board(self, seed: int) -> EmulatedBoard:
        from locograsp.emulator.calibration_board import EmulatedBoard  # OpenCV is an optional dependency.

        rig = self._randomizer.rig
        body_transforms_w, _ = rig.compute_world_transforms(rig.get_body_poses(), self._randomizer.mounts)
        trunk_transform_w = body_transforms_w[0, self._robot.task.articulation.trunk.id].double().numpy()
        return EmulatedBoard(self._robot, trunk_transform_w, np.random.default_rng(seed))

    def _check_frame_size(self, width: int, height: int) -> None:
        is_in_range = 0 < width <= MAX_FRAME_PIXELS and self._trained_camera.height <= height <= MAX_FRAME_PIXELS
        if not is_in_range or width % 2 or height % 2:
            raise RpcError(f"it has no size {width}x{height}")

    def _compute_intrinsics(self, width: int, height: int) -> CameraIntrinsics:
        """Keep the vertical field of view, and crop the sides, as a D435 does."""
        focal = float(self._trained_camera.focal * height / self._trained_camera.height)
        return CameraIntrinsics(fx=focal, fy=focal, cx=(width - 1) / 2, cy=(height - 1) / 2)

    def _render_images(self, view: CameraView, intrinsics: CameraIntrinsics) -> CameraImages:
        if self._board is None or not view.include_rgb:
            return self._scene.render_images(view)
        images = self._scene.render_exact_images(view)
        self._board.draw_board(images, self._scene.compute_camera_transform_w(view), intrinsics)
        return images
