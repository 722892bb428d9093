"""Rigid transforms and the pinhole projection.

Transforms are 4x4 matrices. A camera looks along its x axis, with y to the left and z up.
"""

import math

import numpy as np

from locograsp_deploy.common.manifest import Vector3
from locograsp_deploy.transport.messages import CameraIntrinsics

# OpenCV's optical frame has x to the right, y down and z ahead.
CAMERA_FROM_OPTICAL = np.array(((0, 0, 1, 0), (-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, 0, 1)), float)


def make_transform(pos: Vector3 | np.ndarray, rpy: Vector3 | np.ndarray) -> np.ndarray:
    """Return the transform with the translation `pos` (m) and the roll, pitch and yaw `rpy` (rad)."""
    cos_roll, cos_pitch, cos_yaw = np.cos(rpy)
    sin_roll, sin_pitch, sin_yaw = np.sin(rpy)
    yaw_rotation = np.array(((cos_yaw, -sin_yaw, 0), (sin_yaw, cos_yaw, 0), (0, 0, 1)))
    tilt_rotation = np.array(
        (
            (cos_pitch, sin_pitch * sin_roll, sin_pitch * cos_roll),
            (0, cos_roll, -sin_roll),
            (-sin_pitch, cos_pitch * sin_roll, cos_pitch * cos_roll),
        )
    )
    transform = np.eye(4)
    transform[:3, :3] = yaw_rotation @ tilt_rotation
    transform[:3, 3] = pos
    return transform


def compute_rpy(transform: np.ndarray) -> Vector3:
    """Return the roll, pitch and yaw of a transform or a rotation matrix, in rad."""
    roll = math.atan2(transform[2, 1], transform[2, 2])
    pitch = math.atan2(-transform[2, 0], math.hypot(transform[0, 0], transform[1, 0]))
    yaw = math.atan2(transform[1, 0], transform[0, 0])
    return roll, pitch, yaw


def make_homogeneous(transform: np.ndarray) -> np.ndarray:
    """Return the 4x4 form of a 3x4 `transform`."""
    return np.vstack((transform, (0, 0, 0, 1)))


def make_homogeneous_points(points: np.ndarray) -> np.ndarray:
    """Append a 1 to each of `points`, `(point_count, 3)`, so that a transform applies to them."""
    return np.pad(points, ((0, 0), (0, 1)), constant_values=1)


def project_points(intrinsics: CameraIntrinsics, points: np.ndarray) -> np.ndarray:
    """Return the pixels `(..., 2)`, as x and y, of `points`, `(..., 3)` or homogeneous, in the camera's frame."""
    slopes = points[..., 1:3] / points[..., :1]
    return (intrinsics.cx, intrinsics.cy) - np.multiply((intrinsics.fx, intrinsics.fy), slopes)


def back_project_pixels(
    intrinsics: CameraIntrinsics, rows: np.ndarray, columns: np.ndarray, depth: np.ndarray
) -> np.ndarray:
    """Return the points `(..., 3)`, in the camera's frame, of the pixels at `rows` and `columns` with `depth` (m)."""
    left = depth * (intrinsics.cx - columns) / intrinsics.fx
    up = depth * (intrinsics.cy - rows) / intrinsics.fy
    return np.stack((depth, left, up), axis=-1)
