"""Robot models: built-in ones from published specifications, and a user's from a robot file."""

from pathlib import Path

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp.robots.builtin.b1_z1 import B1_Z1
from locograsp.robots.builtin.go1_wx250s import GO1_WX250S
from locograsp.robots.robot import Robot
from locograsp.robots.robot_file import load_robot_file

__all__ = ["B1_Z1", "GO1_WX250S", "ROBOTS", "Robot", "get_robot", "is_robot_file"]

ROBOTS = {robot.name: robot for robot in (B1_Z1, GO1_WX250S)}


def is_robot_file(name: str) -> bool:
    """Return whether `name` has the suffix of a robot file."""
    return name.lower().endswith((".yaml", ".yml"))


def get_robot(name: str) -> Robot:
    """Return the built-in robot `name`, or load the robot file whose path is `name`."""
    if name in ROBOTS:
        return ROBOTS[name]
    if not is_robot_file(name):
        raise InputError(f"{make_unknown_choice_error('robot', name, ROBOTS)}, or give a robot file")
    return load_robot_file(Path(name)).robot
