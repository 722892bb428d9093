"""Reads a scanned or CAD mesh, cleans it, and converts it to metres."""

import sys
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from locograsp.errors import InputError
from locograsp.objects.outliers import find_outlier_faces
from locograsp.utils.mesh_file import read_triangles

MESH_SUFFIXES = (".obj", ".stl", ".ply", ".glb")
METERS_PER_UNIT = {"m": 1.0, "mm": 0.001, "cm": 0.01, "in": 0.0254}
MAX_MESH_BYTES = 200_000_000
MAX_FACE_COUNT = 2_000_000
MIN_OBJECT_SIZE = 0.005  # m, of the longest side
MAX_OBJECT_SIZE = 0.6
TYPICAL_SIZE_RANGE = (0.02, 0.4)  # m; it is used to suggest a unit
MIN_THICKNESS = 0.001  # m
DECIMATION_FACE_COUNT = 25_000  # A mesh with more faces is decimated.
DECIMATION_GRID_SIZE = 64  # cells along each axis
WELDING_GRID_SIZE = 2**20  # So fine a grid merges only coincident vertices.
SEED_TETRAHEDRON_SIZE = 1e-5  # m


def check_object_size(name: str, size: float, units: str = "m") -> None:
    """Refuse an object whose longest side, `size` in `units`, is out of range, and suggest the probable unit."""
    if MIN_OBJECT_SIZE <= size * METERS_PER_UNIT[units] <= MAX_OBJECT_SIZE:
        return
    lower, upper = TYPICAL_SIZE_RANGE
    likely_units = [unit for unit, scale in METERS_PER_UNIT.items() if lower <= size * scale <= upper]
    remedy = "rescale it"
    if likely_units:
        remedy = f"it is probably in {' or '.join(likely_units)}, so use `objects add --units {likely_units[0]}`"
    raise InputError(f"{name} is {size:.4g} {units} long, outside {MIN_OBJECT_SIZE}-{MAX_OBJECT_SIZE} m; {remedy}")


def read_mesh(path: Path, units: str = "m") -> trimesh.Trimesh:
    """Return the mesh in m: centered, without duplicate faces, and no finer than convex decomposition needs."""
    points = _read_object_triangles(path).reshape(-1, 3)
    minimum = points.min(0)
    maximum = points.max(0)
    check_object_size(str(path), float((maximum - minimum).max()), units)
    points = (points - (minimum + maximum) / 2) * METERS_PER_UNIT[units]
    thinnest_axis = _compute_principal_axes(points)[:, 0]
    if np.ptp(points @ thinnest_axis) < MIN_THICKNESS:
        raise InputError(
            f"{path} is flat; give it a thickness of at least {MIN_THICKNESS / METERS_PER_UNIT['mm']:g} mm"
        )

    # Decimation can open a closed mesh, on which CoACD is slower, so only a fine mesh is decimated.
    is_fine = len(points) > 3 * DECIMATION_FACE_COUNT
    mesh = _cluster_vertices(points, DECIMATION_GRID_SIZE if is_fine else WELDING_GRID_SIZE)
    is_degenerate = (np.ptp(mesh.faces, axis=1) == 0) | (mesh.area_faces <= 0)
    mesh.update_faces(mesh.unique_faces() & ~is_degenerate)
    return mesh


def simplify_hull(points: np.ndarray, max_vertex_count: int) -> np.ndarray:
    """Return at most `max_vertex_count` vertices of the convex hull of `points`, `(points, 3)`.

    The selection starts with the extremes along the principal axes, and greedily adds the vertex that is furthest
    outside the hull of those selected.
    """
    vertices = points[ConvexHull(points).vertices]
    if len(vertices) <= max_vertex_count:
        return vertices
    coordinates = vertices @ _compute_principal_axes(vertices)
    selected_indices = {*coordinates.argmax(0), *coordinates.argmin(0)}
    interior_points = vertices.mean(0) + SEED_TETRAHEDRON_SIZE * np.eye(3)  # They keep the hull from being flat.
    while len(selected_indices) < max_vertex_count:
        hull_points = np.vstack((vertices[list(selected_indices)], interior_points))
        planes = ConvexHull(hull_points, qhull_options="QJ").equations
        distances = (vertices @ planes[:, :3].T + planes[:, 3]).max(1)
        distances[list(selected_indices)] = -np.inf
        selected_indices.add(distances.argmax())
    return vertices[list(selected_indices)]


def _read_object_triangles(path: Path) -> np.ndarray:
    """Return the triangles, `(faces, 3, 3)`, without outlier fragments."""
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise InputError(f"{path} is not a mesh that can be read; give an OBJ, STL, PLY or GLB file")
    if not path.is_file() or path.stat().st_size > MAX_MESH_BYTES:
        raise InputError(
            f"{path} is not a file of at most {MAX_MESH_BYTES // 10**6} MB; check its name, or decimate it"
        )
    triangles = read_triangles(path)
    if len(triangles) > MAX_FACE_COUNT:
        raise InputError(f"{path} has {len(triangles):,} faces; decimate it to at most {MAX_FACE_COUNT:,}")
    is_outlier = find_outlier_faces(triangles)
    if is_outlier.any():
        print(
            f"{path.name}: dropped {is_outlier.sum():,} of {len(triangles):,} faces, "
            "in small fragments that are disconnected from the object",
            file=sys.stderr,
        )
    return triangles[~is_outlier]


def _compute_principal_axes(points: np.ndarray) -> np.ndarray:
    """Return the principal axes of `points` as columns, `(3, 3)`, in order of increasing variance."""
    return np.linalg.eigh(np.cov(points.T)).eigenvectors


def _cluster_vertices(points: np.ndarray, grid_size: int) -> trimesh.Trimesh:
    """Return a mesh of the triangles' corners `points`, `(3 * faces, 3)`, with one vertex per occupied grid cell."""
    cells_per_meter = grid_size / np.ptp(points, axis=0).clip(MIN_THICKNESS)
    cell_coordinates = np.floor((points - points.min(0)) * cells_per_meter).astype(int)
    cell_keys = cell_coordinates @ (grid_size + 1) ** np.arange(3)
    _, vertex_indices, point_counts = np.unique(cell_keys, return_inverse=True, return_counts=True)
    point_sums = np.column_stack([np.bincount(vertex_indices, coordinates) for coordinates in points.T])
    return trimesh.Trimesh(point_sums / point_counts[:, None], vertex_indices.reshape(-1, 3), process=False)
