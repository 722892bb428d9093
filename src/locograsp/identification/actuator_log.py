"""A log of joints under PD control, whatever file it came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from locograsp.errors import InputError

MIN_DURATION_S = 2.0
MAX_DURATION_S = 600.0
MAX_SAMPLE_INTERVAL_S = 0.1
GAIN_TOLERANCE = 1e-3  # of a gain's largest value


class JointSignals(NamedTuple):
    """The log of one joint. A prismatic joint has m and N in place of rad and N m.

    Attributes:
        pos: The measured position at each `ActuatorLog.time`, in rad.
        vel: The measured velocity at those times, in rad/s.
        setpoint: The position target from each `ActuatorLog.setpoint_time` until the next, in rad. It absorbs any
            target velocity and feedforward torque.
        stiffness: The position gain, in N m/rad.
        damping: The velocity gain, in N m s/rad.
    """

    pos: np.ndarray
    vel: np.ndarray
    setpoint: np.ndarray
    stiffness: float
    damping: float


@dataclass(frozen=True)
class ActuatorLog:
    """The commands and measurements of some joints of a machine whose base is still.

    Attributes:
        path: The file that it was read from.
        time: The time of each measurement, `(samples,)`, in s from the first.
        setpoint_time: The time at which each setpoint was sent, `(setpoints,)`, in s from the first measurement.
        joints: The signals of each joint, by the name that the file gives it.
    """

    path: Path
    time: np.ndarray
    setpoint_time: np.ndarray
    joints: dict[str, JointSignals]

    def __post_init__(self) -> None:
        """Raise InputError unless the samples are in order, without gaps, and of a usable duration."""
        intervals = np.diff(self.time)
        invalid_indices = np.flatnonzero((intervals <= 0) | (intervals > MAX_SAMPLE_INTERVAL_S))
        if len(invalid_indices):
            index = invalid_indices[0]
            raise InputError(
                f"{self.path}: the time goes from {self.time[index]:g} to {self.time[index + 1]:g} after its start; "
                f"give one continuous log, in seconds, with samples at most {MAX_SAMPLE_INTERVAL_S} s apart"
            )
        if not MIN_DURATION_S <= self.time[-1] <= MAX_DURATION_S:
            raise InputError(
                f"{self.path} lasts {self.time[-1]:.1f} s; give from {MIN_DURATION_S:g} to {MAX_DURATION_S:g} s"
            )


def get_constant_gain(values: np.ndarray, description: str, may_be_zero: bool = False) -> float:
    """Return the value of a gain that stays constant. `description` names it and its file in an error."""
    if np.ptp(values) > GAIN_TOLERANCE * abs(values).max():
        raise InputError(
            f"{description} varies from {values.min():g} to {values.max():g}; cut the log to where it is constant"
        )
    gain = float(values.mean())
    if gain < 0 or not (gain or may_be_zero):
        raise InputError(f"{description} is {gain:g}; log the joint under PD control, with positive gains")
    return gain
