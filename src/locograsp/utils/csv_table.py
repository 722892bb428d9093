"""Reads a CSV table in any dialect that an editor or a spreadsheet may have saved."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from locograsp.errors import InputError

DELIMITERS = ",;\t|"
MAX_HEADER_LINE_NUMBER = 1000
Row = dict[str, str]  # the cells by column


@dataclass(frozen=True)
class CsvTable:
    """The content of a CSV file.

    Attributes:
        path: The file's path.
        lines: All of its lines.
        header_line_number: The number, from 1, of the first line that names every required column.
        delimiter: The character between cells.
        header: The normalized name of each column, including those that the user added.
    """

    path: Path
    lines: list[str]
    header_line_number: int
    delimiter: str
    header: list[str]

    def iterate_rows(self) -> Iterator[tuple[int, Row]]:
        """Yield each non-empty row with its line number. A missing cell is an empty string."""
        empty_row = dict.fromkeys(self.header, "")
        records = _split_cells(self.path, self.lines[self.header_line_number :], self.delimiter)
        for line_number, record in enumerate(records, start=self.header_line_number + 1):
            cells = [cell.strip() for cell in record]
            if any(cells[len(self.header) :]):
                raise InputError(
                    f"{self.path}, line {line_number}: more cells than columns; write decimals with a point"
                )
            if any(cells):
                yield line_number, empty_row | dict(zip(self.header, cells, strict=False))


def read_csv_table(path: Path, content: bytes, required_columns: Collection[str]) -> CsvTable:
    """Find the header and the delimiter in `content`, which is that of the file at `path`."""
    try:
        lines = content.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    for line_number, line in enumerate(lines[:MAX_HEADER_LINE_NUMBER], start=1):
        for delimiter in DELIMITERS:
            (cells,) = _split_cells(path, [line], delimiter)
            header = [normalize_label(cell) for cell in cells]
            if set(required_columns) <= set(header):
                return CsvTable(path, lines, line_number, delimiter, header)
    raise InputError(f"{path} has no header with the columns {', '.join(required_columns)}; add one")


def normalize_label(cell: str) -> str:
    """Return the cell in lower case and composed Unicode, with `_` for spaces, hyphens and control characters."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", cell))
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def _split_cells(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table ({error}); save it again") from error
