"""Reads the triangles of a mesh file. Materials and textures are never opened."""

import codecs
import io
from pathlib import Path

import collada
import numpy as np
import trimesh
from collada.common import DaeBrokenRefError, DaeUnsupportedError

from locograsp.errors import InputError


def normalize_obj(content: bytes) -> io.StringIO:
    """Return OBJ text as trimesh requires it: no byte order mark, comment, indentation, tab or empty line."""
    lines = content.decode("utf-8-sig", errors="replace").splitlines()
    statements = (" ".join(line.partition("#")[0].split()) for line in lines)
    return io.StringIO("\n".join(filter(None, statements)) + "\n")


def _read_collada(path: Path) -> list[np.ndarray]:
    """Return the triangles of each primitive, scaled by the file's unit. As in ROS, `up_axis` is ignored."""
    document = collada.Collada(str(path), ignore=[DaeBrokenRefError, DaeUnsupportedError])
    meters_per_unit = document.assetInfo.unitmeter or 1.0
    triangles = []
    for geometry in document.scene.objects("geometry"):
        for primitive in geometry.primitives():
            surface = primitive.triangleset() if isinstance(primitive, collada.polylist.BoundPolylist) else primitive
            if isinstance(surface, collada.triangleset.BoundTriangleSet) and len(surface):
                triangles.append(meters_per_unit * surface.vertex[surface.vertex_index])
    return triangles


def _read_scene(path: Path, file_type: str) -> list[np.ndarray]:
    """Return the triangles of each mesh in the scene. Given a stream, trimesh opens no other file."""
    content = path.read_bytes()
    stream = normalize_obj(content) if file_type == "obj" else io.BytesIO(content.removeprefix(codecs.BOM_UTF8))
    scene = trimesh.load_scene(stream, file_type, skip_materials=True, process=False)
    return [mesh.triangles for mesh in scene.dump() if isinstance(mesh, trimesh.Trimesh)]


def read_triangles(path: Path) -> np.ndarray:
    """Return the file's triangles, `(faces, 3, 3)`, with every node's transform applied."""
    file_type = path.suffix.lower().removeprefix(".")
    try:
        parts = _read_collada(path) if file_type == "dae" else _read_scene(path, file_type)
        triangles = np.concatenate([np.empty((0, 3, 3)), *parts])
    except OSError:
        raise
    except Exception as error:  # Each parser raises its own exception types.
        raise InputError(f"{path} is truncated or is not {file_type.upper()}; export it again") from error
    if not len(triangles):
        raise InputError(f"{path} has 0 faces; export it as a surface mesh")
    if not np.isfinite(triangles).all():
        raise InputError(f"{path} has coordinates that are not finite; export it again")
    return triangles


def convert_triangles_to_mesh(triangles: np.ndarray) -> trimesh.Trimesh:
    """Return a mesh of `triangles`, `(faces, 3, 3)`, in which coincident vertices are merged."""
    return trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles))
