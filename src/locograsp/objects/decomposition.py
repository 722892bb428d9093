"""Decomposes a mesh into convex pieces, and caches the result on disk."""

import hashlib
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
import trimesh
from scipy.spatial import ConvexHull, KDTree

from locograsp.objects.mesh import simplify_hull
from locograsp_deploy.common.files import write_atomically

CACHE_VERSION = 2  # Increment it when the decomposition changes.
MAX_RELATIVE_CONCAVITY = 0.03  # of the longest side; shallower concavities are not modelled
MAX_PIECE_VERTEX_COUNT = 24
MAX_HULL_VERTEX_COUNT = 96  # of an object that is a single piece
SURFACE_SAMPLE_COUNT = 30_000
HULL_SAMPLE_COUNT = 500
MIN_UNDERSIDE_COSINE = 0.9  # between a face's normal and the down direction
DEPTH_QUANTILE = 0.99  # The deepest samples are ignored as scanner noise.
SCAN_GAP_FACTOR = 3  # times the concavity tolerance, for the holes in a scan
MIN_SINGULAR_VALUE = 1e-4  # m; a piece whose centred vertices have a smaller one is flat
WORKER_SCRIPT = Path(__file__).with_name("coacd_worker.py")
WORKER_TIMEOUT_S = 600


def _is_convex(mesh: trimesh.Trimesh, hull_vertices: np.ndarray) -> bool:
    """Return whether this convex hull represents the mesh.

    It does if the surface covers the whole hull, whatever internal faces it has. It also does if the surface has no
    concavity and covers all of the hull but the underside, which scanners miss.
    """
    tolerance = MAX_RELATIVE_CONCAVITY * mesh.extents.max()
    hull = trimesh.convex.convex_hull(hull_vertices)
    surface_points, _ = trimesh.sample.sample_surface(mesh, SURFACE_SAMPLE_COUNT, seed=0)
    hull_points, hull_faces = trimesh.sample.sample_surface(hull, HULL_SAMPLE_COUNT, seed=0)
    gaps, _ = KDTree(surface_points).query(hull_points)
    if gaps.max() < tolerance:
        return True
    planes = ConvexHull(hull_vertices).equations
    depths = -(surface_points @ planes[:, :3].T + planes[:, 3]).max(1)
    is_underside = hull.face_normals[hull_faces, 1:].min(1) <= -MIN_UNDERSIDE_COSINE  # The up axis is y or z.
    has_concavity = np.quantile(depths, DEPTH_QUANTILE) >= tolerance
    return not has_concavity and bool(gaps[~is_underside].max() < SCAN_GAP_FACTOR * tolerance)


def _has_volume(points: np.ndarray) -> bool:
    return bool(np.linalg.svd(points - points.mean(0), compute_uv=False)[-1] > MIN_SINGULAR_VALUE)


def _read_npz_arrays(path: Path) -> list[np.ndarray]:
    with path.open("rb") as file, np.load(file) as arrays:
        return list(arrays.values())


def _run_coacd(mesh: trimesh.Trimesh, preprocess_mode: str) -> list[np.ndarray]:
    """Return CoACD's pieces, or an empty list if it crashes or times out."""
    with tempfile.TemporaryDirectory() as directory:
        input_path = Path(directory, "mesh.npz")
        output_path = Path(directory, "pieces.npz")
        np.savez(input_path, vertices=mesh.vertices, faces=mesh.faces)
        command = [sys.executable, "-P", str(WORKER_SCRIPT), str(input_path), str(output_path), preprocess_mode]
        try:
            subprocess.run(command, check=True, capture_output=True, timeout=WORKER_TIMEOUT_S, cwd=directory)
        except subprocess.SubprocessError:
            return []
        # Remeshing dilates the surface, so the pieces are clipped to the mesh's bounding box.
        pieces = [piece.clip(*mesh.bounds) for piece in _read_npz_arrays(output_path)]
    return [simplify_hull(piece, MAX_PIECE_VERTEX_COUNT) for piece in pieces if _has_volume(piece)]


def _read_cache_entry(path: Path) -> list[np.ndarray]:
    """Return the cached pieces, or an empty list if the entry is missing or corrupt."""
    try:
        pieces = _read_npz_arrays(path)
        is_valid = all(piece.shape[1:] == (3,) and _has_volume(piece) for piece in pieces)
    except Exception:  # The type depends on which bytes of the archive are corrupt.
        return []
    return pieces if is_valid else []


def decompose_mesh(mesh: trimesh.Trimesh, name: str) -> list[np.ndarray]:
    """Return the vertices of each convex piece, `(vertices, 3)`, m. `name` identifies the mesh in messages."""
    key = hashlib.sha256(b"%d" % CACHE_VERSION + mesh.vertices.tobytes() + mesh.faces.tobytes()).hexdigest()
    cache_path = platformdirs.user_cache_path("locograsp") / f"{key}.npz"
    pieces = _read_cache_entry(cache_path)
    if pieces:
        return pieces

    hull_vertices = simplify_hull(np.asarray(mesh.vertices), MAX_HULL_VERTEX_COUNT)
    pieces = [hull_vertices] if _is_convex(mesh, hull_vertices) else _run_coacd(mesh, "auto")
    if not pieces:
        # CoACD crashes on some non-manifold meshes that its own check passes. Mode "on" always remeshes first.
        pieces = _run_coacd(mesh, "on")
    if not pieces:
        print(
            f"{name}: CoACD failed, so the object is its convex hull; repair the mesh to keep its cavities",
            file=sys.stderr,
        )
        return [hull_vertices]
    with suppress(OSError), write_atomically(cache_path) as temporary_path:  # The cache is optional.
        np.savez(temporary_path, *pieces)
    return pieces
