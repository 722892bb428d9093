"""Generates seeded sets of objects."""

import itertools
from collections.abc import Iterator

import numpy as np
import yaml

from locograsp.errors import InputError
from locograsp.objects.asset import CATEGORIES, ObjectAsset, make_object_asset
from locograsp.objects.graspability import can_span_object
from locograsp.objects.shape_families import SHAPE_GENERATORS
from locograsp.robots import Robot
from locograsp.robots.scaling import REFERENCE_ROBOT, has_reference_dimensions
from locograsp.utils.package_data import DATA

MASS_RANGE = (0.05, 0.25)  # kg
MAX_CANDIDATES_PER_OBJECT = 20  # At least one generated object in this many must fit the gripper.
EXTRA_CANDIDATE_COUNT = 100


def generate_objects(count: int, seed: int, robot: Robot = REFERENCE_ROBOT) -> list[ObjectAsset]:
    """Return `count` objects of each category in turn, without those that the gripper of `robot` cannot span."""
    candidates: Iterator[ObjectAsset]
    candidates = itertools.islice(_generate_candidates(seed), MAX_CANDIDATES_PER_OBJECT * count + EXTRA_CANDIDATE_COUNT)
    if not has_reference_dimensions(robot):  # The size ranges were chosen for the reference robot's gripper.
        candidates = (candidate for candidate in candidates if can_span_object(robot, candidate))
    objects = list(itertools.islice(candidates, count))
    if len(objects) < count:
        raise InputError(
            f"{robot.name}'s gripper spans too few of the generated objects ({len(objects)} of the {count} needed); "
            "check gripper.open and gripper.closed"
        )
    return objects


def _generate_candidates(seed: int) -> Iterator[ObjectAsset]:
    size_ranges = yaml.safe_load((DATA / "shape_families.yaml").read_text())
    rng = np.random.default_rng(seed)
    for index in itertools.count():
        for category in CATEGORIES:
            sizes = {name: rng.uniform(*bounds) for name, bounds in size_ranges[category].items()}
            mass = rng.uniform(*MASS_RANGE)
            pieces = SHAPE_GENERATORS[category](sizes, rng)
            yield make_object_asset(f"{category}_{index}", category, mass, pieces)
