"""Reads YAML files that users write, and validates them against a typed schema."""

from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import override

import msgspec
import yaml
from msgspec import Struct

from locograsp_deploy.errors import InputError

MAX_FILE_BYTES = 65_536
MAX_ERROR_LENGTH = 200  # characters of the YAML parser's message that an error repeats


class Section(Struct, forbid_unknown_fields=True, frozen=True):
    """The base class of a mapping in a YAML file. A key that it does not declare is an error."""


class _StringLoader(yaml.BaseLoader):
    """Loads every scalar as a string, so that a serial number keeps its leading zeros. Keys become lower case."""

    @override
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
        pairs = [(str(key).lower(), value) for key, value in self.construct_pairs(node, deep)]
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise yaml.YAMLError(f"{key!r} is given twice")
        return dict(pairs)


def convert_to_schema[Schema](
    values: object, schema: type[Schema], source: str, documentation_path: str, base_directory: Path = Path()
) -> Schema:
    """Validate `values`, and return them as an instance of `schema`.

    Args:
        values: Nested dictionaries, lists and strings.
        schema: The `msgspec.Struct` that they must match.
        source: The origin of `values`, with which an error begins.
        documentation_path: The page that lists the keys, to which an error refers.
        base_directory: The directory to which paths in `values` are relative.
    """

    def convert_custom_type(field_type: type, value: object) -> object:
        if not isinstance(value, str):
            raise TypeError("expected one value")
        if field_type is Path:
            return base_directory / Path(value).expanduser()
        return field_type(value)

    try:
        return msgspec.convert(values, schema, strict=False, dec_hook=convert_custom_type)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "`").replace("Object ", "")
        raise InputError(f"{source}: {cause}; {documentation_path} lists the keys") from error


def read_yaml[Schema](path: Path, schema: type[Schema], documentation_path: str) -> Schema:
    """Read the file at `path` as an instance of `schema`. Paths in the file are relative to its directory."""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is not a file of at most {MAX_FILE_BYTES} bytes; give the YAML file's path")
    try:
        values = yaml.load(path.read_bytes(), _StringLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is not valid YAML: {cause[:MAX_ERROR_LENGTH]}; correct that") from error
    return convert_to_schema(values, schema, str(path), documentation_path, path.parent.resolve())
