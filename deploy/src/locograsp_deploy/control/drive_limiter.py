"""The position, speed, gain and torque limits that every drive passes before it is sent."""

from collections.abc import Sequence

import numpy as np

from locograsp_deploy.common.constants import CONTROL_PERIOD_S, LEG_JOINT_COUNT
from locograsp_deploy.common.manifest import JointSpec
from locograsp_deploy.drivers import Drive, Reading

# These are multiples of the trained gains. An arm's gains never exceed its trained ones.
MAX_LEG_STIFFNESS_SCALE = 2.0
MAX_LEG_DAMPING_SCALE = 3.0


class DriveLimiter:
    """Limits a stream of drives for the legs or for the arm."""

    def __init__(self, joints: Sequence[JointSpec], initial_drive: Drive) -> None:
        """Take the limits from `joints`. The first position targets are rate-limited from those of `initial_drive`."""
        low_pos, high_pos = np.array([joint.range for joint in joints]).T
        self._max_speed = np.array([joint.speed for joint in joints])
        self._max_torque = np.array([joint.torque for joint in joints])
        max_stiffness = np.array([joint.stiffness for joint in joints])
        max_damping = np.array([joint.damping for joint in joints])
        if len(joints) == LEG_JOINT_COUNT:
            max_stiffness = MAX_LEG_STIFFNESS_SCALE * max_stiffness
            max_damping = MAX_LEG_DAMPING_SCALE * max_damping
        zeros = np.zeros(len(joints))
        # These three have one row for each field of a drive, `(5, joint_count)`.
        self._lower_bounds = np.array(Drive(low_pos, -self._max_speed, -self._max_torque, zeros, zeros))
        self._upper_bounds = np.array(Drive(high_pos, self._max_speed, self._max_torque, max_stiffness, max_damping))
        self._last_values = np.clip(initial_drive, self._lower_bounds, self._upper_bounds)
        # How far each position target may move now. It accumulates between the steps of the 50 Hz policy, whose
        # targets jump.
        self._travel_budget = np.zeros(len(joints))

    def limit_drive(self, drive: Drive, reading: Reading | None, elapsed_s: float) -> Drive:
        """Return `drive` within all limits. A value that is not finite keeps its previous value.

        Args:
            drive: The requested drive.
            reading: The current state. Without it, the total torque cannot be computed and is not limited.
            elapsed_s: The time since the previous call.
        """
        values = np.array(drive, float)
        values = np.where(np.isfinite(values), values, self._last_values)
        clipped_drive = Drive(*values.clip(self._lower_bounds, self._upper_bounds))
        limited_drive = clipped_drive._replace(pos=self._limit_target_speed(clipped_drive.pos, elapsed_s))
        self._last_values = np.array(limited_drive)
        if reading is None:
            return limited_drive
        return self._limit_total_torque(limited_drive, reading)

    def _limit_target_speed(self, target_pos: np.ndarray, elapsed_s: float) -> np.ndarray:
        last_pos = Drive(*self._last_values).pos
        budget = np.minimum(self._travel_budget + self._max_speed * elapsed_s, self._max_speed * CONTROL_PERIOD_S)
        displacement = (target_pos - last_pos).clip(-budget, budget)
        self._travel_budget = budget - abs(displacement)
        return last_pos + displacement

    def _limit_total_torque(self, drive: Drive, reading: Reading) -> Drive:
        """Scale all three terms of the PD law, which meets the limit exactly and leaves the targets unchanged."""
        pd_torque = drive.stiffness * (drive.pos - reading.pos) + drive.damping * (drive.vel - reading.vel)
        scale = self._max_torque / np.maximum(abs(pd_torque + drive.torque), self._max_torque)
        return Drive(drive.pos, drive.vel, scale * drive.torque, scale * drive.stiffness, scale * drive.damping)
