"""Checks and writes the output paths of commands. Each check runs before the work, so that none is lost."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from locograsp.errors import InputError
from locograsp_deploy.common.files import write_atomically


def check_output_file(path: Path | None) -> None:
    """Create the directory of `path`, if one is given, and refuse a `path` that is a directory itself."""
    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{path} is a directory; name a file")
    path.parent.mkdir(parents=True, exist_ok=True)


def check_image_path(path: Path) -> None:
    """Refuse a `path` that is not that of a PNG file."""
    if path.suffix.lower() != ".png":
        raise InputError(f"cannot write an image to {path}; end its name with .png")
    check_output_file(path)


def check_new_directory(path: Path) -> None:
    """Refuse a `path` that holds anything."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not an empty directory; choose another --out, or remove it")


def write_json(path: Path | None, metrics: Mapping[str, Any]) -> None:
    """Write `metrics` to `path`, if one is given."""
    if path is not None:
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(json.dumps(metrics, indent=2) + "\n")
