"""Which masks count as an object, on synthetic depth."""

import numpy as np
import pytest

from locograsp_deploy.perception.selection import describe_selection_problem
from locograsp_deploy.transport.messages import CameraFrame, CameraIntrinsics

INTRINSICS = CameraIntrinsics(fx=300, fy=300, cx=212, cy=120)
ROWS, COLUMNS = np.mgrid[:240, :424]
CLICK = (200, 120)
MASK = np.hypot(COLUMNS - CLICK[0], ROWS - CLICK[1]) < 15


@pytest.fixture(params=range(5))
def tilted_plane_depth(request):
    generator = np.random.default_rng(request.param)
    depth = generator.uniform(0.6, 1.2) / (1 + generator.uniform(0, 1) * (ROWS - INTRINSICS.cy) / INTRINSICS.fy)
    return depth + generator.normal(0, 0.005, depth.shape)


def test_a_patch_of_a_tilted_plane_is_not_an_object(tilted_plane_depth):
    frame = CameraFrame(INTRINSICS, 0, tilted_plane_depth)
    assert "flat" in describe_selection_problem(frame, MASK, CLICK)


def test_a_patch_that_protrudes_from_a_tilted_plane_is_an_object(tilted_plane_depth):
    frame = CameraFrame(INTRINSICS, 0, np.where(MASK, tilted_plane_depth - 0.02, tilted_plane_depth))
    assert describe_selection_problem(frame, MASK, CLICK) is None
