"""The canonical frame, mass properties and grasp widths of an object, against hand arithmetic."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from locograsp.objects.asset import make_object_asset
from locograsp.objects.graspability import compute_grasp_widths

BOX_SIZE = (0.1, 0.04, 0.2)
BOX_MASS = 0.3


@pytest.fixture(scope="module")
def box():
    vertices = Rotation.from_euler("z", 50, degrees=True).apply(trimesh.creation.box(BOX_SIZE).vertices) + 7
    return make_object_asset("box", "long_box", BOX_MASS, [vertices])


def test_rotated_and_translated_box_gets_canonical_frame(box):
    assert np.ptp(np.concatenate(box.pieces), axis=0) == pytest.approx(BOX_SIZE)
    assert box.extents == pytest.approx(BOX_SIZE)
    assert box.rest_height == pytest.approx(0.1)


def test_box_has_analytic_inertia(box):
    assert box.inertia == pytest.approx(np.diag((0.0416, 0.05, 0.0116)) * BOX_MASS / 12, abs=1e-10)


def test_smallest_grasp_width_of_box_is_its_thickness(box):
    assert compute_grasp_widths(box).min() == pytest.approx(0.04)
