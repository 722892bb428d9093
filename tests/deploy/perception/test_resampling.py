"""A resampled image has the rays of the trained camera."""

import numpy as np
import pytest

from locograsp_deploy.common.manifest import CameraSpec
from locograsp_deploy.perception.resampling import resample_to_training_camera
from locograsp_deploy.transport.messages import CameraIntrinsics

CAMERA = CameraSpec("head", "trunk", (0, 0, 0), (0, 0, 0), 96, 54, np.radians(69), on_trunk=True)
INTRINSICS = CameraIntrinsics(fx=280, fy=275, cx=216, cy=117)
ROWS, COLUMNS = np.mgrid[:240, :424]


def test_a_depth_image_is_sampled_at_the_trained_rays():
    left_slopes = (INTRINSICS.cx - COLUMNS) / INTRINSICS.fx
    resampled = resample_to_training_camera(left_slopes, CAMERA, INTRINSICS)
    assert resampled[0] == pytest.approx((47.5 - np.arange(96)) / CAMERA.focal, abs=0.002)


def test_an_rgb_image_is_averaged_around_the_trained_rays():
    up_slopes = (INTRINSICS.cy - ROWS) / INTRINSICS.fy
    rgb = np.dstack([128 + 200 * up_slopes] * 3).round().astype(np.uint8)
    resampled = resample_to_training_camera(rgb, CAMERA, INTRINSICS)
    assert resampled[:, 0, 0] == pytest.approx(128 + 200 * (26.5 - np.arange(54)) / CAMERA.focal, abs=1.1)
