"""Loads an object directory: either `objects.csv` with an OBJ file of convex pieces per row, or only meshes."""

from pathlib import Path

import numpy as np
from scipy.spatial import QhullError
from tqdm import tqdm

from locograsp.errors import InputError
from locograsp.objects.asset import DEFAULT_CATEGORY, ObjectAsset
from locograsp.objects.csv_index import INDEX_FILE, read_index
from locograsp.objects.mesh import MESH_SUFFIXES, read_mesh
from locograsp.objects.mesh_import import ObjectLabels, import_mesh, make_object_labels, make_posed_asset
from locograsp.objects.pieces_file import read_pieces
from locograsp.utils.csv_table import Row

MAX_OBJECT_COUNT = 5000
DEFAULT_MASS = 0.1  # kg


def load_object_directory(directory: Path) -> list[ObjectAsset]:
    """Return the objects of `directory`. Raise InputError, with the file and line, if one is invalid."""
    index_path = directory / INDEX_FILE
    if not index_path.exists():
        mesh_paths = list_mesh_files(directory)
        if mesh_paths:
            _check_object_count(directory, len(mesh_paths))
            return _load_unlabeled_meshes(mesh_paths)

    rows = dict(read_index(index_path).iterate_rows())
    _check_object_count(index_path, len(rows))
    objects: dict[str, ObjectAsset] = {}
    for line_number, row in rows.items():
        try:
            asset = _load_row(directory, row)
            if asset.name in objects:
                raise InputError(f"{row['file']} is listed twice; remove a row, or copy the file under another name")
        except InputError as error:
            raise InputError(f"{index_path}, line {line_number}: {error}") from error
        objects[asset.name] = asset
    return list(objects.values())


def list_mesh_files(directory: Path) -> list[Path]:
    """Return the sorted paths of the meshes in `directory`, without hidden files."""
    return sorted(path for path in directory.glob("[!.]*") if path.suffix.lower() in MESH_SUFFIXES)


def _check_object_count(source: Path, count: int) -> None:
    if not 1 <= count <= MAX_OBJECT_COUNT:
        raise InputError(f"{source} lists {count} objects; list from 1 to {MAX_OBJECT_COUNT}")


def _load_unlabeled_meshes(paths: list[Path]) -> list[ObjectAsset]:
    """Load each mesh in m, with the default category and mass, in its first stable pose."""
    meshes = [read_mesh(path) for path in paths]  # All files are validated before the slow decomposition.
    progress_bar = tqdm(meshes, "Decomposing meshes into convex pieces", leave=False, disable=None)
    objects = []
    for path, mesh in zip(paths, progress_bar, strict=True):
        labels = ObjectLabels(path.name, DEFAULT_CATEGORY, DEFAULT_MASS)
        objects.append(import_mesh(mesh, path, labels).make_asset())
    return objects


def _load_row(directory: Path, row: Row) -> ObjectAsset:
    name = Path(row["file"]).with_suffix("").as_posix() if row["file"] else ""
    (mass,) = _parse_numbers(row, "mass_kg", example="0.1")
    labels = make_object_labels(name, row["category"], mass)
    quat = _parse_numbers(row, "rest_quat_wxyz", example="1 0 0 0")
    path = directory / row["file"]
    try:
        return make_posed_asset(labels, read_pieces(path), quat)
    except QhullError as error:
        raise InputError(f"{path.name} has a flat piece; every piece needs a volume") from error


def _parse_numbers(row: Row, column: str, example: str) -> list[float]:
    """Return as many finite numbers as `example` has, which must not all be zero. A decimal comma is accepted."""
    try:
        values = [float(word.replace(",", ".")) for word in row[column].split()]
    except ValueError:
        values = []
    if len(values) != len(example.split()) or not np.isfinite(values).all() or not any(values):
        raise InputError(f"{column} is {row[column]!r}; write it like {example}")
    return values
