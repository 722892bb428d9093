"""Resolves the pick task's `objects` option to object assets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from locograsp.objects.asset import ObjectAsset
from locograsp.objects.dataset import load_object_directory
from locograsp.objects.procedural import generate_objects
from locograsp.robots import Robot

MAX_GENERATED_OBJECTS = 512


def load_objects(options: Mapping[str, Any], generated_count: int, seed: int, robot: Robot) -> list[ObjectAsset]:
    """Return the user's objects, or else `generated_count` generated ones, up to `MAX_GENERATED_OBJECTS`."""
    source = options.get("objects")
    if isinstance(source, list):
        return source
    if source:
        return load_object_directory(Path(source))
    return generate_objects(min(generated_count, MAX_GENERATED_OBJECTS), seed, robot)
