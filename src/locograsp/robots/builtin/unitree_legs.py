"""The legs of Unitree's quadrupeds: four mirrored hip-thigh-calf chains, each with three rotors."""

from dataclasses import dataclass

import mujoco

from locograsp.robots.robot import LEG_JOINT_AXES, LEG_SIGNS, PositionServo
from locograsp.robots.spec_builders import (
    CAPSULE,
    CYLINDER,
    DARK_GRAY,
    LIGHT_GRAY,
    SPHERE,
    Inertial,
    Vector,
    add_collision_geom,
    add_hinge,
    add_link,
    add_visual_geom,
)

LINK_NAMES = ("hip", "thigh", "calf")
FOOT_COLOR = (0.07, 0.07, 0.08)
ACCENT_COLOR = (0.95, 0.55, 0.1)
GEOM_UNITS_PER_SEGMENT = 35  # Geoms are positioned in this fraction of a segment, so that they scale with the leg.
MOTOR_COVER_THICKNESS = 0.002  # m


@dataclass(frozen=True, kw_only=True)
class UnitreeLegConfig:
    """The front left leg. Lengths are in m, and each triple is for the hip, the thigh and the calf.

    Attributes:
        hip_pos: The x and y of the hip joint in the trunk frame.
        thigh_offset: The lateral distance from the hip joint to the thigh joint.
        segment_length: The length of the thigh, which is also that of the calf.
        rotor_offsets: The x of the hip's rotor in the trunk frame, and the y of the others in their parents' frames.
        inertials: The mass properties of "hip", "thigh", "calf", "foot", "hip_rotor" and "leg_rotor".
        joint_limits: The lower and upper limits, in rad.
        max_torques: The torque limits, in N m.
        max_speeds: The speed limits, in rad/s.
        armature: The reflected inertia of each rotor, in kg m².
        link_radii: The radii of the collision capsules.
        foot_radius: The radius of the foot's sphere.
    """

    hip_pos: tuple[float, float]
    thigh_offset: float
    segment_length: float
    rotor_offsets: Vector
    inertials: dict[str, Inertial]
    joint_limits: tuple[Vector, Vector, Vector]
    max_torques: Vector
    max_speeds: Vector
    armature: float
    link_radii: Vector
    foot_radius: float


def make_leg_servos(
    leg: UnitreeLegConfig, default_joint_pos: Vector, stiffness: float, damping: float
) -> tuple[PositionServo, ...]:
    """Return the controllers of all 12 joints. `default_joint_pos` has the three angles of one leg, in rad."""
    servos = []
    for leg_name in LEG_SIGNS:
        for link_name, default, speed in zip(LINK_NAMES, default_joint_pos, leg.max_speeds, strict=True):
            servos.append(PositionServo(f"{leg_name}_{link_name}_joint", default, stiffness, damping, speed))
    return tuple(servos)


def add_legs(trunk: mujoco.MjsBody, leg: UnitreeLegConfig) -> None:
    """Add `leg` and its three mirror images to `trunk`."""
    for leg_name in LEG_SIGNS:
        links = _add_leg_links(trunk, leg, leg_name)
        _add_leg_geoms(links, leg, leg_name)
        for link, axis, limits, torque in zip(links, LEG_JOINT_AXES, leg.joint_limits, leg.max_torques, strict=True):
            add_hinge(link, f"{link.name}_joint", axis, limits, torque, leg.armature)


def _add_leg_links(trunk: mujoco.MjsBody, leg: UnitreeLegConfig, leg_name: str) -> list[mujoco.MjsBody]:
    """Add one leg's bodies, and return its hip, thigh and calf."""
    x_sign, y_sign = LEG_SIGNS[leg_name]
    hip_x, hip_y = leg.hip_pos
    hip_rotor_x, thigh_rotor_y, calf_rotor_y = leg.rotor_offsets
    inertials = leg.inertials
    segment_end = (0, 0, -leg.segment_length)

    add_link(trunk, f"{leg_name}_hip_rotor", (hip_rotor_x * x_sign, hip_y * y_sign, 0), inertials["hip_rotor"])
    hip_inertial = inertials["hip"].mirror_axes(x_sign, y_sign)
    hip = add_link(trunk, f"{leg_name}_hip", (hip_x * x_sign, hip_y * y_sign, 0), hip_inertial)

    add_link(hip, f"{leg_name}_thigh_rotor", (0, thigh_rotor_y * y_sign, 0), inertials["leg_rotor"])
    thigh_inertial = inertials["thigh"].mirror_axes(y_sign=y_sign)
    thigh = add_link(hip, f"{leg_name}_thigh", (0, leg.thigh_offset * y_sign, 0), thigh_inertial)

    add_link(thigh, f"{leg_name}_calf_rotor", (0, calf_rotor_y * y_sign, 0), inertials["leg_rotor"])
    calf = add_link(thigh, f"{leg_name}_calf", segment_end, inertials["calf"])
    add_link(calf, f"{leg_name}_foot", segment_end, inertials["foot"])
    return [hip, thigh, calf]


def _add_leg_geoms(links: list[mujoco.MjsBody], leg: UnitreeLegConfig, leg_name: str) -> None:
    hip, thigh, calf = links
    hip_radius, thigh_radius, calf_radius = leg.link_radii
    _, y_sign = LEG_SIGNS[leg_name]
    length = leg.segment_length
    unit = length / GEOM_UNITS_PER_SEGMENT
    outward = y_sign * unit
    cover_radius = hip_radius + MOTOR_COVER_THICKNESS

    add_collision_geom(hip, CAPSULE, (hip_radius,), DARK_GRAY, fromto=(0, 3 * outward, 0, 0, 10 * outward, 0))
    add_collision_geom(thigh, CAPSULE, (thigh_radius,), LIGHT_GRAY, fromto=(0, 0, -2 * unit, 0, 0, unit - length))
    add_visual_geom(thigh, CYLINDER, (cover_radius,), LIGHT_GRAY, fromto=(0, -3 * outward, 0, 0, 4.5 * outward, 0))
    add_collision_geom(calf, CAPSULE, (calf_radius,), DARK_GRAY, fromto=(0, 0, 0, 0, 0, 5 * unit - length))
    add_collision_geom(calf, SPHERE, (leg.foot_radius,), FOOT_COLOR, name=f"{leg_name}_foot", pos=(0, 0, -length))
