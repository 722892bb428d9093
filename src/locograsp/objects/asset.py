"""One graspable object: convex pieces in a canonical frame, with its mass properties and surface points."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

DEFAULT_CATEGORY = "other"
CATEGORIES = ("ball", "long_box", "square_box", "bottle", "cup", "bowl", "drill", DEFAULT_CATEGORY)  # VBC has seven.
SURFACE_POINT_COUNT = 256
CANDIDATE_POINT_COUNT = 3 * SURFACE_POINT_COUNT
BARYCENTRIC_CONCENTRATION = (0.7, 0.7, 0.7)  # Values below 1 favor a face's edges and corners.
YAW_CANDIDATE_COUNT = 90


@dataclass(frozen=True, eq=False)
class ObjectAsset:
    """An object in its canonical frame: upright, with its center of mass at the origin and its longer side along x.

    Attributes:
        name: The name in results and reports.
        category: One of `CATEGORIES`, or a user-defined one.
        mass: The mass, in kg.
        pieces: The vertices of each convex piece, `(vertices, 3)`, in m.
        triangles: The faces of all pieces, counterclockwise from outside, `(faces, 3, 3)`, in m.
        inertia: The inertia about the origin, `(3, 3)`, in kg m².
    """

    name: str
    category: str
    mass: float
    pieces: tuple[np.ndarray, ...]
    triangles: np.ndarray
    inertia: np.ndarray

    @property
    def category_index(self) -> int:
        """The category's index in `CATEGORIES`. A user-defined category has the index of `other`."""
        return CATEGORIES.index(self.category if self.category in CATEGORIES else DEFAULT_CATEGORY)

    @property
    def rest_height(self) -> float:
        """The height of the center of mass above the supporting surface, in m."""
        return -float(self.triangles[..., 2].min())

    @property
    def extents(self) -> np.ndarray:
        """The size of the bounding box, `(3,)`, in m."""
        return np.ptp(self.triangles, axis=(0, 1))

    @cached_property
    def points(self) -> np.ndarray:
        """Surface points, `(SURFACE_POINT_COUNT, 3)`, in m. They are in farthest-point order, so any prefix is even."""
        rng = np.random.default_rng(0)
        areas = np.linalg.norm(_compute_area_normals(self.triangles), axis=1)
        faces = self.triangles[rng.choice(len(areas), CANDIDATE_POINT_COUNT, p=areas / areas.sum())]
        weights = rng.dirichlet(BARYCENTRIC_CONCENTRATION, len(faces))
        candidates = np.einsum("nk,nkd->dn", weights, faces).astype(np.float32)
        return np.ascontiguousarray(candidates.T[_select_farthest_points(candidates, SURFACE_POINT_COUNT)])


class HullSurface(NamedTuple):
    """A convex hull's `vertices`, `(vertices, 3)`, and its counterclockwise `triangles`, `(faces, 3, 3)`."""

    vertices: np.ndarray
    triangles: np.ndarray


def compute_convex_hull(points: np.ndarray) -> HullSurface:
    """Return the convex hull of `points`, `(points, 3)`. Raise QhullError if they are coplanar."""
    hull = ConvexHull(points)
    triangles = points[hull.simplices]
    faces_inward = (_compute_area_normals(triangles) * hull.equations[:, :3]).sum(1) < 0
    triangles[faces_inward] = triangles[faces_inward, ::-1]
    return HullSurface(points[hull.vertices], triangles)


def compute_center_of_mass(pieces: Sequence[np.ndarray]) -> np.ndarray:
    """Return the center of mass of convex `pieces` of uniform density near the origin, `(3,)`, in m."""
    return _compute_centroid(np.concatenate([compute_convex_hull(piece).triangles for piece in pieces]))


def make_object_asset(name: str, category: str, mass: float, pieces: Sequence[np.ndarray]) -> ObjectAsset:
    """Return an object of uniform density and `mass` in kg, moved to its canonical frame.

    Each of `pieces` is the points of one convex piece, `(points, 3)`, in m, with z up as the object rests.
    """
    hulls = [compute_convex_hull(piece) for piece in pieces]
    vertices = np.concatenate([hull.vertices for hull in hulls])
    vertex_mean = vertices.mean(0)  # Subtracting it first keeps the volume integrals precise.
    triangles = np.concatenate([hull.triangles for hull in hulls]) - vertex_mean
    centroid = _compute_centroid(triangles)
    rotation = _compute_canonical_rotation(vertices)
    triangles = (triangles - centroid) @ rotation.T
    canonical_pieces = tuple((hull.vertices - vertex_mean - centroid) @ rotation.T for hull in hulls)
    return ObjectAsset(name, category, mass, canonical_pieces, triangles, _compute_inertia(triangles, mass))


def _compute_area_normals(triangles: np.ndarray) -> np.ndarray:
    """Return each triangle's normal, `(faces, 3)`, whose length is twice its area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _select_farthest_points(points: np.ndarray, count: int) -> list[int]:
    """Return `count` indices into `points`, `(3, points)`, by farthest-point sampling from the outermost one."""
    squared_norms = (points**2).sum(0)
    squared_distances = squared_norms + squared_norms[:, None] - 2 * points.T @ points
    indices = [squared_norms.argmax()]
    distances_to_selected = squared_distances[indices[0]]
    while len(indices) < count:
        indices.append(distances_to_selected.argmax())
        distances_to_selected = np.minimum(distances_to_selected, squared_distances[indices[-1]])
    return indices


def _compute_canonical_rotation(vertices: np.ndarray) -> np.ndarray:
    """Return the rotation about z, `(3, 3)`, that puts the footprint's smallest width along y."""
    angles = np.linspace(0, np.pi, YAW_CANDIDATE_COUNT, endpoint=False)
    widths = np.ptp(vertices[:, :2] @ np.stack((-np.sin(angles), np.cos(angles))), axis=0)
    return Rotation.from_rotvec((0, 0, -angles[widths.argmin()])).as_matrix()


def _compute_signed_volumes(triangles: np.ndarray) -> np.ndarray:
    """Return the signed volume of the tetrahedron between each triangle and the origin, `(faces,)`."""
    return np.linalg.det(triangles) / 6


def _compute_centroid(triangles: np.ndarray) -> np.ndarray:
    """Return the centroid of the volume that closed surfaces enclose, `(3,)`."""
    volumes = _compute_signed_volumes(triangles)
    return volumes @ triangles.sum(1) / (4 * volumes.sum())


def _compute_inertia(triangles: np.ndarray, mass: float) -> np.ndarray:
    """Return the inertia about the origin, `(3, 3)`.

    The second moment of a tetrahedron is its volume / 20 times the sum of the outer products of each vertex and of
    the vertices' sum. trimesh's integrals round differently, which would change every seeded episode.
    """
    volumes = _compute_signed_volumes(triangles)
    vertex_sums = triangles.sum(1)
    second_moment = np.einsum("n,nki,nkj->ij", volumes, triangles, triangles)
    second_moment += np.einsum("n,ni,nj->ij", volumes, vertex_sums, vertex_sums)
    second_moment *= mass / (20 * volumes.sum())
    return np.trace(second_moment) * np.eye(3) - second_moment
