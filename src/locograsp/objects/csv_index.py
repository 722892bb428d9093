"""Reads and extends `objects.csv`."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from locograsp.errors import InputError
from locograsp.utils.csv_table import CsvTable, Row, read_csv_table

INDEX_FILE = "objects.csv"
COLUMNS = ("file", "category", "mass_kg", "rest_quat_wxyz")
MAX_FILE_BYTES = 20_000_000


def create_empty_index(path: Path) -> CsvTable:
    """Return an index that has only its header. Nothing is written to `path`."""
    return CsvTable(path, lines=[",".join(COLUMNS)], header_line_number=1, delimiter=",", header=list(COLUMNS))


def read_index(path: Path) -> CsvTable:
    """Read the index at `path`."""
    return read_csv_table(path, read_dataset_file(path), COLUMNS)


def format_index(index: CsvTable, new_rows: Iterable[Row]) -> str:
    """Return the text of `index` with `new_rows` appended, in its own dialect and column order."""
    new_text = io.StringIO()
    writer = csv.DictWriter(new_text, index.header, delimiter=index.delimiter, lineterminator="\n")
    writer.writerows(new_rows)
    return "\n".join([*index.lines, new_text.getvalue()])


def read_dataset_file(path: Path) -> bytes:
    """Return the content of a file in an object directory, after checking its existence and size."""
    if not path.is_file():
        raise InputError(
            f"{path} is missing; an object directory holds meshes, or {INDEX_FILE} and every file that it lists"
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB; import a full scan with `objects add`")
    return path.read_bytes()
