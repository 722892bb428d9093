"""The pick task's scene: a table, and one free body whose shape each world takes from a library of objects."""

from collections.abc import Sequence

import mujoco
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from locograsp.objects.asset import ObjectAsset
from locograsp.robots import Robot
from locograsp.robots.robot import TRUNK
from locograsp.robots.spec_builders import BOX, CollisionGroup
from locograsp.sim.scene import (
    PAD_SOLIMP,
    PAD_SOLREF,
    PAD_TORSIONAL_FRICTION,
    add_contact_count_sensor,
    add_jaw_contact_sensors,
    add_static_geom,
    build_grasping_scene,
)
from locograsp.sim.simulator import Simulator

TABLE_BODY = "table"  # Its geom has the same name.
OBJECT_BODY = "object"  # Its free joint has the same name.
TABLE_HALF_SIZE = (0.3, 0.5, 0.5)  # m. The table is centered on the origin, and sunk into the floor to set its height.
_TABLE_RGBA = (0.72, 0.56, 0.38, 1)

# `ObjectLibrary` overwrites these placeholders. The frames are not aligned with the body's, because the compiler would
# otherwise apply optimizations that do not hold for other shapes.
_PLACEHOLDER_QUAT = (0.9, 0.1, 0.2, 0.3)
_PLACEHOLDER_CENTER_OF_MASS_M = (0, 0, 1e-3)
_PLACEHOLDER_SLOT_OFFSET_M = 0.1
_PLACEHOLDER_MASS_KG = 0.1
_PLACEHOLDER_INERTIA = (1e-4, 1e-4, 1e-4)  # kg m²
_UNUSED_SLOT_HALF_SIZE_M = 1e-6


def _get_mesh_name(object_index: int, piece_index: int) -> str:
    return f"{object_index}/{piece_index}"


def _add_object_body(spec: mujoco.MjSpec, object_assets: Sequence[ObjectAsset]) -> None:
    """Add the meshes of all objects, and a free body with a geom slot for each piece of the most complex one."""
    for object_index, asset in enumerate(object_assets):
        for piece_index, vertices in enumerate(asset.pieces):
            spec.add_mesh(name=_get_mesh_name(object_index, piece_index), uservert=vertices.ravel())
    body = spec.worldbody.add_body(
        name=OBJECT_BODY,
        explicitinertial=True,
        mass=_PLACEHOLDER_MASS_KG,
        inertia=_PLACEHOLDER_INERTIA,
        ipos=_PLACEHOLDER_CENTER_OF_MASS_M,
        iquat=_PLACEHOLDER_QUAT,
    )
    body.add_freejoint(name=OBJECT_BODY)
    slot_count = max(len(asset.pieces) for asset in object_assets)
    for slot_index in range(slot_count):
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=_get_mesh_name(0, 0),
            # The slots lie in a row, so that the bounding volume hierarchy pairs adjacent pieces.
            pos=(_PLACEHOLDER_SLOT_OFFSET_M + slot_index, 0, 0),
            quat=_PLACEHOLDER_QUAT,
            contype=CollisionGroup.WORLD,
            conaffinity=CollisionGroup.WORLD,
            friction=(1, PAD_TORSIONAL_FRICTION, 0),
            solimp=PAD_SOLIMP,
            solref=PAD_SOLREF,
        )


def build_pick_scene(robot: Robot, object_assets: Sequence[ObjectAsset]) -> mujoco.MjSpec:
    """Return `robot`, a mocap table, and a free body that `ObjectLibrary` can turn into any of `object_assets`.

    The scene has the jaws' contact sensors, and the contact count `robot_on_table`.
    """
    spec = build_grasping_scene(robot)
    table = spec.worldbody.add_body(name=TABLE_BODY, mocap=True)
    add_static_geom(table, name=TABLE_BODY, type=BOX, size=TABLE_HALF_SIZE, rgba=_TABLE_RGBA)
    _add_object_body(spec, object_assets)
    add_jaw_contact_sensors(spec, robot, OBJECT_BODY)
    add_contact_count_sensor(spec, "robot_on_table", TRUNK, TABLE_BODY, subtree=True)
    return spec


def _compute_geom_fields(
    model: mujoco.MjModel, object_assets: Sequence[ObjectAsset], slot_count: int
) -> dict[str, np.ndarray]:
    """Return the model fields of the geom slots for every object, each `(objects, slots, ...)`."""
    piece_counts = np.array([len(asset.pieces) for asset in object_assets])
    slot_indices = np.arange(slot_count)
    is_used = slot_indices < piece_counts[:, None]
    first_mesh_ids = model.mesh(_get_mesh_name(0, 0)).id + piece_counts.cumsum() - piece_counts
    mesh_ids = first_mesh_ids[:, None] + np.where(is_used, slot_indices, 0)

    mesh_lower_bounds = np.minimum.reduceat(model.mesh_vert, model.mesh_vertadr)
    mesh_upper_bounds = np.maximum.reduceat(model.mesh_vert, model.mesh_vertadr)
    lower = np.where(is_used[..., None], mesh_lower_bounds[mesh_ids], -_UNUSED_SLOT_HALF_SIZE_M)
    upper = np.where(is_used[..., None], mesh_upper_bounds[mesh_ids], _UNUSED_SLOT_HALF_SIZE_M)
    collision_bitmasks = np.where(is_used, int(CollisionGroup.WORLD), 0)
    return {
        "geom_dataid": mesh_ids,
        "geom_pos": np.where(is_used[..., None], model.mesh_pos[mesh_ids], 0),
        "geom_quat": model.mesh_quat[mesh_ids],
        "geom_size": np.maximum(-lower, upper),
        "geom_aabb": np.concatenate((lower + upper, upper - lower), -1) / 2,
        "geom_contype": collision_bitmasks,
        "geom_conaffinity": collision_bitmasks,
    }


def _compute_body_fields(object_assets: Sequence[ObjectAsset]) -> dict[str, np.ndarray]:
    """Return the inertial model fields of the body for every object, each `(objects, ...)`."""
    principal_moments, principal_axes = np.linalg.eigh(np.stack([asset.inertia for asset in object_assets]))
    principal_axes[..., 2] *= np.linalg.det(principal_axes)[:, None]  # This makes each frame right-handed.
    return {
        "body_mass": np.array([asset.mass for asset in object_assets]),
        "body_inertia": principal_moments,
        "body_ipos": np.zeros((len(object_assets), 3)),
        "body_iquat": Rotation.from_matrix(principal_axes).as_quat(scalar_first=True),
    }


class ObjectLibrary:
    """Writes an object's convex pieces into a world's geom slots, and disables the unused slots.

    Attributes:
        body: The model's view of the object's body.
        geom_slots: The range of geom ids that belongs to that body.
    """

    def __init__(self, sim: Simulator, object_assets: Sequence[ObjectAsset]) -> None:
        """Precompute the model fields of `object_assets`, which must be those given to `build_pick_scene`."""
        self._sim = sim
        self.body = sim.model.body(OBJECT_BODY)
        first_geom_id = int(self.body.geomadr[0])
        slot_count = int(self.body.geomnum[0])
        self.geom_slots = slice(first_geom_id, first_geom_id + slot_count)

        # Each pair is a view of a model field with one row per world, and its values with one row per object.
        self._fields: list[tuple[Tensor, Tensor]] = []
        geom_fields = _compute_geom_fields(sim.model, object_assets, slot_count)
        for name, values in geom_fields.items():
            self._register_field(name, self.geom_slots, values)
        for name, values in _compute_body_fields(object_assets).items():
            self._register_field(name, self.body.id, values)
        bounding_radii = np.linalg.norm(geom_fields["geom_size"], axis=-1)
        self._bounding_radii = torch.as_tensor(bounding_radii).to(sim.get_model_field("geom_rbound"))

    def assign_objects(self, world_ids: Tensor, object_indices: Tensor, masses: Tensor) -> None:
        """Give each of `world_ids` one of `object_indices`, scaled to one of `masses` (kg).

        This updates the simulator's constants, so call it after all other changes to these worlds' model fields.
        """
        for field, values in self._fields:
            field[world_ids] = values[object_indices]
        body_mass = self._sim.get_model_field("body_mass")[:, self.body.id]
        body_inertia = self._sim.get_model_field("body_inertia")[:, self.body.id]
        # Dividing in float32 makes the scale exactly 1 for an object's own mass.
        mass_scale = (masses / body_mass[world_ids].float()).to(body_mass)
        body_mass[world_ids] *= mass_scale
        body_inertia[world_ids] *= mass_scale.unsqueeze(-1)
        self._sim.update_constants(world_ids)
        # That update restores the bounding sphere that each mesh geom was compiled with, outside which no contact is
        # detected.
        self._sim.get_model_field("geom_rbound")[world_ids, self.geom_slots] = self._bounding_radii[object_indices]

    def _register_field(self, name: str, columns: slice | int, values: np.ndarray) -> None:
        field = self._sim.get_model_field(name)[:, columns]
        self._fields.append((field, torch.as_tensor(values).to(field)))
