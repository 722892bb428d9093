"""The solver recovers known extrinsics from synthetic detections."""

from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("cv2")

from locograsp_deploy.common.manifest import CameraSpec
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.calibration.detection import BoardDetection
from locograsp_deploy.perception.calibration.solver import solve_extrinsics
from locograsp_deploy.perception.geometry import CAMERA_FROM_OPTICAL, make_transform, project_points
from locograsp_deploy.transport.messages import CameraIntrinsics

INTRINSICS = CameraIntrinsics(fx=920, fy=920, cx=640, cy=360)
MANIFEST = SimpleNamespace(
    cameras=(
        CameraSpec("head", "trunk", (0.05, 0, 0), (0, 0.1, 0), 96, 54, 1.2, on_trunk=True),
        CameraSpec("wrist", "hand", (0, 0, 0.05), (0, 0, 0), 96, 54, 1.2, on_trunk=False),
    )
)
TRUE_MOUNTS = {
    "head": make_transform((0.06, -0.008, 0.004), (0.02, 0.13, -0.03)),
    "wrist": make_transform((-0.007, 0.01, 0.056), (-0.03, 0.02, 0.025)),
}
BOARD_B = make_transform((0.6, 0, 0), (0, 0.6, 0)) @ CAMERA_FROM_OPTICAL
CORNERS = np.array([(x, y, 0, 1) for x in np.linspace(-0.09, 0.09, 6) for y in np.linspace(-0.05, 0.05, 4)])


def make_detections(pose_count, pixel_noise):
    generator = np.random.default_rng(0)
    detections = []
    for _ in range(pose_count):
        hand_b = make_transform(generator.uniform(-0.15, 0.15, 3), generator.uniform(-0.4, 0.4, 3))
        for name, body_b in (("head", np.eye(4)), ("wrist", hand_b)):
            board_in_camera = np.linalg.inv(body_b @ TRUE_MOUNTS[name]) @ BOARD_B
            pixels = project_points(INTRINSICS, CORNERS @ board_in_camera.T)
            noisy_pixels = pixels + generator.normal(0, pixel_noise, pixels.shape)
            detections.append(BoardDetection(name, body_b, INTRINSICS, CORNERS, noisy_pixels))
    return detections


def test_exact_detections_give_the_true_extrinsics():
    mounts, rms_error_rad = solve_extrinsics(make_detections(pose_count=8, pixel_noise=0), MANIFEST)
    assert rms_error_rad < 1e-6
    for name, expected in TRUE_MOUNTS.items():
        assert mounts[name] == pytest.approx(expected, abs=1e-5)


def test_too_few_detections_are_refused():
    with pytest.raises(InputError, match="head camera found the board 5 times"):
        solve_extrinsics(make_detections(pose_count=5, pixel_noise=0), MANIFEST)


def test_inconsistent_detections_are_refused():
    with pytest.raises(InputError, match="the views disagree"):
        solve_extrinsics(make_detections(pose_count=8, pixel_noise=10), MANIFEST)
