"""Finds the poses in which an object can rest on a horizontal surface."""

from typing import NamedTuple

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from locograsp.objects.asset import compute_center_of_mass
from locograsp.objects.mesh import simplify_hull

MAX_POSE_COUNT = 6
HULL_VERTEX_COUNT = 96
MERGE_ANGLE = np.radians(20)  # Poses that differ by a smaller tilt count as one.
MAX_UPRIGHT_TILT = np.radians(4)
QUAT_DECIMALS = 5
DOWN = np.array((0.0, 0.0, -1.0))
Y_INDEX = 1
Z_INDEX = 2
# Candidate up axes in order of preference, each with the least probability that makes its pose the default.
# A pen that balances on its end has under 1%; a bottle on its base has 2-4%.
UP_AXES = ((Z_INDEX, 0.01), (Y_INDEX, 0.01))
GLB_UP_AXES = ((Y_INDEX, 0.01), (Z_INDEX, 0.05))  # glTF specifies y, but some converters keep a scan's z.


class StablePose(NamedTuple):
    """One way to rest.

    Attributes:
        quat: The rotation that brings the mesh into this pose, as w, x, y and z.
        probability: The fraction of random drops that end in it.
    """

    quat: tuple[float, ...]
    probability: float


def compute_stable_poses(pieces: list[np.ndarray], suffix: str = "") -> list[StablePose]:
    """Return the mesh's own upright pose, unless it topples easily, and then the most probable others.

    Args:
        pieces: The vertices of each convex piece, `(vertices, 3)`, in m.
        suffix: The suffix of the mesh's file, which determines its probable up axis.
    """
    down_directions, probabilities = _find_distinct_poses(pieces)
    order = np.argsort(np.negative(probabilities), kind="stable").tolist()
    up_axes = GLB_UP_AXES if suffix.lower() == ".glb" else UP_AXES
    for axis, min_probability in up_axes:
        upright_index = int(down_directions[:, axis].argmin())
        is_upright = -down_directions[upright_index, axis] > np.cos(MAX_UPRIGHT_TILT)
        if is_upright and probabilities[upright_index] >= min_probability:
            order.remove(upright_index)
            order.insert(0, upright_index)
            break

    poses = []
    for index in order[:MAX_POSE_COUNT]:
        rotation, _ = Rotation.align_vectors(DOWN, down_directions[index])
        quat = rotation.as_quat(canonical=True, scalar_first=True).round(QUAT_DECIMALS)
        quat[quat == 0] = 0  # This replaces -0.0, which objects.csv would show.
        poses.append(StablePose(tuple(quat.tolist()), float(probabilities[index])))
    return poses


def _find_distinct_poses(pieces: list[np.ndarray]) -> tuple[np.ndarray, list[float]]:
    """Return the direction of gravity in the mesh's frame for each pose, `(poses, 3)`, and the poses' probabilities."""
    hull = trimesh.convex.convex_hull(simplify_hull(np.concatenate(pieces), HULL_VERTEX_COUNT))
    transforms, face_probabilities = trimesh.poses.compute_stable_poses(hull, compute_center_of_mass(pieces))
    down_directions = np.empty((0, 3))
    probabilities: list[float] = []
    # trimesh lists the most probable first, so each cluster is represented by its most probable pose.
    for direction, probability in zip(DOWN @ transforms[:, :3, :3], face_probabilities, strict=True):
        cosines = down_directions @ direction
        if len(cosines) and cosines.max() > np.cos(MERGE_ANGLE):
            probabilities[cosines.argmax()] += probability
        else:
            down_directions = np.vstack((down_directions, direction))
            probabilities.append(probability)
    return down_directions, probabilities
