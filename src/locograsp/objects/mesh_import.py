"""Converts a mesh to an object: convex pieces in a stable pose, with a category and a mass."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from locograsp.errors import InputError
from locograsp.objects.asset import DEFAULT_CATEGORY, ObjectAsset, make_object_asset
from locograsp.objects.decomposition import decompose_mesh
from locograsp.objects.stable_poses import StablePose, compute_stable_poses
from locograsp.utils.csv_table import normalize_label

MIN_OBJECT_MASS = 0.001  # kg
MAX_OBJECT_MASS = 20.0
FORMULA_PREFIXES = "=+@"  # A spreadsheet evaluates a cell that starts with one of these.


class ObjectLabels(NamedTuple):
    """What a mesh does not say about its object. `mass` is in kg."""

    name: str
    category: str
    mass: float


@dataclass(frozen=True)
class ImportedObject:
    """A decomposed mesh.

    Attributes:
        labels: Its name, category and mass.
        pieces: The vertices of each convex piece in the mesh's frame, `(vertices, 3)`, in m.
        poses: Its stable poses.
        pose_number: The number, from 1, of the pose that it is used in.
    """

    labels: ObjectLabels
    pieces: list[np.ndarray]
    poses: list[StablePose]
    pose_number: int

    @property
    def pose(self) -> StablePose:
        """The pose that the object is used in."""
        return self.poses[self.pose_number - 1]

    def make_asset(self, pose: StablePose | None = None) -> ObjectAsset:
        """Return the object in `pose`, which by default is the selected one."""
        return make_posed_asset(self.labels, self.pieces, (pose or self.pose).quat)


def make_object_labels(name: str, category: str, mass: float) -> ObjectLabels:
    """Validate `mass`, in kg, and normalize `category`. An empty category becomes `other`."""
    if not MIN_OBJECT_MASS <= mass <= MAX_OBJECT_MASS:
        raise InputError(f"the mass is {mass:g}, outside {MIN_OBJECT_MASS}-{MAX_OBJECT_MASS:g}; give it in kilograms")
    category = normalize_label(category).lstrip(FORMULA_PREFIXES)
    return ObjectLabels(name, category or DEFAULT_CATEGORY, mass)


def make_posed_asset(labels: ObjectLabels, pieces: list[np.ndarray], quat: Sequence[float]) -> ObjectAsset:
    """Return the object that rests as `pieces` do once rotated by `quat`, which is w, x, y and z."""
    rotation = Rotation.from_quat(quat, scalar_first=True)
    return make_object_asset(labels.name, labels.category, labels.mass, [rotation.apply(piece) for piece in pieces])


def import_mesh(mesh: trimesh.Trimesh, path: Path, labels: ObjectLabels, pose_number: int = 1) -> ImportedObject:
    """Decompose `mesh`, which was read from `path`, and find its stable poses. It is slow unless it is cached."""
    pieces = decompose_mesh(mesh, path.name)
    poses = compute_stable_poses(pieces, path.suffix)
    if pose_number > len(poses):
        raise InputError(
            f"--rest is {pose_number}, and {labels.name} has {len(poses)} resting poses; give 1 to {len(poses)}"
        )
    return ImportedObject(labels, pieces, poses, pose_number)
