"""Batched rotations, in operations that export to ONNX. Quaternions are wxyz; Euler angles are roll, pitch, yaw."""

import torch
from torch import Tensor


def convert_quat_to_matrix(quat: Tensor) -> Tensor:
    """Convert unit quaternions, `(..., 4)`, to rotation matrices, `(..., 3, 3)`."""
    w, x, y, z = quat.unbind(-1)
    half = (
        (0.5 - y * y - z * z, x * y - w * z, x * z + w * y),
        (x * y + w * z, 0.5 - x * x - z * z, y * z - w * x),
        (x * z - w * y, y * z + w * x, 0.5 - x * x - y * y),
    )
    return 2 * torch.stack([entry for row in half for entry in row], -1).unflatten(-1, (3, 3))


def convert_euler_to_matrix(rpy: Tensor) -> Tensor:
    """Convert Euler angles, `(..., 3)`, to the matrices Rz(yaw) Ry(pitch) Rx(roll), `(..., 3, 3)`."""
    cr, cp, cy = rpy.cos().unbind(-1)
    sr, sp, sy = rpy.sin().unbind(-1)
    rows = (
        (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
        (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
        (-sp, cp * sr, cp * cr),
    )
    return torch.stack([entry for row in rows for entry in row], -1).unflatten(-1, (3, 3))


def convert_quat_to_euler(quat: Tensor) -> Tensor:
    """Convert unit quaternions, `(..., 4)`, to Euler angles, `(..., 3)`, in rad."""
    w, x, y, z = quat.unbind(-1)
    roll = torch.atan2(w * x + y * z, 0.5 - x * x - y * y)
    pitch = torch.asin((2 * (w * y - z * x)).clamp(-1, 1))
    yaw = torch.atan2(w * z + x * y, 0.5 - y * y - z * z)
    return torch.stack((roll, pitch, yaw), -1)


def convert_matrix_to_quat(rot: Tensor) -> Tensor:
    """Convert rotation matrices, `(..., 3, 3)`, to unit quaternions, `(..., 4)`."""
    a, b, c, d, e, f, g, h, i = rot.flatten(-2).unbind(-1)
    rows = (  # each is the quaternion times four of one of its own entries
        (1 + a + e + i, h - f, c - g, d - b),
        (h - f, 1 + a - e - i, b + d, c + g),
        (c - g, b + d, 1 - a + e - i, f + h),
        (d - b, c + g, f + h, 1 - a - e + i),
    )
    outer = torch.stack([entry for row in rows for entry in row], -1).unflatten(-1, (4, 4))
    largest = outer.diagonal(0, -2, -1).argmax(-1)[..., None, None]
    return torch.nn.functional.normalize(outer.take_along_dim(largest, -2).squeeze(-2), dim=-1)


def convert_yaw_to_quat(yaw: Tensor) -> Tensor:
    """Convert rotations about z, `(...)`, in rad, to unit quaternions, `(..., 4)`."""
    zero = torch.zeros_like(yaw)
    return torch.stack(((yaw / 2).cos(), zero, zero, (yaw / 2).sin()), -1)


def convert_yaw_to_matrix(yaw: Tensor) -> Tensor:
    """Convert rotations about z, `(...)`, in rad, to matrices, `(..., 3, 3)`."""
    cos = yaw.cos()
    sin = yaw.sin()
    zero = torch.zeros_like(yaw)
    return torch.stack((cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1), -1).unflatten(-1, (3, 3))


def apply_rotation(matrix: Tensor, vector: Tensor) -> Tensor:
    """Return `matrix @ vector` for matrices `(..., 3, 3)` and vectors `(..., 3)`."""
    return (matrix @ vector.unsqueeze(-1)).squeeze(-1)


def apply_inverse_rotation(matrix: Tensor, vector: Tensor) -> Tensor:
    """Return `matrix.T @ vector` for rotation matrices `(..., 3, 3)` and vectors `(..., 3)`."""
    return (vector.unsqueeze(-2) @ matrix).squeeze(-2)


def compute_rotation_error(goal: Tensor, actual: Tensor) -> Tensor:
    """Return the axis that rotates `actual` into `goal`, times 2 sin(angle / 2), in their parent frame, `(..., 3)`."""
    skew = torch.linalg.cross(actual, goal, dim=-2).sum(-1)  # 2 sin(angle) times the axis
    return skew / (1 + (goal * actual).sum((-1, -2))).clamp(min=0.01).sqrt().unsqueeze(-1)


def compute_angle_between(a: Tensor, b: Tensor) -> Tensor:
    """Return the angle between the rotation matrices `a` and `b`, in rad."""
    return (((a * b).sum((-1, -2)) - 1) / 2).clamp(-1, 1).acos()


def convert_matrix_to_euler(rot: Tensor) -> Tensor:
    """Convert rotation matrices, `(..., 3, 3)`, to Euler angles, `(..., 3)`, in rad."""
    angles = (
        rot[..., 2, 1].atan2(rot[..., 2, 2]),
        -rot[..., 2, 0].clamp(-1, 1).asin(),
        rot[..., 1, 0].atan2(rot[..., 0, 0]),
    )
    return torch.stack(angles, -1)
