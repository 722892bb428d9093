"""Measures the dimensions that determine which tasks a robot can do."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import mujoco
import numpy as np

from locograsp.errors import InputError
from locograsp.robots.robot import ARM, GRIPPER_SITE, Robot
from locograsp.robots.spec_builders import MESH, CollisionGroup
from locograsp.utils.constants import GRAVITY

FREE_JOINT_QPOS_SIZE = 7
MAX_USEFUL_JAW_ANGLE = np.pi / 3  # rad; a revolute jaw that is opened further pushes an object out
MIN_JAW_FRICTION = 1.0
PAYLOAD_REACH_FRACTION = 0.67  # The arm must hold its payload at this fraction of its reach.
PAYLOAD_SAFETY_FACTOR = 2
BOX_CORNER_SIGNS = np.array(list(product((-1, 1), repeat=3)))


@dataclass(frozen=True)
class RobotDimensions:
    """The dimensions of a robot that stands in its default pose, in m and kg. `_h` is the heading frame.

    Attributes:
        mass: The total mass.
        trunk_bounds_h: The minimum and maximum corners of the trunk's bounding box, `(2, 3)`.
        front_x_h: The x of the front of the trunk or the legs.
        shoulder_pos_h: The position of the arm's second joint, `(3,)`.
        reach: The length of the arm from that joint to the gripper point.
        gripper_pos_h: The position of the gripper point, `(3,)`.
        jaw_span: The gap between the jaws when closed, and when open.
        finger_length: The length of a moving jaw.
        fingertip_offset: How far the jaws extend beyond the gripper point.
        opening_direction_h: The unit direction in which the actuated jaw opens, `(3,)`.
        has_two_moving_jaws: Whether both jaws move, so that the gripper closes on its center.
        max_payload: Half of the mass that the jaws can hold, and that the arm can carry at two thirds of its reach.
    """

    mass: float
    trunk_bounds_h: np.ndarray
    front_x_h: float
    shoulder_pos_h: np.ndarray
    reach: float
    gripper_pos_h: np.ndarray
    jaw_span: tuple[float, float]
    finger_length: float
    fingertip_offset: float
    opening_direction_h: np.ndarray
    has_two_moving_jaws: bool
    max_payload: float


def get_mesh_vertices(model: mujoco.MjModel, geom_id: int) -> np.ndarray:
    """Return the vertices of a mesh geom in its own frame, `(vertices, 3)`, in m."""
    mesh_id = model.geom_dataid[geom_id]
    start = model.mesh_vertadr[mesh_id]
    return model.mesh_vert[start : start + model.mesh_vertnum[mesh_id]]


def get_collision_vertices(model: mujoco.MjModel, data: mujoco.MjData, geom_mask: np.ndarray) -> np.ndarray:
    """Return the vertices of the collision geoms in `geom_mask`, in the world frame, `(vertices, 3)`, in m.

    A primitive contributes the corners of its bounding box.
    """
    vertices_w = []
    for geom_id in np.flatnonzero(geom_mask & (model.geom_conaffinity > 0)):
        if model.geom_type[geom_id] == MESH:
            vertices = get_mesh_vertices(model, int(geom_id))
        else:
            vertices = model.geom_aabb[geom_id, :3] + BOX_CORNER_SIGNS * model.geom_aabb[geom_id, 3:]
        vertices_w.append(data.geom_xpos[geom_id] + vertices @ data.geom_xmat[geom_id].reshape(3, 3).T)
    return np.concatenate(vertices_w)


def get_jaw_vertices(robot: Robot, data: mujoco.MjData) -> list[np.ndarray]:
    """Return the collision vertices of each jaw, in the world frame, `(vertices, 3)`, in m."""
    model = robot.model
    return [get_collision_vertices(model, data, model.geom_bodyid == model.body(jaw).id) for jaw in robot.arm.jaws]


def get_gripper_axis(data: mujoco.MjData) -> np.ndarray:
    """Return the unit direction out of the jaws, in the world frame, `(3,)`."""
    return data.site(ARM + GRIPPER_SITE).xmat.reshape(3, 3)[:, 0]


def make_posed_data(robot: Robot, closed: bool = False) -> mujoco.MjData:
    """Return the state of `robot` as it stands at the origin in its default pose, with the gripper open or `closed`."""
    model = robot.model
    data = mujoco.MjData(model)
    data.qpos[2] = robot.legs.standing_height
    data.qpos[FREE_JOINT_QPOS_SIZE:] = robot.default_joint_pos
    if closed:
        closed_position = robot.arm.gripper_closed
        data.joint(robot.arm.servos[-1].joint).qpos = closed_position
        for follower_id, (offset, factor) in zip(model.eq_obj1id, model.eq_data[:, :2], strict=True):
            data.joint(follower_id).qpos = offset + factor * closed_position
    mujoco.mj_forward(model, data)
    return data


@lru_cache(8)
def measure_robot(robot: Robot) -> RobotDimensions:
    """Return the dimensions of `robot`. Raise InputError if a jaw has no collision geom near the gripper's tip."""
    model = robot.model
    data = make_posed_data(robot)
    closed_data = make_posed_data(robot, closed=True)
    joint_ids = [model.joint(servo.joint).id for servo in robot.arm.servos]
    shoulder_id = joint_ids[1]
    finger_id = joint_ids[-1]
    gripper_pos_h = data.site(ARM + GRIPPER_SITE).xpos.copy()
    gripper_axis_h = get_gripper_axis(data)

    finger_vertices = get_collision_vertices(model, closed_data, model.geom_bodyid == model.jnt_bodyid[finger_id])
    finger_length = float(np.ptp(finger_vertices @ gripper_axis_h))
    opening_direction_h, stroke, grip_force = _measure_finger_motion(robot, data, finger_id, finger_length)
    moving_jaw_count = 1 + len(robot.arm.followers)
    jaw_vertices = get_jaw_vertices(robot, closed_data)
    tip_depth = max((vertices @ gripper_axis_h).max() for vertices in jaw_vertices)
    pad_depth = tip_depth - finger_length / 3  # The pads are the outer third of the jaws.
    pads = [vertices[vertices @ gripper_axis_h > pad_depth] for vertices in jaw_vertices]
    closed_gap = _measure_pad_gap(robot, pads, opening_direction_h)

    anchors_h = np.vstack((data.xanchor[joint_ids[1:-1]], gripper_pos_h))
    reach = float(np.linalg.norm(np.diff(anchors_h, axis=0), axis=1).sum())
    jaw_payload = 2 * MIN_JAW_FRICTION * grip_force / moving_jaw_count / GRAVITY
    arm_payload = _compute_arm_payload(model, shoulder_id, reach)

    trunk_vertices = get_collision_vertices(model, data, model.geom_contype == CollisionGroup.TRUNK)
    quadruped_vertices = get_collision_vertices(model, data, model.geom_bodyid < model.jnt_bodyid[joint_ids[0]])
    return RobotDimensions(
        mass=float(model.body_mass.sum()),
        trunk_bounds_h=np.array((trunk_vertices.min(0), trunk_vertices.max(0))),
        front_x_h=float(quadruped_vertices[:, 0].max()),
        shoulder_pos_h=anchors_h[0],
        reach=reach,
        gripper_pos_h=gripper_pos_h,
        jaw_span=(closed_gap, closed_gap + moving_jaw_count * stroke),
        finger_length=finger_length,
        fingertip_offset=float(tip_depth - gripper_pos_h @ gripper_axis_h),
        opening_direction_h=opening_direction_h,
        has_two_moving_jaws=moving_jaw_count == 2,
        max_payload=max(float(min(jaw_payload, arm_payload)) / PAYLOAD_SAFETY_FACTOR, 0.0),
    )


def _measure_finger_motion(
    robot: Robot, data: mujoco.MjData, finger_id: int, finger_length: float
) -> tuple[np.ndarray, float, float]:
    """Return the actuated finger's opening direction, the useful stroke of its tip in m, and its force in N."""
    arm = robot.arm
    travel = arm.gripper_open - arm.gripper_closed
    effort_at_half_travel = arm.servos[-1].stiffness * abs(travel) / 2 + arm.squeeze
    effort = min(effort_at_half_travel, robot.model.jnt_actfrcrange[finger_id, 1])
    if robot.model.jnt_type[finger_id] == mujoco.mjtJoint.mjJNT_SLIDE:
        return np.sign(travel) * data.xaxis[finger_id], abs(travel), effort
    direction = np.sign(travel) * np.cross(data.xaxis[finger_id], get_gripper_axis(data))
    chord = 2 * finger_length * np.sin(min(abs(travel), MAX_USEFUL_JAW_ANGLE) / 2)
    return direction, float(chord), effort / finger_length


def _measure_pad_gap(robot: Robot, pads: list[np.ndarray], opening_direction: np.ndarray) -> float:
    """Return the gap between the vertices of the two `pads` along `opening_direction`, in m."""
    for jaw, pad in zip(robot.arm.jaws, pads, strict=True):
        if not len(pad):
            raise InputError(
                f"the collision shapes moved by {jaw.removeprefix(ARM)} do not reach the other jaw's tip; "
                "add a shape for that jaw, or set gripper.point.rpy so that x points out of the jaws"
            )
    lower_pad, upper_pad = sorted((pad @ opening_direction for pad in pads), key=np.mean)
    return max(float(upper_pad.min() - lower_pad.max()), 0.0)


def _compute_arm_payload(model: mujoco.MjModel, shoulder_id: int, reach: float) -> float:
    """Return the mass, in kg, that the shoulder's torque limit allows at `PAYLOAD_REACH_FRACTION` of `reach`."""
    max_moment = model.jnt_actfrcrange[shoulder_id, 1] / GRAVITY
    # The center of mass of the extended arm is at about a third of its reach.
    arm_moment = model.body_subtreemass[model.jnt_bodyid[shoulder_id]] * reach / 3
    return (max_moment - PAYLOAD_REACH_FRACTION * arm_moment) / (PAYLOAD_REACH_FRACTION * reach)
