"""Rotation conversions against SciPy."""

import numpy as np
import torch
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from locograsp.utils import rotations

START = Rotation.random(50, rng=0)
CHANGE = Rotation.from_rotvec(np.random.default_rng(0).uniform(-1.5, 1.5, (50, 3)))
START_QUAT = torch.tensor(START.as_quat(scalar_first=True))
START_MATRIX = torch.tensor(START.as_matrix())
GOAL_MATRIX = torch.tensor((CHANGE * START).as_matrix())


def test_quaternion_to_matrix_matches_scipy():
    assert_allclose(rotations.convert_quat_to_matrix(START_QUAT), START.as_matrix(), atol=1e-5, rtol=0)


def test_quaternion_to_euler_angles_matches_scipy():
    assert_allclose(rotations.convert_quat_to_euler(START_QUAT), START.as_euler("xyz"), atol=1e-5, rtol=0)


def test_euler_angles_to_matrix_matches_scipy():
    euler_angles = torch.tensor(START.as_euler("xyz"))
    assert_allclose(rotations.convert_euler_to_matrix(euler_angles), START.as_matrix(), atol=1e-5, rtol=0)


def test_rotation_error_matches_scipy():
    expected = 2 * CHANGE.as_quat(canonical=True)[:, :3]
    assert_allclose(rotations.compute_rotation_error(GOAL_MATRIX, START_MATRIX), expected, atol=1e-5, rtol=0)


def test_angle_between_rotations_matches_scipy():
    assert_allclose(rotations.compute_angle_between(GOAL_MATRIX, START_MATRIX), CHANGE.magnitude(), atol=1e-5, rtol=0)
