"""Wraps a driver, so that only validated readings come out and only limited drives go in."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from locograsp_deploy.common.constants import CONTROL_PERIOD_S
from locograsp_deploy.control.drive_limiter import MAX_LEG_STIFFNESS_SCALE, DriveLimiter
from locograsp_deploy.drivers import Corrupt, Drive, Driver, Reading
from locograsp_deploy.errors import InputError

# No true reading exceeds these three bounds.
MAX_RANGE_EXCESS = 1.6  # rad beyond a joint's range
MAX_SPEED_SCALE = 20.0  # times a joint's speed limit
MAX_IMU_VALUE = 40.0  # rad of tilt, or rad/s

MAX_READING_AGE_S = 5 * CONTROL_PERIOD_S  # An older reading is not used to limit the torque.
DRIVER_ERRORS = (Corrupt, OSError, InputError)

# Each leg has a hip, a thigh and a calf joint, which is the knee.
HIP_JOINTS = slice(0, None, 3)
KNEE_JOINTS = slice(2, None, 3)
MAX_FOLDED_EXTENSION = 0.25  # as a fraction of a knee's travel from folded to standing
# These multiples of the trained gains apply to a driver that declares no `posture_gains`.
POSTURE_STIFFNESS_SCALE = MAX_LEG_STIFFNESS_SCALE
POSTURE_DAMPING_SCALE = 1.5

LOAD_BEARING_ARM_JOINTS = slice(0, 3)
FOLDED_ARM_TOLERANCE = 0.2  # rad


class DriverPhase(Enum):
    """Selects the driver's method that sends in each period: `probe`, `engage`, `send`, `release`, or none."""

    PROBING = auto()
    ENGAGING = auto()
    DRIVING = auto()
    RELEASING = auto()
    RELEASED = auto()


class _DriveTransition(NamedTuple):
    """The last two target drives. They are replaced as one object, so that the sending thread sees no mixture."""

    previous: Drive
    current: Drive
    start_time: float


class HardwareInterface:
    """The legs or the arm, behind a driver.

    One loop calls `receive_state` and `send_command`, and another thread may call the other methods. Every `now` is
    in s, on the control loop's clock.

    Attributes:
        driver: The driver.
        folded_pos: The joint positions in which the machine is safe without power.
        default_pos: The policy's default joint positions.
        stiffness: The trained position gains.
        damping: The trained velocity gains.
        travel_per_radian: How far each joint moves for one radian of its motor.
        phase: The driver's phase.
        is_open: Whether the driver has been opened.
        reading: The last valid reading, if there has been one.
        last_receive_time: When that reading arrived.
        error_message: The driver's latest error since that reading, or "".
        is_corrupt: Whether the latest error in reading was an invalid state.
    """

    def __init__(self, driver: Driver, interpolate_targets: bool = False) -> None:
        """Wrap `driver`. With `interpolate_targets`, position targets move linearly over each control period."""
        self.driver = driver
        self.folded_pos = np.array(driver.rest)
        self.default_pos = np.array([joint.default for joint in driver.joints])
        self.stiffness = np.array([joint.stiffness for joint in driver.joints])
        self.damping = np.array([joint.damping for joint in driver.joints])
        self.travel_per_radian = np.array([joint.per_radian for joint in driver.joints])
        self.phase = DriverPhase.PROBING
        self.is_open = False
        self.reading: Reading | None = None
        self.last_receive_time = -math.inf
        self.error_message = ""
        self.is_corrupt = False

        self._interpolate_targets = interpolate_targets
        self._last_send_time = -math.inf
        self._send_count = 0
        self._receive_count = 0
        self._remote_disconnect_time: float | None = None
        unpowered_drive = self.make_holding_drive(self.folded_pos, stiffness_scale=0)
        self._transition = _DriveTransition(unpowered_drive, unpowered_drive, 0.0)
        self._limiter = DriveLimiter(driver.joints, unpowered_drive)

    @property
    def target_drive(self) -> Drive:
        """The latest requested drive, before any limit."""
        return self._transition.current

    def make_holding_drive(self, pos: np.ndarray, stiffness_scale: float = 1.0, damping_scale: float = 1.0) -> Drive:
        """Return a drive that holds `pos` with these multiples of the trained gains."""
        return Drive(
            pos=pos,
            vel=np.zeros_like(pos),
            torque=np.zeros_like(pos),
            stiffness=stiffness_scale * self.stiffness,
            damping=damping_scale * self.damping,
        )

    def make_posture_drive(self, pos: np.ndarray) -> Drive:
        """Return a drive that holds the legs at `pos` with the gains for rising and sitting."""
        if self.driver.posture_gains is None:
            return self.make_holding_drive(pos, POSTURE_STIFFNESS_SCALE, POSTURE_DAMPING_SCALE)
        stiffness, damping = np.array(self.driver.posture_gains, float)
        return self.make_holding_drive(pos)._replace(stiffness=stiffness, damping=damping)

    def get_measured_pos(self) -> np.ndarray:
        """Return a float64 copy of the joint positions in the last reading, which must exist."""
        assert self.reading is not None
        return self.reading.pos.astype(float)

    def get_measured_torque(self) -> np.ndarray:
        """Return the joint torques in the last reading, which must exist. They are NaN if the machine reports none."""
        assert self.reading is not None
        if self.reading.torque is None:
            return np.full(len(self.reading.pos), np.nan)
        return self.reading.torque

    def compute_knee_extension(self) -> np.ndarray:
        """Return each leg's measured extension, `(4,)`: 0 when it is folded, and 1 when it is standing."""
        travel = self.get_measured_pos() - self.folded_pos
        full_travel = self.default_pos - self.folded_pos
        return travel[KNEE_JOINTS] / full_travel[KNEE_JOINTS]

    def has_unfolded_leg(self) -> bool:
        """Return whether the last reading shows a leg that may be carrying the robot."""
        if self.reading is None:
            return False
        return bool(self.compute_knee_extension().max() > MAX_FOLDED_EXTENSION)

    def is_arm_folded(self) -> bool:
        """Return whether the arm's load-bearing joints are measured to be folded. An unpowered wrist may droop."""
        if self.reading is None:
            return False
        error = abs(self.reading.pos - self.folded_pos)
        return bool(error[LOAD_BEARING_ARM_JOINTS].max() < FOLDED_ARM_TOLERANCE)

    def get_remote_outage_s(self) -> float:
        """Return for how long consecutive readings have shown the remote as disconnected."""
        if self._remote_disconnect_time is None:
            return 0.0
        return self.last_receive_time - self._remote_disconnect_time

    def get_reply_fraction(self) -> float:
        """Return the number of valid readings for each packet sent, at most 1."""
        return self._receive_count / max(self._send_count, self._receive_count, 1)

    def describe_problem(self) -> str:
        """Return the driver's latest error, or its advice for a machine that does not reply."""
        return self.error_message or self.driver.advice

    def engage(self, drive: Drive, now: float) -> None:
        """Start switching the machine to following drives, of which `drive` is the first."""
        self._limiter = DriveLimiter(self.driver.joints, drive)
        self._transition = _DriveTransition(drive, drive, now)
        self.phase = DriverPhase.ENGAGING  # This is last, because the sending thread then uses the other two.

    def set_target_drive(self, drive: Drive, now: float) -> None:
        """Make `drive` the target of the following packets."""
        self._transition = _DriveTransition(self.target_drive, drive, now)

    def release(self) -> None:
        """Start switching the motors off. A machine that was never engaged is sent nothing more."""
        if self.phase in (DriverPhase.PROBING, DriverPhase.RELEASED):
            self.phase = DriverPhase.RELEASED
        else:
            self.phase = DriverPhase.RELEASING

    def receive_state(self, now: float) -> None:
        """Open the driver if necessary, and store its newest reading if that is valid, or else its error."""
        try:
            if not self.is_open:
                self.driver.open()
                self.is_open = True
            reading = self.driver.read()
            if reading is None:
                return
            if not self._is_plausible(reading):
                raise Corrupt("a state holds NaN, or a value that no joint can have")
        except DRIVER_ERRORS as error:
            self.error_message = str(error)
            self.is_corrupt = isinstance(error, Corrupt)
        else:
            self._store_reading(reading, now)

    def send_command(self, now: float) -> None:
        """Send one packet, as the phase requires. An error of the driver is stored in `error_message`."""
        phase = self.phase
        if not self.is_open or phase == DriverPhase.RELEASED:
            return
        try:
            self._call_driver(phase, now)
        except DRIVER_ERRORS as error:
            self.error_message = str(error)
        self._last_send_time = now
        self._send_count += 1

    def step(self, now: float) -> None:
        """Receive the newest state, and then send one packet."""
        self.receive_state(now)
        self.send_command(now)

    def close(self) -> None:
        """Close the driver, if it was opened."""
        if self.is_open:
            self.driver.close()

    def _is_plausible(self, reading: Reading) -> bool:
        """Return whether a real machine can give `reading`. NaN fails each of the comparisons."""
        driver = self.driver
        margin = MAX_RANGE_EXCESS * self.travel_per_radian
        is_pos_valid = (reading.pos > driver.low - margin) & (reading.pos < driver.high + margin)
        is_vel_valid = abs(reading.vel) < MAX_SPEED_SCALE * driver.top_speed
        if not (is_pos_valid & is_vel_valid).all():
            return False
        return all(values is None or abs(values).max() < MAX_IMU_VALUE for values in (reading.tilt, reading.gyro_b))

    def _store_reading(self, reading: Reading, now: float) -> None:
        self.reading = reading
        self.last_receive_time = now
        self.error_message = ""
        self.is_corrupt = False
        self._receive_count += 1
        if not reading.remote.disconnected:
            self._remote_disconnect_time = None
        elif self._remote_disconnect_time is None:
            self._remote_disconnect_time = now

    def _call_driver(self, phase: DriverPhase, now: float) -> None:
        if phase == DriverPhase.PROBING:
            self.driver.probe()
            return
        drive = self._compute_limited_drive(now)
        if phase == DriverPhase.DRIVING:
            self.driver.send(drive)
        elif phase == DriverPhase.RELEASING:
            if self.driver.release(drive, self.is_arm_folded()):
                self.phase = DriverPhase.RELEASED
        else:
            is_engaged = self.driver.engage(drive)
            if is_engaged and self.phase == DriverPhase.ENGAGING:  # Another thread may have called `release` meanwhile.
                self.phase = DriverPhase.DRIVING

    def _compute_limited_drive(self, now: float) -> Drive:
        previous_drive, drive, start_time = self._transition
        if self._interpolate_targets:
            fraction = min((now - start_time + self.driver.period) / CONTROL_PERIOD_S, 1)
            drive = drive._replace(pos=previous_drive.pos + fraction * (drive.pos - previous_drive.pos))
        recent_reading = self.reading if now - self.last_receive_time < MAX_READING_AGE_S else None
        return self._limiter.limit_drive(drive, recent_reading, now - self._last_send_time)
