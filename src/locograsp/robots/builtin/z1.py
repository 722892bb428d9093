"""The Unitree Z1 with its gripper. The values are from the vendor's URDF (unitree_ros d6f13aa).

Capsules replace the URDF's cylinders, and each jaw consists of the three boxes that VBC fits to its mesh.
"""

import math
from typing import NamedTuple

import mujoco

from locograsp.robots.builtin.serial_arm import ArmJointRow, CapsuleRow, add_capsules, add_joint_chain
from locograsp.robots.robot import ARM, GRIPPER_SITE, Manipulator, PositionServo
from locograsp.robots.spec_builders import (
    BOX,
    CAPSULE,
    CYLINDER,
    ORIGIN,
    WORLD_AND_TRUNK,
    X_AXIS,
    Y_AXIS,
    Z_AXIS,
    Inertial,
    Vector,
    add_collision_geom,
    add_frame_site,
    add_link,
    add_visual_geom,
    create_spec,
)


class JawBoxRow(NamedTuple):
    """One box of a jaw. The full `size` and the `center` are in m, and `pitch` is in rad, in the frame of `link`."""

    link: str
    size: Vector
    center: Vector
    pitch: float


INERTIALS = {
    "link00": Inertial(
        0.47247481,
        (-0.00334984, -0.00013615, 0.02495843),
        (0.00037937, 0.00041521, 0.00053066, -3.5e-7, -1.037e-5, -9.9e-7),
    ),
    "link01": Inertial(
        0.67332551, (2.47e-6, -0.00025198, 0.02317169), (0.00128328, 0.00071931, 0.00083936, -6e-8, -4e-7, 5e-7)
    ),
    "link02": Inertial(
        1.19132258,
        (-0.11012601, 0.00240029, 0.00158266),
        (0.00102138, 0.02429457, 0.02466114, 0.00062358, 5.13e-6, -2.1e-6),
    ),
    "link03": Inertial(
        0.83940874,
        (0.10609208, -0.00541815, 0.03476383),
        (0.00108061, 0.00954238, 0.00886621, -8.669e-5, -0.00208102, -1.332e-5),
    ),
    "link04": Inertial(
        0.56404563,
        (0.04366681, 0.00364738, -0.00170192),
        (0.00031576, 0.00092996, 0.00097912, 8.13e-5, 4.091e-5, -5.96e-6),
    ),
    "link05": Inertial(
        0.38938492, (0.03121533, 0, 0.00646316), (0.00017605, 0.00055896, 0.0005386, 4e-7, 5.689e-5, -1.3e-7)
    ),
    "link06": Inertial(
        0.28875807, (0.0241569, -0.00017355, -0.00143876), (0.00018328, 0.0001475, 0.0001468, 1.22e-6, 5.4e-7, 8e-8)
    ),
    "gripperStator": Inertial(
        0.52603655,
        (0.04764427, -0.00035819, -0.00249162),
        (0.00038683, 0.00068614, 0.00066293, -3.59e-6, 7.662e-5, 2.09e-6),
    ),
    "gripperMover": Inertial(
        0.27621302,
        (0.01320633, 0.00476708, 0.00380534),
        (0.00017716, 0.00026787, 0.00035728, 1.683e-5, -1.786e-5, 2.62e-6),
    ),
}
STATOR_X = 0.051  # m from link06 to the fixed jaw's frame
GRIPPER_POINT_X = 0.186  # m from link06
JOINTS = (
    ArmJointRow("link01", "joint1", (0, 0, 0.0585), Z_AXIS, (-150, 150), 30, 1),
    ArmJointRow("link02", "joint2", (0, 0, 0.045), Y_AXIS, (0, 165), 60, 2),  # the SDK's limit; the URDF has 170
    ArmJointRow("link03", "joint3", (-0.35, 0, 0), Y_AXIS, (-165, 0), 30, 1),
    ArmJointRow("link04", "joint4", (0.218, 0, 0.057), Y_AXIS, (-87, 87), 30, 1),
    ArmJointRow("link05", "joint5", (0.07, 0, 0), Z_AXIS, (-77, 77), 30, 1),
    ArmJointRow("link06", "joint6", (0.0492, 0, 0), X_AXIS, (-160, 160), 30, 1),
    # The URDF allows 30 N m; the vendor's controller is configured to grasp with 10.
    ArmJointRow("gripperMover", "jointGripper", (STATOR_X + 0.049, 0, 0), Y_AXIS, (-90, 0), 10, 1),
)
ARMATURE = 0.02  # kg m²; an estimate

WHITE = (0.9, 0.9, 0.92)
CHARCOAL = (0.16, 0.17, 0.2)
CAPSULES = (
    CapsuleRow("link02", 0.0325, (0, -0.03, 0, 0, 0.03, 0), CHARCOAL),
    CapsuleRow("link02", 0.0225, (-0.045, 0, 0, -0.32, 0, 0), WHITE),
    CapsuleRow("link02", 0.0325, (-0.35, -0.008, 0, -0.35, 0.008, 0), CHARCOAL),
    CapsuleRow("link03", 0.02, (0.07, 0, 0.055, 0.186, 0, 0.055), WHITE),
    CapsuleRow("link03", 0.0325, (0.2205, -0.01, 0.055, 0.2205, 0.01, 0.055), CHARCOAL),
    CapsuleRow("link04", 0.0325, (0.072, 0, -0.012, 0.072, 0, 0.012), CHARCOAL),
    CapsuleRow("link06", 0.0325, (0.015, 0, 0, STATOR_X + 0.049, 0, 0), WHITE),  # ends in the gripper's motor
)
JAW_BOXES = (
    JawBoxRow("link06", (0.08, 0.08, 0.02), (STATOR_X + 0.058, 0, -0.028), 0),
    JawBoxRow("link06", (0.03, 0.08, 0.02), (STATOR_X + 0.11, 0, -0.024), -0.297),
    JawBoxRow("link06", (0.03, 0.06, 0.02), (STATOR_X + 0.135, 0, -0.02), 0),
    JawBoxRow("gripperMover", (0.05, 0.08, 0.024), (0.026, 0, 0.012), 0),
    JawBoxRow("gripperMover", (0.032, 0.08, 0.022), (0.065, 0, 0.007), 0.384),
    JawBoxRow("gripperMover", (0.026, 0.06, 0.018), (0.085, 0, 0), 0),
)


MAX_SPEED = math.pi  # rad/s
ARM_DAMPING = 25.6  # N m s/rad
GRIPPER_OPEN = -math.pi / 2  # rad


def build_z1_spec() -> mujoco.MjSpec:
    """Return a new spec of the Z1, without actuators."""
    spec = create_spec()
    base = add_link(spec.worldbody, "link00", ORIGIN, INERTIALS["link00"])
    add_collision_geom(base, CYLINDER, (0.0325, 0.0255), WHITE, pos=(0, 0, 0.0255))
    add_joint_chain(base, JOINTS, INERTIALS, ARMATURE)
    palm = spec.body("link06")
    add_link(palm, "gripperStator", (STATOR_X, 0, 0), INERTIALS["gripperStator"])
    add_frame_site(palm, GRIPPER_SITE, (GRIPPER_POINT_X, 0, 0))

    add_capsules(spec, CAPSULES)
    for box in JAW_BOXES:
        link = spec.body(box.link)
        half_size = [side / 2 for side in box.size]
        quat = (math.cos(box.pitch / 2), 0, math.sin(box.pitch / 2), 0)
        add_collision_geom(link, BOX, half_size, CHARCOAL, pos=box.center, quat=quat, conaffinity=WORLD_AND_TRUNK)
    add_visual_geom(spec.body("link01"), CYLINDER, (0.03, 0.02), CHARCOAL, pos=(0, 0, 0.01))
    add_visual_geom(spec.body("link03"), CAPSULE, (0.02,), WHITE, fromto=(0, 0, 0, 0.07, 0, 0.055))
    add_visual_geom(spec.body("link04"), CAPSULE, (0.022,), WHITE, fromto=(0, 0, 0, 0.11, 0, 0))
    return spec


Z1 = Manipulator(
    name="z1",
    build_spec=build_z1_spec,
    servos=(
        # The gains are the SDK's defaults in SI units. The default pose is VBC's, in which the jaws open sideways.
        PositionServo(f"{ARM}joint1", default=0, stiffness=512, damping=ARM_DAMPING, speed=MAX_SPEED),
        PositionServo(f"{ARM}joint2", default=1.48, stiffness=768, damping=ARM_DAMPING, speed=MAX_SPEED),
        PositionServo(f"{ARM}joint3", default=-0.63, stiffness=768, damping=ARM_DAMPING, speed=MAX_SPEED),
        PositionServo(f"{ARM}joint4", default=-0.84, stiffness=512, damping=ARM_DAMPING, speed=MAX_SPEED),
        PositionServo(f"{ARM}joint5", default=0, stiffness=384, damping=ARM_DAMPING, speed=MAX_SPEED),
        PositionServo(f"{ARM}joint6", default=1.57, stiffness=256, damping=ARM_DAMPING, speed=MAX_SPEED),
        # The stiffness is low, as in VBC, so that the grip force depends little on the object's width.
        PositionServo(f"{ARM}jointGripper", default=GRIPPER_OPEN, stiffness=3.0, damping=0.2, speed=MAX_SPEED),
    ),
    jaws=(f"{ARM}link06", f"{ARM}gripperMover"),
    gripper_open=GRIPPER_OPEN,
    gripper_closed=0.0,
    squeeze=2.0,
)
