"""Loads a user's robot from a robot file and the vendors' models that it names."""

from pathlib import Path
from typing import NamedTuple

from locograsp.errors import InputError
from locograsp.robots.actuator_settings import get_joints
from locograsp.robots.arm_import import import_arm
from locograsp.robots.collision_geometry import convert_to_floats
from locograsp.robots.description import RobotDescription, build_robot
from locograsp.robots.dimensions import measure_robot
from locograsp.robots.file_schema import LinkFrameSection, RobotModelFile
from locograsp.robots.gripper_linkage import check_opening_direction
from locograsp.robots.kinematic_tree import KinematicTree
from locograsp.robots.model_import import import_model
from locograsp.robots.quadruped_import import import_quadruped
from locograsp.robots.robot import ARM, TRUNK, PinholeCamera, Robot
from locograsp_deploy.common.yaml_file import read_yaml


class LoadedRobot(NamedTuple):
    """A robot, and the names of the links whose collision mesh is absent and has been replaced by a primitive."""

    robot: Robot
    links_missing_collision_mesh: list[str]


def load_robot_file(path: Path) -> LoadedRobot:
    """Load and validate the robot file at `path`. Raise InputError if it or one of its models is invalid."""
    settings = read_yaml(path, RobotModelFile, "docs/robots.md")
    try:
        legs_tree = KinematicTree(import_model(settings.legs.model), floating_base=True)
        arm_tree = KinematicTree(import_model(settings.arm.model))
        robot = build_robot(_make_description(settings, legs_tree, arm_tree))
        check_opening_direction(robot)
        measure_robot(robot)  # It refuses jaws that have no pads.
    except ValueError as error:  # This covers InputError and the errors of MuJoCo's compiler.
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: {cause}") from error
    missing_links = legs_tree.source.links_missing_collision_mesh + arm_tree.source.links_missing_collision_mesh
    return LoadedRobot(robot, missing_links)


def _make_description(settings: RobotModelFile, legs_tree: KinematicTree, arm_tree: KinematicTree) -> RobotDescription:
    legs, standing_height = import_quadruped(settings.legs, legs_tree)
    arm, gripper = import_arm(settings.arm, settings.gripper, arm_tree)
    kept_joints = [joint.name for joint in get_joints(arm.links)]
    trunk_cameras = []
    arm_cameras = []
    for name, frame in settings.cameras.items():
        if frame.link == TRUNK:
            trunk_cameras.append(PinholeCamera(name, TRUNK, frame.pos, frame.rpy))
        else:
            arm_cameras.append(_make_arm_camera(name, frame, arm_tree, kept_joints, gripper.link))
    if not arm_cameras:
        raise InputError("no camera is on the arm; put one on the gripper's link")
    cameras = tuple(trunk_cameras + arm_cameras)
    return RobotDescription(settings.name, legs, arm, standing_height, settings.arm.mount, gripper, cameras)


def _make_arm_camera(
    name: str, frame: LinkFrameSection, tree: KinematicTree, kept_joints: list[str], gripper_link: str
) -> PinholeCamera:
    try:
        pose = tree.resolve_pose(frame.link, frame.pos, frame.rpy, kept_joints)
    except InputError as error:
        raise InputError(f"cameras.{name}.link: {error}, or `{TRUNK}`") from error
    if pose.joint != gripper_link:
        raise InputError(f"cameras.{name}.link is {frame.link}; put the camera on `{TRUNK}`, or on the gripper's link")
    rpy = pose.rotation.as_euler("xyz", suppress_warnings=True)
    return PinholeCamera(name, ARM + gripper_link, convert_to_floats(pose.pos), convert_to_floats(rpy))
