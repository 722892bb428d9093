"""The Trossen WidowX-250S with its parallel gripper.

The values are from the vendor's URDF (interbotix_ros_manipulators 0bb2b0e), and the primitives are fitted to its
meshes. Its three placeholder links, of one gram each, are omitted.
"""

import math

import mujoco

from locograsp.robots.builtin.serial_arm import ArmJointRow, CapsuleRow, add_capsules, add_joint_chain
from locograsp.robots.robot import ARM, GRIPPER_SITE, Manipulator, PositionServo
from locograsp.robots.spec_builders import (
    BOX,
    ORIGIN,
    WORLD_AND_TRUNK,
    X_AXIS,
    Y_AXIS,
    Z_AXIS,
    Inertial,
    add_collision_geom,
    add_frame_site,
    add_joint_coupling,
    add_link,
    create_spec,
)

INERTIA_RPY = (0, 0, math.pi / 2)  # The URDF gives most inertias in frames with this rotation.
INERTIALS = {
    "base_link": Inertial(
        0.538736, (-0.0380446, 0.000613892, 0.0193354), (0.002115, 0.0006921, 0.002524, -1.635e-5, 6.998e-7, 4.642e-5)
    ).rotate_inertia(INERTIA_RPY),
    "shoulder_link": Inertial(
        0.480879, (2.23482e-5, 4.14609e-5, 0.0066287), (0.000379, 0.0005557, 0.0005889, 2.2e-9, -3.561e-7, 1.2245e-6)
    ).rotate_inertia(INERTIA_RPY),
    "upper_arm_link": Inertial(
        0.430811, (0.0171605, 2.725e-7, 0.191323), (0.003463, 0.003587, 0.0004566, -1e-10, -2e-10, 0.0004272)
    ).rotate_inertia(INERTIA_RPY),
    "upper_forearm_link": Inertial(
        0.234589, (0.107963, 0.000115876, 0), (3.971e-5, 0.0008878, 0.000888, 2.3528e-6, 0, 0)
    ),
    "lower_forearm_link": Inertial(
        0.220991, (0.0374395, 0.00522252, 0), (6.369e-5, 0.0001677, 0.0001834, -2.292e-5, 0, 0)
    ).rotate_inertia((math.pi, 0, 0)),
    "wrist_link": Inertial(
        0.084957, (0.04236, -1.0663e-5, 0.010577), (3.082e-5, 2.822e-5, 3.152e-5, 1.91e-8, 2.3e-9, 2.5481e-6)
    ).rotate_inertia(INERTIA_RPY),
    "gripper_link": Inertial(
        0.072885, (0.021631, 2.516e-7, 0.01141), (2.537e-5, 1.836e-5, 1.674e-5, 0, 0, 4.34e-7)
    ).rotate_inertia(INERTIA_RPY),
    "gripper_prop_link": Inertial(
        0.00434, (0.000846, -1.6817e-6, 4.2e-5), (5.923e-7, 1.1156e-6, 5.743e-7, 0, 3.195e-7, -4e-10)
    ).rotate_inertia(INERTIA_RPY),
    "gripper_bar_link": Inertial(
        0.034199, (0.009687, 8.177e-7, 0.004962), (7.4125e-6, 2.843e-5, 2.86e-5, -8e-10, -6e-10, -1.3889e-6)
    ).rotate_inertia(INERTIA_RPY),
}
LEFT_FINGER_INERTIAL = Inertial(
    0.016246, (0.013816, 0, 0), (4.731e-6, 1.5506e-6, 3.7467e-6, -4.56e-7, 0, 0)
).rotate_inertia((math.pi, math.pi, math.pi / 2))
# Each torque limit is the lower of the URDF's and the motors' stall torque. That is 4.1 N m for an XM430, of which the
# shoulder and the elbow have two.
JOINTS = (
    ArmJointRow("shoulder_link", "waist", (0, 0, 0.072), Z_AXIS, (-179.9994, 179.9994), 4.1),
    ArmJointRow("upper_arm_link", "shoulder", (0, 0, 0.03865), Y_AXIS, (-108, 114), 8.2),
    ArmJointRow("upper_forearm_link", "elbow", (0.04975, 0, 0.25), Y_AXIS, (-123, 92), 8.2),
    ArmJointRow("lower_forearm_link", "forearm_roll", (0.175, 0, 0), X_AXIS, (-179.9994, 179.9994), 2),
    ArmJointRow("wrist_link", "wrist_angle", (0.075, 0, 0), Y_AXIS, (-100, 123), 4.1),
    ArmJointRow("gripper_link", "wrist_rotate", (0.065, 0, 0), X_AXIS, (-179.9994, 179.9994), 1),
)
ARMATURE = 0.015  # kg m²; an estimate
MAX_SPEED = math.pi  # rad/s
# At its default gain, an XM430 reaches its stall torque 0.22 rad from its target. Its back-EMF gives the damping.
XM430_STIFFNESS = 19.0  # N m/rad
XM430_DAMPING = 0.85  # N m s/rad

FINGER_X = 0.066  # m from gripper_link
GRIPPER_POINT_X = FINGER_X + 0.027575
FINGER_CLOSED = 0.015  # m from the gripper's axis
FINGER_OPEN = 0.037
MAX_FINGER_FORCE = 5.0  # N
FINGER_ARMATURE = 0.1  # kg; an estimate of the rotor's inertia, reflected through the crank
CRANK_RADIUS = 0.014  # m of finger travel per rad of its motor, at most

BLACK = (0.13, 0.13, 0.15)
METAL_COLOR = (0.3, 0.31, 0.34)
PAD_COLOR = (0.09, 0.09, 0.1)
CAPSULES = (
    CapsuleRow("upper_arm_link", 0.016, (0, 0, 0.02, 0, 0, 0.22), METAL_COLOR),
    CapsuleRow("upper_arm_link", 0.026, (0.035, -0.028, 0.245, 0.035, 0.028, 0.245), BLACK),
    CapsuleRow("upper_forearm_link", 0.018, (0.02, 0, 0, 0.165, 0, 0), METAL_COLOR),
    CapsuleRow("lower_forearm_link", 0.025, (0.015, 0, 0, 0.065, 0, 0), BLACK),
    CapsuleRow("wrist_link", 0.024, (0.02, 0, 0.005, 0.05, 0, 0.005), BLACK),
)


def _add_finger(palm: mujoco.MjsBody, side: str, y_sign: int) -> None:
    inertial = LEFT_FINGER_INERTIAL.mirror_axes(y_sign=y_sign)
    finger = add_link(palm, f"{side}_finger_link", (FINGER_X, 0, 0), inertial)
    finger.add_joint(
        name=f"{side}_finger",
        type=mujoco.mjtJoint.mjJNT_SLIDE,
        axis=Y_AXIS,
        range=sorted((y_sign * FINGER_CLOSED, y_sign * FINGER_OPEN)),
        actfrcrange=(-MAX_FINGER_FORCE, MAX_FINGER_FORCE),
        armature=FINGER_ARMATURE,
    )
    pad_pos = (0.0155, -0.0035 * y_sign, 0)
    add_collision_geom(finger, BOX, (0.0277, 0.0055, 0.013), PAD_COLOR, pos=pad_pos, conaffinity=WORLD_AND_TRUNK)


def _add_gripper(spec: mujoco.MjSpec) -> None:
    palm = spec.body("gripper_link")
    add_link(palm, "gripper_prop_link", (0.0485, 0, 0), INERTIALS["gripper_prop_link"])
    add_link(palm, "gripper_bar_link", (0.043, 0, 0), INERTIALS["gripper_bar_link"])
    add_frame_site(palm, GRIPPER_SITE, (GRIPPER_POINT_X, 0, 0))
    # The first box is the motor, and the second is the fingers' rail.
    add_collision_geom(palm, BOX, (0.024, 0.02, 0.0275), BLACK, pos=(0.024, 0, 0.0075), conaffinity=WORLD_AND_TRUNK)
    add_collision_geom(palm, BOX, (0.0115, 0.0517, 0.014), METAL_COLOR, pos=(0.0595, 0, 0), conaffinity=WORLD_AND_TRUNK)
    _add_finger(palm, "left", y_sign=1)
    _add_finger(palm, "right", y_sign=-1)
    add_joint_coupling(spec, "right_finger", "left_finger", factor=-1, offset=0)


def build_wx250s_spec() -> mujoco.MjSpec:
    """Return a new spec of the WidowX-250S, without actuators."""
    spec = create_spec()
    base = add_link(spec.worldbody, "base_link", ORIGIN, INERTIALS["base_link"])
    add_collision_geom(base, BOX, (0.115, 0.06, 0.0358), BLACK, pos=(-0.04, 0, 0.0358))
    add_joint_chain(base, JOINTS, INERTIALS, ARMATURE)
    add_collision_geom(spec.body("shoulder_link"), BOX, (0.03, 0.05, 0.025), METAL_COLOR, pos=(0, 0, 0.025))
    add_capsules(spec, CAPSULES)
    _add_gripper(spec)
    return spec


def _make_arm_servo(joint: str, default: float, relative_gain: float) -> PositionServo:
    """Return the controller of a joint whose gains are `relative_gain` times those of one XM430."""
    stiffness = XM430_STIFFNESS * relative_gain
    damping = XM430_DAMPING * relative_gain
    return PositionServo(ARM + joint, default, stiffness, damping, MAX_SPEED)


WX250S = Manipulator(
    name="wx250s",
    build_spec=build_wx250s_spec,
    servos=(
        # The default pose holds the wrist high and level.
        _make_arm_servo("waist", default=0, relative_gain=1),
        _make_arm_servo("shoulder", default=-0.68, relative_gain=2),
        _make_arm_servo("elbow", default=1.09, relative_gain=2),
        _make_arm_servo("forearm_roll", default=0, relative_gain=1),
        _make_arm_servo("wrist_angle", default=-0.44, relative_gain=1),
        _make_arm_servo("wrist_rotate", default=0, relative_gain=0.3),
        PositionServo(
            f"{ARM}left_finger", FINGER_OPEN, stiffness=400.0, damping=20.0, speed=0.07, per_radian=CRANK_RADIUS
        ),
    ),
    jaws=(f"{ARM}left_finger_link", f"{ARM}right_finger_link"),
    gripper_open=FINGER_OPEN,
    gripper_closed=FINGER_CLOSED,
    squeeze=1.0,
    followers=(-FINGER_OPEN,),
)
