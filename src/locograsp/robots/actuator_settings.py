"""Applies the actuator settings of a robot file to the joints of an imported model."""

import numpy as np
from msgspec import structs

from locograsp.errors import InputError
from locograsp.robots.description import JointDescription, LinkDescription
from locograsp.robots.file_schema import ActuatorSection
from locograsp.robots.robot import PositionServo

JOINT_LIMIT_TOLERANCE = 1e-6  # rad or m
JOINT_OVERRIDE_KEYS = ("armature", "friction", "torque", "speed")  # of both `ActuatorSection` and `JointDescription`


def get_joints(links: list[LinkDescription]) -> list[JointDescription]:
    """Return the joints of `links`, of which a root link has none."""
    return [link.joint for link in links if link.joint]


def is_within_limits(joint: JointDescription, position: float) -> bool:
    """Return whether `position` is in the range of `joint`."""
    lower, upper = joint.range
    return lower - JOINT_LIMIT_TOLERANCE <= position <= upper + JOINT_LIMIT_TOLERANCE


def configure_actuators(
    joints: list[JointDescription],
    default_joint_pos: list[float],
    section: ActuatorSection,
    section_name: str,
    prefix: str = "",
) -> list[PositionServo]:
    """Write the settings of `section` into `joints`, and return their controllers.

    Args:
        joints: The joints of one leg, of the arm or of the gripper.
        default_joint_pos: The default position of each joint.
        section: The settings.
        section_name: The section's key in the robot file, for error messages.
        prefix: The prefix that the joints' names have in the whole robot.
    """
    settings = {"rest": _expand_setting(default_joint_pos, joints, f"{section_name}.rest")}
    for field in structs.fields(ActuatorSection):
        value = getattr(section, field.name)
        if value is not None:
            settings[field.name] = _expand_setting(value, joints, f"{section_name}.{field.name}")

    servos = []
    for index, joint in enumerate(joints):
        for key in JOINT_OVERRIDE_KEYS:
            if key in settings:
                setattr(joint, key, settings[key][index])
        servo = PositionServo(
            joint=prefix + joint.name,
            default=settings["rest"][index],
            stiffness=settings["stiffness"][index],
            damping=settings["damping"][index],
            speed=joint.speed,
        )
        _check_servo(servo, joint, section_name)
        servos.append(servo)
    return servos


def _expand_setting(value: float | list[float], joints: list[JointDescription], key: str) -> list[float]:
    """Return one value for each of `joints`."""
    if not isinstance(value, list):
        return [value] * len(joints)
    if len(value) != len(joints):
        joint_names = ", ".join(joint.name for joint in joints)
        raise InputError(f"{key} has {len(value)} numbers; give one for each of {joint_names}")
    return value


def _check_servo(servo: PositionServo, joint: JointDescription, section_name: str) -> None:
    for key, value in (("stiffness", servo.stiffness), ("torque", joint.torque), ("speed", joint.speed)):
        if not value > 0:
            raise InputError(f"{joint.name} has a {key} of {value:g}; give a positive {section_name}.{key}")
    if not is_within_limits(joint, servo.default):
        limits = np.round(joint.range, 3).tolist()
        raise InputError(f"{joint.name} cannot rest at {servo.default}; keep it within {limits}")
