"""Scales configs, whose defaults suit the B1 with its Z1, to a robot of another size."""

from collections.abc import Iterable
from dataclasses import astuple, is_dataclass, replace
from typing import Any, Protocol

import numpy as np

from locograsp.errors import InputError
from locograsp.robots.builtin.b1_z1 import B1_Z1
from locograsp.robots.dimensions import make_posed_data, measure_robot
from locograsp.robots.robot import ARM, GRIPPER_SITE, Robot

REFERENCE_ROBOT = B1_Z1
REFERENCE_GRASP_DISTANCE = 0.93  # m from the reference robot's trunk to an object that it grasps
MIN_SIDEWAYS_OPENING = 0.9  # the y component of the unit direction in which the jaws open
MIN_FORWARD_POINTING = 0.5  # the x component of the gripper's axis
MIN_NOSE_CLEARANCE_RATIO = 0.1
SIGNIFICANT_DIGITS = 4  # of a scaled value, so that a printed config stays readable


class RobotScaleFactors:
    """The ratios of a robot's dimensions to the reference robot's.

    Attributes:
        dimensions: The robot's own dimensions. `reference_dimensions` are the reference robot's.
        leg_length: The ratio of the standing heights.
        mass: The ratio of the total masses.
        arm_reach: The ratio of the reaches from the shoulder.
        shoulder_height: The ratio of the shoulders' heights.
        gripper_span: The ratio of the jaws' widest gaps.
        finger_length: The ratio of the jaws' lengths.
        nose_clearance: The ratio of the gaps between the nose and a grasped object, where a table's edge must fit.
        gripper_roll: The roll of the gripper in the default pose, in rad. It is not a ratio.
    """

    def __init__(self, robot: Robot) -> None:
        """Measure `robot`, and raise InputError if no scaling can make the tasks possible for it."""
        dimensions = measure_robot(robot)
        reference = measure_robot(REFERENCE_ROBOT)
        self.robot = robot
        self.dimensions = dimensions
        self.reference_dimensions = reference
        self.leg_length = robot.legs.standing_height / REFERENCE_ROBOT.legs.standing_height
        self.mass = dimensions.mass / reference.mass
        self.arm_reach = dimensions.reach / reference.reach
        self.shoulder_height = dimensions.shoulder_pos_h[2] / reference.shoulder_pos_h[2]
        self.gripper_span = dimensions.jaw_span[1] / reference.jaw_span[1]
        self.finger_length = dimensions.finger_length / reference.finger_length
        grasp_distance = self.scale_forward_position(REFERENCE_GRASP_DISTANCE)
        self.nose_clearance = (grasp_distance - dimensions.front_x_h) / (REFERENCE_GRASP_DISTANCE - reference.front_x_h)
        gripper_rotation = make_posed_data(robot).site(ARM + GRIPPER_SITE).xmat.reshape(3, 3)
        self.gripper_roll = float(np.arctan2(gripper_rotation[2, 1], gripper_rotation[2, 2]))
        if (
            abs(dimensions.opening_direction_h[1]) < MIN_SIDEWAYS_OPENING
            or gripper_rotation[0, 0] < MIN_FORWARD_POINTING
        ):
            raise InputError(f"at rest {robot.name}'s gripper must point ahead and open sideways; change arm.rest")
        if self.nose_clearance < MIN_NOSE_CLEARANCE_RATIO:
            raise InputError(f"{robot.name}'s arm hardly reaches past its nose; move arm.mount forward")

    def scale_forward_position(self, reference_x: float) -> float:
        """Return the distance ahead of the trunk, in m, that is the same fraction of the arm's reach."""
        return self.dimensions.shoulder_pos_h[0] + self.arm_reach * (reference_x - REFERENCE_ROBOT.mount[0])

    def scale_height(self, reference_z: float) -> float:
        """Return the height above the ground, in m, that is the same fraction of the arm's reach."""
        return self.dimensions.shoulder_pos_h[2] + self.arm_reach * (
            reference_z - self.reference_dimensions.shoulder_pos_h[2]
        )


class ScalableConfig(Protocol):
    """A config dataclass that knows which of its fields depend on the robot's size."""

    def compute_scaled_fields(self, scale: RobotScaleFactors) -> dict[str, Any]:
        """Return the new value of each such field."""


def scale_range(values: Iterable[float], factor: float) -> tuple:
    """Return each of `values` times `factor`."""
    return tuple(factor * value for value in values)


def scale_config_to_robot[ConfigT: ScalableConfig](config: ConfigT, robot: Robot) -> ConfigT:
    """Return `config`, which suits the reference robot, for `robot`."""
    if has_reference_dimensions(robot):
        return config
    scaled_fields = config.compute_scaled_fields(RobotScaleFactors(robot))
    assert is_dataclass(config) and not isinstance(config, type)
    return replace(config, **_round_floats(scaled_fields))


def has_reference_dimensions(robot: Robot) -> bool:
    """Return whether every dimension of `robot` equals that of the reference robot."""
    pairs = zip(astuple(measure_robot(robot)), astuple(measure_robot(REFERENCE_ROBOT)), strict=True)
    return all(np.array_equal(own, reference) for own, reference in pairs)


def _round_floats(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.{SIGNIFICANT_DIGITS}g}")
    if isinstance(value, tuple):
        return tuple(_round_floats(entry) for entry in value)
    if isinstance(value, dict):
        return {key: _round_floats(entry) for key, entry in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **_round_floats(vars(value)))
    return value
