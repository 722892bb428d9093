"""Approximates the collision meshes of an imported model with small convex geoms."""

from itertools import pairwise

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from locograsp.robots.description import Floats, GeomDescription
from locograsp.robots.spec_builders import BOX, CAPSULE, MESH, Z_AXIS, Inertial

SUPPORT_DIRECTIONS = np.asarray(trimesh.creation.icosphere(1).vertices)  # `(42, 3)`
MIN_HULL_EXTENT = 1e-4  # m
VERTEX_DECIMALS = 5
JAW_SLICE_COUNT = 3
SLICE_TOLERANCE = 1e-5  # m
CAPSULE_CENTER_FRACTION = 0.75  # of the distance from the joint to the center of mass
MIN_CAPSULE_HALF_LENGTH = 1e-3  # m
EPSILON = 1e-9


def convert_to_floats(values: np.ndarray) -> Floats:
    """Return the entries of `values` as a flat tuple of Python floats."""
    return tuple(np.ravel(values).tolist())


def make_hull_geom(points: np.ndarray) -> GeomDescription:
    """Return the hull of those `points`, `(points, 3)` in m, that are outermost in one of `SUPPORT_DIRECTIONS`.

    They are selected after scaling the bounding box to a cube, so that a thin shape keeps its corners.
    """
    normalized_points = (points - points.mean(0)) / np.ptp(points, axis=0).clip(MIN_HULL_EXTENT)
    support_indices = np.unique((normalized_points @ SUPPORT_DIRECTIONS.T).argmax(0))
    return GeomDescription(int(MESH), vertices=convert_to_floats(points[support_indices].round(VERTEX_DECIMALS)))


def make_jaw_geoms(mesh: trimesh.Trimesh, axis: np.ndarray) -> list[GeomDescription]:
    """Return the hulls of slices along the unit `axis`. A single hull would fill the concavity behind a jaw's tip."""
    edge_starts, edge_ends = mesh.vertices[mesh.edges.T]
    start_depths = edge_starts @ axis
    end_depths = edge_ends @ axis
    depth_changes = np.where(end_depths == start_depths, 1, end_depths - start_depths)
    boundaries = np.linspace(start_depths.min(), start_depths.max(), JAW_SLICE_COUNT + 1)
    geoms = []
    for lower, upper in pairwise(boundaries):
        reaches_above_lower = np.maximum(start_depths, end_depths) > lower + SLICE_TOLERANCE
        reaches_below_upper = np.minimum(start_depths, end_depths) < upper - SLICE_TOLERANCE
        fractions = (start_depths.clip(lower, upper) - start_depths) / depth_changes
        clipped_starts = edge_starts + fractions[:, None] * (edge_ends - edge_starts)
        geoms.append(make_hull_geom(clipped_starts[reaches_above_lower & reaches_below_upper]))
    return geoms


def make_fallback_box(inertial: Inertial) -> GeomDescription:
    """Return the box of equal inertia, for a base link whose collision mesh is absent."""
    return GeomDescription(int(BOX), convert_to_floats(_compute_box_half_size(inertial)), tuple(inertial.center))


def make_fallback_capsule(inertial: Inertial) -> GeomDescription:
    """Return a capsule from the joint through the center of mass, for a moving link whose collision mesh is absent."""
    center = np.array(inertial.center) * CAPSULE_CENTER_FRACTION
    rotation, _ = Rotation.align_vectors(center - EPSILON, Z_AXIS)
    quat = rotation.as_quat(scalar_first=True)
    radius = float(_compute_box_half_size(inertial).min())
    half_length = float(np.linalg.norm(center)) + MIN_CAPSULE_HALF_LENGTH
    return GeomDescription(int(CAPSULE), (radius, half_length), convert_to_floats(center), convert_to_floats(quat))


def _compute_box_half_size(inertial: Inertial) -> np.ndarray:
    """Invert the inertia of a uniform box, for which Iyy + Izz - Ixx = 2/3 * mass * half_size_x²."""
    moments = np.array(inertial.inertia[:3])
    return np.sqrt(1.5 * (moments.sum() - 2 * moments).clip(EPSILON) / inertial.mass)
