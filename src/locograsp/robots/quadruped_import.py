"""Builds and validates the description of the quadruped in a robot file."""

import math
from itertools import batched

import numpy as np
from msgspec import structs

from locograsp.errors import InputError
from locograsp.robots.actuator_settings import configure_actuators, get_joints
from locograsp.robots.collision_geometry import convert_to_floats
from locograsp.robots.description import ComponentDescription, GeomDescription, LinkDescription
from locograsp.robots.file_schema import QuadrupedSection
from locograsp.robots.kinematic_tree import KinematicTree
from locograsp.robots.link_merging import merge_links
from locograsp.robots.robot import FOOT_GEOMS, LEG_JOINT_AXES, LEG_SIGNS, TRUNK
from locograsp.robots.spec_builders import BOX, SPHERE

LEG_CHAIN_LENGTH = len(LEG_JOINT_AXES)
AXIS_TOLERANCE = 1e-3
ALIGNMENT_TOLERANCE = 0.003  # m
MIN_TRUNK_MASS_FRACTION = 0.1  # of the quadruped; Unitree's trunks have about half
HEIGHT_DECIMALS = 4
EXAMPLE_LEG_POSE = [0, 0.8, -1.6]  # rad


def import_quadruped(section: QuadrupedSection, tree: KinematicTree) -> tuple[ComponentDescription, float]:
    """Return the quadruped's description, and the trunk's height in the default pose, in m."""
    links = merge_links(tree, TRUNK, _find_leg_joints(tree))
    trunk = links[0]
    trunk_name = tree.model.body(tree.base_id).name or TRUNK
    _check_trunk_mass(section, links, trunk_name)
    legs = [list(leg) for leg in batched(links[1:], LEG_CHAIN_LENGTH, strict=True)]
    feet = [_name_foot_geom(leg, name) for leg, name in zip(legs, FOOT_GEOMS, strict=True)]

    for box in section.trunk_boxes:
        trunk.geoms.append(GeomDescription(int(BOX), convert_to_floats(np.abs(box.size) / 2), box.pos))
    if not trunk.geoms:
        raise InputError(f"{section.model} gives the trunk no collision shape; add legs.trunk_boxes")

    servos = []
    for leg in legs:
        servos += configure_actuators(get_joints(leg), section.rest, section, "legs")
    standing_height = _compute_standing_height(section, legs[0], feet[0], trunk_name)
    return ComponentDescription(section.name, links, tuple(servos), section.delay), standing_height


def _find_leg_joints(tree: KinematicTree) -> list[str]:
    """Return the names of the 12 leg joints, in the order of `LEG_SIGNS`."""
    chains = [tree.get_joint_chain(body_id) for body_id in range(tree.model.nbody)]
    chains_by_signs = {}
    for chain in chains:
        if len(chain) == LEG_CHAIN_LENGTH:
            hip_pos_b = tree.get_joint_pos_b(chain[0])
            chains_by_signs[tuple(np.sign(hip_pos_b[:2]))] = chain
    has_longer_chain = any(len(chain) > LEG_CHAIN_LENGTH for chain in chains)
    if has_longer_chain or set(chains_by_signs) != set(LEG_SIGNS.values()):
        raise InputError(
            f"{tree.source.path} does not have four legs of three joints, facing along x; give a quadruped's model"
        )
    return [joint for signs in LEG_SIGNS.values() for joint in chains_by_signs[signs]]


def _check_trunk_mass(section: QuadrupedSection, links: list[LinkDescription], trunk_name: str) -> None:
    trunk_mass = links[0].inertial.mass
    total_mass = sum(link.inertial.mass for link in links)
    if trunk_mass < MIN_TRUNK_MASS_FRACTION * total_mass:
        raise InputError(
            f"{section.model}: the trunk link {trunk_name} has {trunk_mass:.2f} kg of the model's {total_mass:.2f} kg; "
            "give it an inertial with the trunk's mass"
        )


def _name_foot_geom(leg: list[LinkDescription], name: str) -> GeomDescription:
    """Give `name` to the lowest sphere of the calf, validate the leg's geometry, and return that sphere."""
    calf = leg[-1]
    spheres = [geom for geom in calf.geoms if geom.geom_type == SPHERE]
    if not spheres:
        raise InputError(f"{calf.name} has no sphere for a foot; add one to its collision shapes")
    foot = min(spheres, key=lambda sphere: sphere.pos[2])
    _check_leg_geometry(leg, foot)
    calf.geoms[calf.geoms.index(foot)] = structs.replace(foot, name=name)
    return foot


def _check_leg_geometry(leg: list[LinkDescription], foot: GeomDescription) -> None:
    """Refuse a leg for which the analytic leg kinematics do not hold."""
    for joint, expected_axis in zip(get_joints(leg), LEG_JOINT_AXES, strict=True):
        if joint.is_prismatic:
            raise InputError(f"the leg joint {joint.name} is prismatic; only revolute ones are supported")
        if not np.allclose(joint.axis, expected_axis, atol=AXIS_TOLERANCE):
            raise InputError(
                f"the leg joint {joint.name} has the axis {np.round(joint.axis, 3).tolist()}; "
                "as on Unitree's robots, a hip must rotate about x, and a thigh and a calf about y"
            )
    _, thigh, calf = leg
    offsets = (thigh.pos[0], thigh.pos[2], calf.pos[0], calf.pos[1], foot.pos[0], foot.pos[1])
    is_aligned = np.abs(offsets).max() <= ALIGNMENT_TOLERANCE
    points_down = calf.pos[2] < 0 and foot.pos[2] < 0
    if not (is_aligned and points_down):
        raise InputError(
            f"the leg of {calf.name} is not vertical within {ALIGNMENT_TOLERANCE} m at zero joint positions; "
            "as on Unitree's robots, it must point straight down from a thigh joint beside the hip"
        )


def _compute_standing_height(
    section: QuadrupedSection, leg: list[LinkDescription], foot: GeomDescription, trunk_name: str
) -> float:
    """Return the trunk's height, in m, at which the foot touches the ground in the default pose."""
    hip, _, calf = leg
    hip_angle, thigh_angle, calf_angle = section.rest
    if hip_angle != 0 or calf_angle >= 0:
        raise InputError(
            f"legs.rest is {section.rest}; give a hip of 0 and a negative calf, such as {EXAMPLE_LEG_POSE}"
        )
    foot_radius = foot.size[0]
    hip_z = hip.pos[2]
    thigh_z = calf.pos[2] * math.cos(thigh_angle)
    calf_z = foot.pos[2] * math.cos(thigh_angle + calf_angle)
    trunk_height = foot_radius - hip_z - thigh_z - calf_z
    hip_height = trunk_height + hip_z
    if hip_height <= foot_radius:
        raise InputError(f"legs.rest is {section.rest}, which puts the feet above the hips; try {EXAMPLE_LEG_POSE}")
    if abs(hip_z) > hip_height / 2:
        raise InputError(
            f"{section.model}: the hips are at z = {hip_z:.3g} m in the trunk link {trunk_name}; "
            "move that link's origin to the height of the hips"
        )
    return round(trunk_height, HEIGHT_DECIMALS)
