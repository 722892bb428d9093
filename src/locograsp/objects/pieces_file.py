"""The OBJ file of an object directory, in which each OBJ object is one convex piece, in m."""

from pathlib import Path

import numpy as np
import trimesh

from locograsp.errors import InputError
from locograsp.objects.asset import compute_convex_hull
from locograsp.objects.csv_index import read_dataset_file
from locograsp.objects.mesh import check_object_size
from locograsp.utils.mesh_file import convert_triangles_to_mesh, normalize_obj

MAX_PIECE_COUNT = 512


def read_pieces(path: Path) -> list[np.ndarray]:
    """Return the vertices of each piece, `(vertices, 3)`. Raise InputError if the file is missing or invalid."""
    if path.suffix.lower() != ".obj":
        raise InputError(f"{path.name!r} is not an OBJ file; import it with `locograsp objects add`")
    stream = normalize_obj(read_dataset_file(path))  # Given a stream, trimesh opens no other file.
    try:
        scene = trimesh.load_scene(
            stream, "obj", split_objects=True, group_material=False, skip_materials=True, process=False
        )
        pieces = [np.asarray(mesh.vertices, float) for mesh in scene.geometry.values() if len(mesh.faces)]
    except (ValueError, IndexError, AttributeError, TypeError) as error:
        raise InputError(f"{path.name} is truncated or is not an OBJ mesh; export it again") from error
    if not pieces:
        raise InputError(f"{path.name} has no faces; export it again")
    if not all(piece.shape[1] == 3 and np.isfinite(piece).all() for piece in pieces):
        raise InputError(f"{path.name} has a vertex that is not three finite numbers; export it again")
    if len(pieces) > MAX_PIECE_COUNT:
        raise InputError(f"{path.name} has {len(pieces)} pieces; decompose it into at most {MAX_PIECE_COUNT}")
    check_object_size(path.name, np.ptp(np.concatenate(pieces), axis=0).max())
    return pieces


def serialize_pieces(pieces: list[np.ndarray]) -> bytes:
    """Return the content of the OBJ file for `pieces`, each `(vertices, 3)`."""
    meshes = [convert_triangles_to_mesh(compute_convex_hull(piece).triangles) for piece in pieces]
    return trimesh.exchange.obj.export_obj(trimesh.Scene(meshes), include_normals=False, header=None).encode()
