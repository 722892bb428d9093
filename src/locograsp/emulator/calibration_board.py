"""The calibration board in the emulator's images. It needs OpenCV."""

import cv2
import numpy as np

from locograsp.emulator.emulated_robot import EmulatedRobot
from locograsp.export.calibration_poses import compute_board_pose
from locograsp.rendering.sensor_model import MAX_LEVEL
from locograsp.tasks.emulation import CameraImages
from locograsp_deploy.perception.calibration.board import SQUARE_SIZE_M, render_board
from locograsp_deploy.perception.geometry import make_homogeneous, make_homogeneous_points, project_points
from locograsp_deploy.transport.messages import CameraIntrinsics

PLACEMENT_ERROR_M = 0.03  # the half-width along each axis, as a person positions the board by eye
SQUARE_PIXELS = 80
OVERSAMPLING = 2
MIN_CORNER_DEPTH_M = 0.05  # The board is not drawn if a corner is nearer, or behind the camera.
BLACK_LEVEL = 30
CONTRAST_LEVELS = 190  # between the board's black and its white
NOISE_LEVELS = 2  # the standard deviation


class EmulatedBoard:
    """A board that stands before the lying robot, near the pose that the export gives the operator."""

    def __init__(self, robot: EmulatedRobot, trunk_transform_w: np.ndarray, generator: np.random.Generator) -> None:
        """Position the board relative to `trunk_transform_w`, `(3, 4)`, with an error from `generator`."""
        self._generator = generator
        transform_w = make_homogeneous(trunk_transform_w) @ make_homogeneous(compute_board_pose(robot.description))
        transform_w[:3, 3] += generator.uniform(-PLACEMENT_ERROR_M, PLACEMENT_ERROR_M, 3)

        pattern = render_board(SQUARE_PIXELS)
        height, width = pattern.shape
        self._texture = np.dstack((pattern, np.full_like(pattern, MAX_LEVEL)))  # gray and opacity
        corner_pixels = np.array(((0, 0), (width, 0), (width, height), (0, height)))
        self._texture_corners = (corner_pixels - 0.5).astype(np.float32)  # A pixel's center has whole coordinates.
        corner_offsets = (corner_pixels - (width / 2, height / 2)) * SQUARE_SIZE_M / SQUARE_PIXELS
        corners = np.pad(corner_offsets, ((0, 0), (0, 1)))  # in the board's frame, whose z is 0 on the paper
        self._corners_w = make_homogeneous_points(corners) @ transform_w.T

    def draw_board(self, images: CameraImages, camera_transform_w: np.ndarray, intrinsics: CameraIntrinsics) -> None:
        """Replace the RGB image of `images` by one with the board. Their exact depth decides what occludes it."""
        assert images.rgb is not None
        corners = self._corners_w @ np.linalg.inv(make_homogeneous(camera_transform_w)).T
        nearest_depth = corners[:, 0].min()
        if nearest_depth < MIN_CORNER_DEPTH_M:
            return
        height, width = images.depth.shape
        sample_corners = OVERSAMPLING * (project_points(intrinsics, corners) + 0.5) - 0.5
        homography = cv2.getPerspectiveTransform(self._texture_corners, sample_corners.astype(np.float32))
        samples = cv2.warpPerspective(self._texture, homography, (OVERSAMPLING * width, OVERSAMPLING * height))
        layer = cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA) / MAX_LEVEL

        is_occluded = (images.depth > 0) & (images.depth <= nearest_depth)  # The gripper may hide a part.
        layer[is_occluded] = 0
        gray = layer[..., :1]  # It is already multiplied by the opacity.
        opacity = layer[..., 1:]
        rgb = (1 - opacity) * images.rgb + BLACK_LEVEL * opacity + CONTRAST_LEVELS * gray
        noisy_rgb = rgb + self._generator.normal(0, NOISE_LEVELS, rgb.shape)
        images.rgb = noisy_rgb.clip(0, MAX_LEVEL).astype(np.uint8)
