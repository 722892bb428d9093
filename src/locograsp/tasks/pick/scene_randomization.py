"""Scene randomization beyond the protocol: heavy objects, distractors, legged tables, rough floors, distant starts."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import mujoco
import torch
from torch import Tensor

from locograsp.robots.scaling import RobotScaleFactors, scale_range
from locograsp.robots.spec_builders import BOX, CYLINDER, CollisionGroup
from locograsp.sim.scene import add_rough_terrain, add_static_geom
from locograsp.tasks.articulation import ROOT_QPOS_SIZE, Articulation
from locograsp.tasks.pick.scene import TABLE_BODY, TABLE_HALF_SIZE
from locograsp.tasks.sampling import Range
from locograsp.utils.devices import assign_rows, make_constant
from locograsp.utils.rotations import convert_yaw_to_quat

# The geom type and size (m) of each distractor, by the name of its body and joint.
DISTRACTOR_GEOMS = {"carton": (BOX, (0.03, 0.045, 0.06)), "can": (CYLINDER, (0.033, 0.06, 0))}
DISTRACTOR_RADIUS = 0.054  # m, of the circle around the larger footprint
DISTRACTOR_HALF_HEIGHT = 0.06  # m
DISTRACTOR_MASS = 0.2  # kg
DISTRACTOR_BEARING_NOISE = 0.7  # rad, half-width
DISTRACTOR_EDGE_MARGIN = 0.03  # m from its center to the table's edge
ABSENT_DISTRACTOR_HEIGHT = 5000.0  # m. It falls from there throughout the episode, and so creates no contacts.

TABLE_TOP_THICKNESS = 0.03  # m
TABLE_LEG_HALF_WIDTH = 0.02  # m
TABLE_LEG_HALF_HEIGHT = TABLE_HALF_SIZE[2] - TABLE_TOP_THICKNESS / 2  # m
TERRAIN_HALF_WIDTH = 4.5  # m


@dataclass
class SceneRandomizationConfig:
    """The variations of the scene. Each is sampled independently, and the evaluation protocol has none of them.

    Args:
        heavy_share: The fraction of episodes in which the object's mass is sampled from `mass`.
        mass: The range of a heavy object's mass, in kg.
        crowded_share: The fraction of episodes with two movable distractors, a carton and a can, beside the object.
        gap: The range of the distance between the bounding circles of the object and of a distractor, in m.
        legged_share: The fraction of episodes in which the table is a thin top on four legs, instead of a solid box.
        rough_share: The fraction of episodes on rough terrain.
        bump_height: The largest deviation of the rough terrain above and below the floor, in m.
        wide_share: The fraction of episodes whose initial pose is sampled from `distance` and `heading`.
        distance: The range of the initial distance from the trunk to the table's near edge in those episodes, in m.
        heading: The half-width of the trunk's initial yaw in those episodes, in rad.
    """

    heavy_share: float = 0.0
    mass: Range = (0.2, 1.0)
    crowded_share: float = 0.0
    gap: Range = (0.02, 0.1)
    legged_share: float = 0.0
    rough_share: float = 0.0
    bump_height: float = 0.04
    wide_share: float = 0.0
    distance: Range = (0.5, 2.5)
    heading: float = math.radians(30)

    def compute_scaled_fields(self, scale: RobotScaleFactors) -> dict[str, Any]:
        """Return the fields that depend on the robot's size; see `scale_config_to_robot`."""
        return {
            "mass": scale_range(self.mass, scale.mass * scale.gripper_span),
            "bump_height": self.bump_height * scale.leg_length,
        }


def add_randomized_scene_elements(spec: mujoco.MjSpec, config: SceneRandomizationConfig, seed: int) -> None:
    """Add the terrain, distractors and table legs that `config` can ask for. `seed` determines the terrain."""
    if config.rough_share:
        add_rough_terrain(spec, config.bump_height, seed, TERRAIN_HALF_WIDTH, sunken_half_size=TABLE_HALF_SIZE[:2])
    if config.crowded_share:
        _add_distractors(spec)
    if config.legged_share:
        _add_table_legs(spec)


def _add_distractors(spec: mujoco.MjSpec) -> None:
    for name, (geom_type, size) in DISTRACTOR_GEOMS.items():
        body = spec.worldbody.add_body(name=name)
        body.add_freejoint(name=name)
        body.add_geom(
            type=geom_type,
            size=size,
            mass=DISTRACTOR_MASS,
            contype=CollisionGroup.WORLD,
            conaffinity=CollisionGroup.WORLD,
        )


def _add_table_legs(spec: mujoco.MjSpec) -> None:
    """Add four legs, which a solid table encloses."""
    leg_x = TABLE_HALF_SIZE[0] - 2 * TABLE_LEG_HALF_WIDTH
    leg_y = TABLE_HALF_SIZE[1] - 2 * TABLE_LEG_HALF_WIDTH
    size = (TABLE_LEG_HALF_WIDTH, TABLE_LEG_HALF_WIDTH, TABLE_LEG_HALF_HEIGHT)
    for x, y in product((leg_x, -leg_x), (leg_y, -leg_y)):
        add_static_geom(spec.body(TABLE_BODY), type=BOX, size=size, pos=(x, y, 0))


class SceneRandomizer:
    """Samples the variations in a scene from `add_randomized_scene_elements`.

    A variation whose share is 0 consumes no random numbers, so it does not change the protocol's episodes.
    """

    def __init__(self, articulation: Articulation, config: SceneRandomizationConfig) -> None:
        """Randomize the scene that `articulation` is in, with its sampler."""
        self.config = config
        self._articulation = articulation
        self._sim = articulation.sim
        self._sampler = articulation.sampler

    def sample_object_masses(self, nominal_masses: Tensor) -> Tensor:
        """Return `nominal_masses`, `(worlds,)`, in kg, with those of the heavy episodes replaced."""
        if not self.config.heavy_share:
            return nominal_masses
        heavy_masses = self._sampler.sample_uniform(self.config.mass, len(nominal_masses))
        is_heavy = self._sampler.sample_bernoulli(self.config.heavy_share, len(nominal_masses))
        return torch.where(is_heavy, heavy_masses, nominal_masses)

    def randomize_table(self, ids: Tensor) -> None:
        """Make each table of the worlds `ids` solid or legged. Call `sim.update_constants` afterwards."""
        if not self.config.legged_share:
            return
        is_legged = self._sampler.sample_bernoulli(self.config.legged_share, len(ids))
        # The box becomes thinner and its center rises by the same distance, so its top face does not move.
        center_height = torch.where(is_legged, TABLE_LEG_HALF_HEIGHT, 0.0)
        geom_id = self._sim.model.geom(TABLE_BODY).id
        assign_rows(self._sim.get_model_field("geom_size")[:, geom_id, 2], ids, TABLE_HALF_SIZE[2] - center_height)
        assign_rows(self._sim.get_model_field("geom_pos")[:, geom_id, 2], ids, center_height)

    def randomize_ground(self, ids: Tensor) -> Tensor | float:
        """Make the ground of the worlds `ids` flat or rough. Call `sim.update_constants` afterwards.

        Returns:
            The height above the floor at which each robot must start, in m.
        """
        if not self.config.rough_share:
            return 0.0
        is_rough = self._sampler.sample_bernoulli(self.config.rough_share, len(ids))
        self._articulation.select_ground(ids, is_rough)
        return torch.where(is_rough, self.config.bump_height, 0.0)

    def sample_extended_start_pose(self, xy_w: Tensor, yaw: Tensor) -> tuple[Tensor, Tensor]:
        """Return the protocol's initial `xy_w` (m) and `yaw` (rad), with x and yaw resampled in the wide episodes."""
        if not self.config.wide_share:
            return xy_w, yaw
        count = len(yaw)
        is_wide = self._sampler.sample_bernoulli(self.config.wide_share, count)
        wide_x = -TABLE_HALF_SIZE[0] - self._sampler.sample_uniform(self.config.distance, count)
        wide_yaw = self._sampler.sample_symmetric(self.config.heading, count)
        x = torch.where(is_wide, wide_x, xy_w[:, 0])
        return torch.stack((x, xy_w[:, 1]), -1), torch.where(is_wide, wide_yaw, yaw)

    def spawn_distractors(self, ids: Tensor, object_xy_w: Tensor, object_radius: Tensor, table_height: Tensor) -> None:
        """Put the distractors on roughly opposite sides of the object, except those that would be off the table.

        Args:
            ids: The worlds to change.
            object_xy_w: The object's horizontal position, `(len(ids), 2)`, in m.
            object_radius: The radius of the circle around the object's footprint, `(len(ids),)`, in m.
            table_height: The height of the table's top, `(len(ids),)`, in m.
        """
        if not self.config.crowded_share:
            return
        sampler = self._sampler
        count = len(ids)
        is_crowded = sampler.sample_bernoulli(self.config.crowded_share, count)
        first_bearing = sampler.sample_symmetric(math.pi, count)
        for index, name in enumerate(DISTRACTOR_GEOMS):
            bearing = first_bearing + index * math.pi + sampler.sample_symmetric(DISTRACTOR_BEARING_NOISE, count)
            distance = object_radius + DISTRACTOR_RADIUS + sampler.sample_uniform(self.config.gap, count)
            xy_w = object_xy_w + distance.unsqueeze(-1) * torch.stack((bearing.cos(), bearing.sin()), -1)
            is_on_table = (xy_w.abs() + DISTRACTOR_EDGE_MARGIN < make_constant(TABLE_HALF_SIZE[:2], xy_w)).all(-1)
            absent_z_w = ABSENT_DISTRACTOR_HEIGHT + index  # Absent distractors fall 1 m apart.
            z_w = torch.where(is_crowded & is_on_table, table_height + DISTRACTOR_HALF_HEIGHT, absent_z_w)
            quat_w = convert_yaw_to_quat(sampler.sample_symmetric(math.pi, count))
            qpos_address = int(self._sim.model.joint(name).qposadr[0])
            pose_w = self._articulation.qpos.narrow(1, qpos_address, ROOT_QPOS_SIZE)
            assign_rows(pose_w, ids, torch.cat((xy_w, z_w.unsqueeze(-1), quat_w), -1))
