"""The range and rate limits of the commands to the low-level controller."""

from collections.abc import Mapping, Sequence

import numpy as np

from locograsp_deploy.common.constants import DECISION_PERIOD_S, LEG_JOINT_COUNT, NamedArrays
from locograsp_deploy.common.manifest import CommandBounds, JointSpec, Manifest

CALIBRATION_ARM_SPEED = 0.6  # rad/s
EXCITATION_ARM_SPEED = 1.2  # rad/s


class CommandLimiter:
    """Keeps commands within the range and the rate that the low-level controller accepts.

    Attributes:
        bounds: The limits of each field of a command.
        default_command: The command that holds the default pose, clipped to `bounds`.
    """

    def __init__(self, bounds: Mapping[str, CommandBounds], default_command: Mapping[str, Sequence[float]]) -> None:
        """Store `bounds`, and those fields of `default_command` that have bounds."""
        self.bounds = bounds
        self.default_command: NamedArrays = {
            name: np.clip(default_command[name], field_bounds.low, field_bounds.high, dtype=float)
            for name, field_bounds in bounds.items()
        }

    def is_valid(self, command: NamedArrays) -> bool:
        """Return whether `command` has exactly the fields and shapes of `default_command`, and is finite."""
        if command.keys() != self.default_command.keys():
            return False
        return all(
            value.shape == self.default_command[name].shape and np.isfinite(value).all()
            for name, value in command.items()
        )

    def step_towards(self, command: NamedArrays, target: NamedArrays, step_scale: float) -> NamedArrays:
        """Return `command` after one decision along the straight line to `target`.

        Args:
            command: The current command.
            target: The target of some or all fields. It is clipped to `bounds`, and the other fields do not change.
            step_scale: The factor on each field's largest change in one decision.
        """
        next_command = dict(command)
        for name, value in target.items():
            field_bounds = self.bounds[name]
            clipped_value = np.clip(value, field_bounds.low, field_bounds.high)
            difference = clipped_value - command[name]
            remaining_steps = abs(difference).max() / (step_scale * field_bounds.step)
            if remaining_steps <= 1:
                next_command[name] = clipped_value
            else:
                next_command[name] = command[name] + difference / remaining_steps
        return next_command


def make_command_limiter(manifest: Manifest) -> CommandLimiter:
    """Return the limiter for the exported low-level policy, which has the limits of training."""
    return CommandLimiter(manifest.command_limits, manifest.rest_command)


def make_calibration_limiter(manifest: Manifest) -> CommandLimiter:
    """Return the limiter for calibration, in which the arm takes joint targets and the gripper keeps its own."""
    return _make_arm_joint_limiter(manifest.joints[LEG_JOINT_COUNT:-1], CALIBRATION_ARM_SPEED)


def make_excitation_limiter(manifest: Manifest) -> CommandLimiter:
    """Return the limiter for excitation, in which the arm and the gripper take joint targets."""
    return _make_arm_joint_limiter(manifest.joints[LEG_JOINT_COUNT:], EXCITATION_ARM_SPEED)


def _make_arm_joint_limiter(joints: Sequence[JointSpec], max_speed: float) -> CommandLimiter:
    """Return a limiter of `arm_pos` for `joints`, at `max_speed` in rad/s. The robot does not walk."""
    low, high = zip(*(joint.range for joint in joints), strict=True)
    bounds = {
        "arm_pos": CommandBounds(low, high, step=max_speed * DECISION_PERIOD_S),
        "velocity": CommandBounds(low=(0, 0), high=(0, 0)),
    }
    return CommandLimiter(bounds, {"arm_pos": [joint.default for joint in joints], "velocity": (0, 0)})


def are_commands_equal(first: NamedArrays, second: NamedArrays) -> bool:
    """Return whether each field of `first` has the same value in `second`, which may have more fields."""
    return all(np.array_equal(value, second[name]) for name, value in first.items())


def make_standing_command(command: NamedArrays) -> NamedArrays:
    """Return a copy of `command` with zero forward speed and yaw rate."""
    return command | {"velocity": np.zeros(2)}
