"""Detects the small disconnected fragments that scanners leave around an object."""

import numpy as np
import trimesh
from scipy.spatial import KDTree

from locograsp.utils.mesh_file import convert_triangles_to_mesh

CORE_AREA_FRACTION = 0.95
MAX_RELATIVE_GAP = 0.05  # of the core's longest side
MIN_SOLID_FACE_COUNT = 4
SAMPLE_COUNT = 20_000


def _select_core_components(areas: np.ndarray, face_counts: np.ndarray) -> np.ndarray:
    """Return a mask of the largest connected components, which together have `CORE_AREA_FRACTION` of the area."""
    order = np.argsort(-areas, kind="stable")
    preceding_area = np.cumsum(areas[order]) - areas[order]
    is_core = np.zeros(len(areas), bool)
    is_core[order] = preceding_area < CORE_AREA_FRACTION * areas.sum()
    is_solid = face_counts >= MIN_SOLID_FACE_COUNT
    # Isolated triangles belong to the core only in a mesh that mostly consists of them.
    return is_core & is_solid if areas[is_solid].sum() > areas.sum() / 2 else is_core


def find_outlier_faces(triangles: np.ndarray) -> np.ndarray:
    """Return a mask of the faces in small components that no chain of nearby components links to the core."""
    mesh = convert_triangles_to_mesh(triangles)
    vertex_labels = trimesh.graph.connected_component_labels(mesh.edges, node_count=len(mesh.vertices))
    face_labels = vertex_labels[mesh.faces[:, 0]]
    is_kept = _select_core_components(np.bincount(face_labels, mesh.area_faces), np.bincount(face_labels))
    if is_kept.all() or not is_kept.any():
        return np.zeros(len(triangles), bool)

    samples, sampled_faces = trimesh.sample.sample_surface(mesh, SAMPLE_COUNT, seed=0)
    points = np.concatenate((mesh.vertices, samples))
    labels = np.concatenate((vertex_labels, face_labels[sampled_faces]))
    frontier = points[is_kept[labels]]
    max_gap = MAX_RELATIVE_GAP * np.ptp(frontier, axis=0).max()
    while len(frontier):
        candidates = np.flatnonzero(~is_kept[labels])
        distances, _ = KDTree(frontier).query(points[candidates], distance_upper_bound=max_gap)
        nearby_labels = labels[candidates[np.isfinite(distances)]]
        is_kept[nearby_labels] = True
        frontier = points[np.isin(labels, nearby_labels)]
    return ~is_kept[face_labels]
