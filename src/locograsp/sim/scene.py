"""Scenes that tasks extend: the robot on the ground, with the sensors that every task reads."""

import math

import mujoco
import numpy as np

from locograsp.robots import Robot
from locograsp.robots.robot import ARM, GRIPPER_SITE, TRUNK
from locograsp.robots.spec_builders import CollisionGroup

FLOOR_GEOM = "floor"
ROUGH_TERRAIN_GEOM = "bumps"
JAW_CONTACT_SENSORS = ("jaw0_on_object", "jaw1_on_object")
INTEGRATOR = mujoco.mjtIntegrator.mjINT_DISCRETE  # With the others, a stiff arm ejects objects from its jaws.
MAX_LEG_DELAY_S = 0.04  # The most that a task may add to the legs' own actuator delay.

# The gripper's pads compress by 1-2 mm and resist twisting. Stiffer contacts chatter, and drop the held object.
PAD_SOLIMP = (0.9, 0.99, 0.002, 0.5, 2)
PAD_SOLREF = (0.02, 1)
PAD_TORSIONAL_FRICTION = 0.02  # m
PAD_CONDIM = 4  # normal, sliding and torsional friction

# These are bits of a contact sensor's `data` parameter.
CONTACT_DATA_COUNT = 1 << mujoco.mjtConDataField.mjCONDATA_FOUND.value
CONTACT_DATA_FORCE = 1 << mujoco.mjtConDataField.mjCONDATA_FORCE.value
# These are values of its `reduce` parameter.
_REDUCE_NONE = 0
_REDUCE_NET_FORCE = 3

_SOLVER_TOLERANCE = 1e-6
_GRASPING_IMPRATIO = 40
_MIN_TIMESTEP_S = 0.004  # The actuators' delay buffers have enough samples for physics steps down to this.
_LINEAR_INTERPOLATION = 1  # a value of an actuator's `interp`
_GROUND_RGBA = (0.6, 0.65, 0.7, 1)
_TERRAIN_BASE_THICKNESS_M = 0.1


def add_static_geom(body: mujoco.MjsBody, **geom_attributes: object) -> mujoco.MjsGeom:
    """Add a geom of the ground or of furniture, which collides with the robot and objects but not with its own kind."""
    return body.add_geom(contype=CollisionGroup.WORLD, conaffinity=0, **geom_attributes)


def add_contact_count_sensor(spec: mujoco.MjSpec, name: str, body: str, other_body: str, subtree: bool = False) -> None:
    """Add a sensor that counts the contacts between `other_body` and `body`, or with `subtree` its whole subtree."""
    spec.add_sensor(
        name=name,
        type=mujoco.mjtSensor.mjSENS_CONTACT,
        objtype=mujoco.mjtObj.mjOBJ_XBODY if subtree else mujoco.mjtObj.mjOBJ_BODY,
        objname=body,
        reftype=mujoco.mjtObj.mjOBJ_BODY,
        refname=other_body,
        intprm=(CONTACT_DATA_COUNT, _REDUCE_NONE, 1),
    )


def add_jaw_contact_sensors(spec: mujoco.MjSpec, robot: Robot, body: str) -> None:
    """Add the `JAW_CONTACT_SENSORS`, which count the contacts between each jaw and `body`."""
    for sensor_name, jaw in zip(JAW_CONTACT_SENSORS, robot.arm.jaws, strict=True):
        add_contact_count_sensor(spec, sensor_name, jaw, body)


def add_foot_sensors(spec: mujoco.MjSpec, robot: Robot) -> None:
    """Add the contact count `robot_on_ground`, and two sensors for each foot.

    `<foot>_contact` is a contact count and a net force (N). `<foot>_velocity` is in the world frame (m/s). They are
    adjacent in `sensordata`, foot after foot, so they can be viewed as one `(feet, 7)` array.
    """
    add_contact_count_sensor(spec, "robot_on_ground", TRUNK, "world", subtree=True)
    for foot in robot.legs.feet:
        spec.add_sensor(
            name=f"{foot}_contact",
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=mujoco.mjtObj.mjOBJ_GEOM,
            objname=foot,
            intprm=(CONTACT_DATA_COUNT | CONTACT_DATA_FORCE, _REDUCE_NET_FORCE, 1),
        )
        spec.add_sensor(
            name=f"{foot}_velocity",
            type=mujoco.mjtSensor.mjSENS_FRAMELINVEL,
            objtype=mujoco.mjtObj.mjOBJ_GEOM,
            objname=foot,
        )


def add_rough_terrain(
    spec: mujoco.MjSpec,
    height: float,
    seed: int,
    half_width: float = 9.0,
    spacing: float = 0.15,
    sunken_half_size: tuple[float, ...] = (),
) -> None:
    """Add a height field as a second ground. Each world enables either it or the flat floor.

    Args:
        spec: The scene to extend.
        height: The height of each grid point is uniform in ±`height`, in m.
        seed: The seed of the heights.
        half_width: Half the side of the square terrain, in m.
        spacing: The distance between grid points, in m.
        sunken_half_size: If given, the terrain stays below zero in a rectangle about the origin with these half-sizes
            along x and y, in m.
    """
    points_per_side = round(2 * half_width / spacing) + 1
    # 0 stands for -`height`, and 1 for +`height`.
    normalized_heights = np.random.default_rng(seed).random(points_per_side * points_per_side)
    if sunken_half_size:
        half_x, half_y = sunken_half_size
        distances = np.abs(np.linspace(-half_width, half_width, points_per_side))
        is_sunken = np.outer(distances < half_y + spacing, distances < half_x + spacing)
        normalized_heights[is_sunken.ravel()] *= 0.5
    spec.add_hfield(
        name=ROUGH_TERRAIN_GEOM,
        nrow=points_per_side,
        ncol=points_per_side,
        size=(half_width, half_width, 2 * height, _TERRAIN_BASE_THICKNESS_M),
        userdata=normalized_heights,
    )
    add_static_geom(
        spec.worldbody,
        name=ROUGH_TERRAIN_GEOM,
        type=mujoco.mjtGeom.mjGEOM_HFIELD,
        hfieldname=ROUGH_TERRAIN_GEOM,
        pos=(0, 0, -height),
        rgba=_GROUND_RGBA,
    )


def _add_actuator_delays(spec: mujoco.MjSpec, robot: Robot) -> None:
    """Give the actuators their nominal delay, and a buffer long enough for the largest randomized one."""
    leg_joints = {servo.joint for servo in robot.legs.servos}
    for joint, delay_s in robot.joint_delays.items():
        max_delay_s = delay_s + MAX_LEG_DELAY_S if joint in leg_joints else delay_s
        if not max_delay_s:
            continue
        # Rounding keeps floating-point error from adding a sample.
        max_delay_steps = math.ceil(round(max_delay_s / _MIN_TIMESTEP_S, 6))
        actuator = spec.actuator(joint)
        actuator.nsample = 1 + max_delay_steps
        actuator.interp = _LINEAR_INTERPOLATION
        actuator.delay = delay_s


def build_robot_scene(robot: Robot) -> mujoco.MjSpec:
    """Return `robot` on a flat floor, with the sensors `trunk_on_ground`, `gripper_pos` and `gripper_quat`.

    The first is a contact count. The others give the gripper's pose in the world frame.
    """
    spec = robot.build_spec()
    spec.option.integrator = INTEGRATOR
    spec.option.tolerance = _SOLVER_TOLERANCE
    spec.option.fricmix = mujoco.mjtFricMix.mjFRICMIX_MIN
    _add_actuator_delays(spec, robot)

    add_static_geom(
        spec.worldbody, name=FLOOR_GEOM, type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), rgba=_GROUND_RGBA
    )

    add_contact_count_sensor(spec, "trunk_on_ground", TRUNK, "world")
    gripper_sensors = {
        "gripper_pos": mujoco.mjtSensor.mjSENS_FRAMEPOS,
        "gripper_quat": mujoco.mjtSensor.mjSENS_FRAMEQUAT,
    }
    for name, sensor_type in gripper_sensors.items():
        spec.add_sensor(name=name, type=sensor_type, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=ARM + GRIPPER_SITE)
    return spec


def build_grasping_scene(robot: Robot) -> mujoco.MjSpec:
    """Return the scene of `build_robot_scene` with elliptic friction cones, and compliant pads on the jaws."""
    spec = build_robot_scene(robot)
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = _GRASPING_IMPRATIO
    for jaw in robot.arm.jaws:
        for geom in spec.body(jaw).geoms:
            geom.solimp = PAD_SOLIMP
            geom.solref = PAD_SOLREF
            geom.friction[1] = PAD_TORSIONAL_FRICTION
            geom.condim = PAD_CONDIM
    return spec
