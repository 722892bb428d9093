"""Stable poses, their probabilities, and the choice of the default one."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from locograsp.objects.stable_poses import compute_stable_poses


@pytest.fixture(scope="module")
def box_poses():
    return compute_stable_poses([np.asarray(trimesh.creation.box((0.1, 0.04, 0.15)).vertices)])


def test_box_has_one_pose_per_face(box_poses):
    assert len(box_poses) == 6
    assert sum(pose.probability for pose in box_poses) == pytest.approx(1)


def test_upright_pose_is_first(box_poses):
    assert box_poses[0].quat == (1, 0, 0, 0)


def test_largest_faces_are_most_probable(box_poses):
    assert box_poses[1].probability == pytest.approx(box_poses[2].probability)
    assert box_poses[1].probability > 2 * box_poses[0].probability


@pytest.mark.parametrize("suffix", [".glb", ".obj"])
@pytest.mark.parametrize(("radius", "length", "expected_height"), [(0.009, 0.13, 0.018), (0.035, 0.2, 0.2)])
def test_default_pose_is_upright_for_bottle_but_not_for_pen(radius, length, expected_height, suffix):
    cylinder = trimesh.creation.cylinder(radius, length, sections=18)
    if suffix == ".glb":
        cylinder.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)))
    vertices = np.array(cylinder.vertices)
    rotation = Rotation.from_quat(compute_stable_poses([vertices], suffix)[0].quat, scalar_first=True)
    assert np.ptp(rotation.apply(vertices)[:, 2]) == pytest.approx(expected_height, abs=1e-3)
