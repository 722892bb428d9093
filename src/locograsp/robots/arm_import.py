"""Builds and validates the description of the arm and the gripper in a robot file."""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from locograsp.errors import InputError
from locograsp.robots.actuator_settings import configure_actuators, get_joints, is_within_limits
from locograsp.robots.collision_geometry import convert_to_floats
from locograsp.robots.description import (
    ComponentDescription,
    GripperDescription,
    JointCoupling,
    JointDescription,
    LinkDescription,
)
from locograsp.robots.file_schema import GripperSection, ManipulatorSection
from locograsp.robots.gripper_linkage import GripperLinkage, check_follower_range, check_no_unlinked_finger
from locograsp.robots.kinematic_tree import KinematicTree
from locograsp.robots.link_merging import merge_links
from locograsp.robots.robot import ARM, PositionServo

BASE_LINK = "base"
MIN_ARM_JOINT_COUNT = 4
MAX_ARM_JOINT_COUNT = 8
MAX_FINGER_COUNT = 2
DEFAULT_MOTOR_STROKE = math.pi / 2  # rad that the motor of a prismatic finger rotates from closed to open
# The power of the transmission ratio by which each setting scales between two coupled joints.
RATIO_EXPONENTS = {
    "stiffness": -2,
    "damping": -2,
    "armature": -2,
    "friction": -1,
    "torque": -1,
    "squeeze": -1,
    "speed": 1,
    "per_radian": 1,
}


def import_arm(
    section: ManipulatorSection, gripper: GripperSection, tree: KinematicTree
) -> tuple[ComponentDescription, GripperDescription]:
    """Return the descriptions of the arm and its gripper. Joints that do not lead to a finger are fixed at zero."""
    linkage = GripperLinkage(tree, gripper.joint)
    fingers = linkage.fingers
    gripper = _transfer_to_finger(gripper, fingers[0], linkage.get_coupling(fingers[0], gripper.joint))
    arm_joint_names = tree.get_ancestor_joints(fingers[0])
    _check_joint_counts(arm_joint_names, fingers)
    kept_joints = arm_joint_names + fingers
    palm = arm_joint_names[-1]
    point = tree.resolve_pose(gripper.point.link, gripper.point.pos, gripper.point.rpy, kept_joints)
    if point.joint != palm:
        raise InputError(
            f"gripper.point.link is {gripper.point.link}; give the link that carries the fingers, "
            f"{tree.get_link_name(palm)}, or one that is fixed to it"
        )

    # A single finger closes against the palm.
    jaws = (palm, fingers[0]) if len(fingers) == 1 else (fingers[0], fingers[1])
    links = merge_links(tree, BASE_LINK, kept_joints, jaws, point.rotation.as_matrix()[:, 0])
    _check_jaws_have_geoms(tree, links, jaws)
    if len(fingers) == 1:
        check_no_unlinked_finger(tree, fingers[0])

    joints = get_joints(links)
    arm_joints = joints[: len(arm_joint_names)]
    finger_joints = joints[len(arm_joint_names) :]
    for joint in arm_joints:
        if joint.is_prismatic:
            raise InputError(f"{section.model}: the arm joint {joint.name} is prismatic; only a finger may be")
    servos = configure_actuators(arm_joints, section.rest, section, "arm", ARM)
    servos.append(_configure_fingers(finger_joints, gripper, linkage))
    gripper_description = GripperDescription(
        link=palm,
        pos=convert_to_floats(point.pos),
        quat=convert_to_floats(point.rotation.as_quat(scalar_first=True)),
        jaws=jaws,
        closed_position=gripper.closed,
        squeeze=gripper.squeeze,
    )
    return ComponentDescription(section.name, links, tuple(servos), section.delay), gripper_description


def _transfer_to_finger(gripper: GripperSection, finger: str, coupling: JointCoupling) -> GripperSection:
    """Express the gripper's settings in the coordinate of the actuated finger, which follows `gripper.joint`."""
    ratio = abs(coupling.factor)
    scaled_settings = {}
    for key, exponent in RATIO_EXPONENTS.items():
        value = getattr(gripper, key)
        if value is not None:
            scaled_settings[key] = np.multiply(value, ratio**exponent).tolist()
    return structs.replace(
        gripper,
        joint=finger,
        open=coupling.compute_position(gripper.open),
        closed=coupling.compute_position(gripper.closed),
        **scaled_settings,
    )


def _check_joint_counts(arm_joints: list[str], fingers: list[str]) -> None:
    if not MIN_ARM_JOINT_COUNT <= len(arm_joints) <= MAX_ARM_JOINT_COUNT:
        raise InputError(
            f"the arm has {len(arm_joints)} joints before the finger {fingers[0]}, and needs "
            f"{MIN_ARM_JOINT_COUNT} to {MAX_ARM_JOINT_COUNT}; check gripper.joint"
        )
    if len(fingers) > MAX_FINGER_COUNT:
        raise InputError(
            f"gripper.joint moves {len(fingers)} joints ({', '.join(fingers)}), and at most {MAX_FINGER_COUNT} are "
            "supported; make the others fixed"
        )


def _check_jaws_have_geoms(tree: KinematicTree, links: list[LinkDescription], jaws: tuple[str, str]) -> None:
    empty_jaws = [tree.get_link_name(link.name) for link in links if link.name in jaws and not link.geoms]
    if empty_jaws:
        raise InputError(f"{tree.source.path} has no collision shapes on the jaws {', '.join(empty_jaws)}; add them")


def _configure_fingers(
    joints: list[JointDescription], gripper: GripperSection, linkage: GripperLinkage
) -> PositionServo:
    """Write the gripper's settings into the finger `joints`, and return the controller of the first one."""
    finger = joints[0]
    (servo,) = configure_actuators([finger], [gripper.open], gripper, "gripper", ARM)
    if not is_within_limits(finger, gripper.closed):
        raise InputError(f"gripper.closed puts {finger.name} at {gripper.closed}; keep it within {list(finger.range)}")
    if gripper.closed == gripper.open:
        raise InputError(f"gripper.closed and gripper.open both put {finger.name} at {gripper.closed}; change one")
    for follower in joints[1:]:
        coupling = linkage.get_coupling(follower.name, finger.name)
        check_follower_range(follower, coupling, gripper.open, gripper.closed)
        follower.coupling = coupling
        follower.armature = finger.armature
        follower.friction = finger.friction
        follower.torque = finger.torque

    if gripper.per_radian is not None:
        return replace(servo, per_radian=gripper.per_radian)
    if finger.is_prismatic:
        return replace(servo, per_radian=abs(gripper.open - gripper.closed) / DEFAULT_MOTOR_STROKE)
    return servo
