"""The rows of the tables that define a built-in arm, and the functions that add them to a spec."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import mujoco

from locograsp.robots.spec_builders import (
    CAPSULE,
    WORLD_AND_TRUNK,
    Inertial,
    Vector,
    add_collision_geom,
    add_hinge,
    add_link,
)


class ArmJointRow(NamedTuple):
    """A revolute joint, and the link that it moves.

    Attributes:
        link: The link's name.
        joint: The joint's name.
        pos: The link's position in its parent's frame, in m.
        axis: The joint's axis in the link's frame.
        limits_deg: The lower and upper limits, in degrees.
        max_torque: The torque limit, in N m.
        damping: The passive damping, in N m s/rad.
    """

    link: str
    joint: str
    pos: Vector
    axis: Vector
    limits_deg: Vector
    max_torque: float
    damping: float = 0


class CapsuleRow(NamedTuple):
    """A collision capsule. `radius` and the two end points `fromto` are in m, in the frame of `link`."""

    link: str
    radius: float
    fromto: Vector
    color: Vector


def add_joint_chain(
    base: mujoco.MjsBody, rows: Iterable[ArmJointRow], inertials: Mapping[str, Inertial], armature: float
) -> None:
    """Add each row's link as a child of the previous one, starting at `base`. `armature` is in kg m²."""
    link = base
    for row in rows:
        link = add_link(link, row.link, row.pos, inertials[row.link])
        limits = [math.radians(limit) for limit in row.limits_deg]
        add_hinge(link, row.joint, row.axis, limits, row.max_torque, armature, row.damping)


def add_capsules(spec: mujoco.MjSpec, rows: Iterable[CapsuleRow]) -> None:
    """Add capsules that collide with the world and with the trunk."""
    for row in rows:
        link = spec.body(row.link)
        add_collision_geom(link, CAPSULE, (row.radius,), row.color, fromto=row.fromto, conaffinity=WORLD_AND_TRUNK)
