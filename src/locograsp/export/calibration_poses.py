"""Where the calibration board stands before the lying robot, and the arm poses from which the wrist camera sees it."""

import mujoco
import numpy as np
import torch
from scipy.spatial.transform import Rotation

from locograsp.control.arm_kinematics import ArmKinematics
from locograsp.control.types import LEG_JOINT_COUNT
from locograsp.robots import Robot
from locograsp.robots.dimensions import measure_robot
from locograsp.robots.robot import TRUNK
from locograsp.tasks.articulation import ROOT_QPOS_SIZE

BOARD_DISTANCE = 0.5  # m ahead of the nose
BOARD_HEIGHT = 0.12  # m above the trunk's center
BOARD_LEAN = np.radians(40)  # back from upright
UPRIGHT_BOARD_ROTATION_B = np.array(((0, 0, 1), (-1, 0, 0), (0, -1, 0)))

POSE_COUNT = 14
CANDIDATE_COUNT = 120_000
MAX_JOINT_OFFSET = 1.1  # rad from the default pose
JOINT_LIMIT_MARGIN = 0.05  # rad
MIN_VIEW_DISTANCE = 0.35  # m
MAX_VIEW_DISTANCE = 0.75  # m
MAX_OFF_AXIS_ANGLE = np.radians(11)  # between the optical axis and the board's center
MAX_INCIDENCE_ANGLE = np.radians(50)  # between the line of sight and the board's normal
PATH_SAMPLE_COUNT = 12
GRIPPER_CLEARANCE = 0.17  # m from the board, which a person positions by eye, and above the trunk's center


def compute_board_pose(robot: Robot) -> np.ndarray:
    """Return the 3x4 transform of the board's center in the trunk's frame: x right, y down and z into the paper."""
    nose_x = measure_robot(robot).trunk_bounds_h[1, 0]
    rotation_b = Rotation.from_euler("y", BOARD_LEAN).as_matrix() @ UPRIGHT_BOARD_ROTATION_B
    return np.column_stack((rotation_b, (nose_x + BOARD_DISTANCE, 0, BOARD_HEIGHT)))


def select_viewing_poses(robot: Robot, arm: ArmKinematics) -> np.ndarray:
    """Return arm joint positions, `(poses, joints)`, whose camera orientations differ as much as possible.

    From each pose the wrist camera sees the board, and a straight path from the default pose to it is free.
    """
    default_pos = np.array([servo.default for servo in robot.arm.servos[:-1]])
    wrist_cameras = [camera for camera in robot.cameras if camera.body != TRUNK]
    if not wrist_cameras:
        return np.empty((0, len(default_pos)))
    lower_limits, upper_limits = arm.joint_limits.numpy()
    lower_bounds = np.maximum(default_pos - MAX_JOINT_OFFSET, lower_limits + JOINT_LIMIT_MARGIN)
    upper_bounds = np.minimum(default_pos + MAX_JOINT_OFFSET, upper_limits - JOINT_LIMIT_MARGIN)
    candidates = np.random.default_rng(0).uniform(lower_bounds, upper_bounds, (CANDIDATE_COUNT, len(default_pos)))
    wrist_b = arm(torch.tensor(candidates, dtype=torch.float32)).links[:, -1].numpy()
    rotations_b = wrist_b[..., :3] @ wrist_cameras[0].rotation
    sees_board = _is_board_in_view(compute_board_pose(robot), wrist_b @ (*wrist_cameras[0].pos, 1), rotations_b)
    candidates = candidates[sees_board]
    rotations_b = rotations_b[sees_board]

    selected: list[int] = []
    distance_to_selected = np.full(len(candidates), np.inf)  # farthest-point sampling of the orientations
    while len(selected) < POSE_COUNT and distance_to_selected.any():
        index = int(distance_to_selected.argmax())
        distance_to_selected[index] = 0
        if _is_path_free(robot, arm, default_pos, candidates[index]):
            selected.append(index)
            distances = np.linalg.norm(rotations_b - rotations_b[index], axis=(1, 2))
            distance_to_selected = np.minimum(distance_to_selected, distances)
    return candidates[selected]


def _is_board_in_view(board_b: np.ndarray, camera_pos_b: np.ndarray, camera_rot_b: np.ndarray) -> np.ndarray:
    to_board_b = board_b[:, 3] - camera_pos_b
    distance = np.linalg.norm(to_board_b, axis=-1)
    direction_b = to_board_b / distance[:, None]
    is_centered = (direction_b * camera_rot_b[..., 0]).sum(-1) > np.cos(MAX_OFF_AXIS_ANGLE)
    is_facing = direction_b @ board_b[:, 2] > np.cos(MAX_INCIDENCE_ANGLE)
    return is_centered & is_facing & (distance > MIN_VIEW_DISTANCE) & (distance < MAX_VIEW_DISTANCE)


def _is_path_free(robot: Robot, arm: ArmKinematics, start_pos: np.ndarray, end_pos: np.ndarray) -> bool:
    path = np.linspace(start_pos, end_pos, PATH_SAMPLE_COUNT)
    board_b = compute_board_pose(robot)
    gripper_b = arm(torch.tensor(path[1:], dtype=torch.float32)).pos_b.numpy()
    board_distance = (board_b[:, 3] - gripper_b) @ board_b[:, 2]
    if board_distance.min() < GRIPPER_CLEARANCE or gripper_b[:, 2].min() < GRIPPER_CLEARANCE:
        return False
    data = mujoco.MjData(robot.model)
    data.qpos[ROOT_QPOS_SIZE:] = robot.default_joint_pos
    first_arm_index = ROOT_QPOS_SIZE + LEG_JOINT_COUNT
    for arm_pos in path:
        data.qpos[first_arm_index : first_arm_index + len(arm_pos)] = arm_pos
        mujoco.mj_forward(robot.model, data)
        if data.ncon:
            return False
    return True
