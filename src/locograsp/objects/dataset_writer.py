"""Adds objects to an object directory, so that neither a failure nor a concurrent command loses any."""

import json
import re
import tempfile
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from locograsp.errors import InputError
from locograsp.objects.csv_index import INDEX_FILE, create_empty_index, format_index, read_index
from locograsp.objects.dataset import MAX_OBJECT_COUNT, list_mesh_files
from locograsp.objects.mesh_import import ImportedObject
from locograsp.objects.pieces_file import serialize_pieces
from locograsp.utils.csv_table import CsvTable, Row

OBJECT_FILE_SUFFIXES = (".obj", ".png", ".json")
LOCK_FILE = ".lock"  # It serializes commands that add to one directory.
MAX_NAME_LENGTH = 60
PROBABILITY_DECIMALS = 3


@dataclass(frozen=True)
class DatasetEntry:
    """All that an object directory stores for one object.

    Attributes:
        imported: The object.
        preview_png: An image of its stable poses.
        shape_features: The shape encoder's output for it.
        encoder_fingerprint: The fingerprint of that encoder.
    """

    imported: ImportedObject
    preview_png: bytes
    shape_features: list[float]
    encoder_fingerprint: str


def make_object_name(mesh_path: Path) -> str:
    """Return the file's stem without accents or symbols, which an encoding could corrupt or a spreadsheet evaluate."""
    decomposed_stem = unicodedata.normalize("NFKD", mesh_path.stem)
    unaccented_stem = "".join(character for character in decomposed_stem if not unicodedata.combining(character))
    return re.sub(r"\W+", "_", unaccented_stem).strip("_")[:MAX_NAME_LENGTH] or "object"


def check_can_add_objects(directory: Path, names: Sequence[str]) -> None:
    """Refuse `names` that collide with each other or with the directory's files, or that exceed its capacity."""
    listed_files = [row["file"].lower() for _, row in _open_index(directory).iterate_rows()]
    used_files = {path.name.lower() for path in directory.glob("*")}
    used_files.update(listed_files)
    for name in names:
        new_files = {name.lower() + suffix for suffix in OBJECT_FILE_SUFFIXES}
        if new_files & used_files:
            raise InputError(
                f"{name} is in {directory} already, or is given twice; rename the file, or remove its row and files"
            )
        used_files |= new_files
    if len(listed_files) + len(names) > MAX_OBJECT_COUNT:
        raise InputError(f"{directory} would hold over {MAX_OBJECT_COUNT} objects; choose another directory for --to")


def add_dataset_entries(directory: Path, entries: Sequence[DatasetEntry]) -> None:
    """Write `entries` to `directory`, which is created if needed, while holding its lock."""
    contents: dict[str, bytes] = {}
    for entry in entries:
        contents |= _serialize_entry(entry)
    rows = [_make_row(entry.imported) for entry in entries]

    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / LOCK_FILE), tempfile.TemporaryDirectory(prefix=".partial-", dir=directory) as staging:
        check_can_add_objects(directory, [entry.imported.labels.name for entry in entries])
        # The index is moved last, so that it never lists a file that is not there.
        contents[INDEX_FILE] = format_index(_open_index(directory), rows).encode()
        for file_name, content in contents.items():
            Path(staging, file_name).write_bytes(content)
        for file_name in contents:
            Path(staging, file_name).replace(directory / file_name)


def _open_index(directory: Path) -> CsvTable:
    """Return the directory's index, or an empty one if the directory is new or holds no meshes."""
    index_path = directory / INDEX_FILE
    if index_path.exists():
        return read_index(index_path)
    if directory.is_file():
        raise InputError(f"{directory} is a file; give a directory for --to")
    if list_mesh_files(directory):
        raise InputError(f"{directory} holds meshes that no {INDEX_FILE} lists; choose another directory for --to")
    return create_empty_index(index_path)


def _serialize_entry(entry: DatasetEntry) -> dict[str, bytes]:
    """Return the content of each of the entry's files, by file name."""
    imported = entry.imported
    poses = [
        {"quat_wxyz": pose.quat, "share": round(pose.probability, PROBABILITY_DECIMALS)} for pose in imported.poses
    ]
    metadata = {
        "resting_poses": poses,
        "shape_features": entry.shape_features,
        "shape_encoder": entry.encoder_fingerprint,
    }
    name = imported.labels.name
    return {
        f"{name}.obj": serialize_pieces(imported.pieces),
        f"{name}.png": entry.preview_png,
        f"{name}.json": json.dumps(metadata).encode(),
    }


def _make_row(imported: ImportedObject) -> Row:
    labels = imported.labels
    return {
        "file": f"{labels.name}.obj",
        "category": labels.category,
        "mass_kg": f"{labels.mass:g}",
        "rest_quat_wxyz": " ".join(map(str, imported.pose.quat)),
    }
