"""The contract test that every driver must pass, built in or not. It needs no test framework."""

import time
from collections.abc import Callable

import numpy as np

from locograsp_deploy.common.constants import CONTROL_PERIOD_S, LEG_JOINT_COUNT
from locograsp_deploy.drivers import Drive, Driver, Reading

STEP_SIZE = 0.3  # rad of the motor, by which each joint is moved
STEP_DURATION_S = 0.4
# A joint must move by between these fractions of a step in its target.
MIN_STEP_RESPONSE = 0.2
MAX_STEP_RESPONSE = 1.4
MAX_DRIFT = 0.1  # rad of the motor, by which a joint that must stay still may move

FIRST_READING_DURATION_S = 0.2
PROBE_DURATION_S = 0.5
UNFOLD_WAYPOINT_COUNT = 40
WAYPOINT_DURATION_S = 0.05
TAKEOVER_DURATION_S = 0.3
INVALID_VELOCITIES = (np.nan, np.inf, -1e30)
RECOVERY_DURATION_S = 0.1
ENGAGE_TIMEOUT_S = 2.0
RELEASE_TIMEOUT_S = 5.0


class _DriverRunner:
    """Calls one driver as the runtime does: in each period, `read` and then one method that sends."""

    def __init__(self, driver: Driver, wait: Callable[[float], object]) -> None:
        self.driver = driver
        self.is_legs = len(driver.names) == LEG_JOINT_COUNT
        self.travel_per_radian = np.array([joint.per_radian for joint in driver.joints])
        self._wait = wait

    def run_for(self, duration_s: float, send: Callable[[], object]) -> Reading:
        """Call `send` in each period of `duration_s`, and return the last reading."""
        latest_reading = None
        for _ in range(round(duration_s / self.driver.period)):
            latest_reading = self.driver.read() or latest_reading
            send()
            self._wait(self.driver.period)
        assert latest_reading is not None, "`read` must give a state while packets are sent"
        return latest_reading

    def run_until_true(self, method_name: str, send: Callable[[], bool], timeout_s: float) -> None:
        """Call `send`, which calls the driver's `method_name`, until it returns True and there has been a reading."""
        latest_reading = None
        for _ in range(round(timeout_s / self.driver.period)):
            latest_reading = self.driver.read() or latest_reading
            is_done = send()
            self._wait(self.driver.period)
            if is_done and latest_reading is not None:
                return
        raise AssertionError(f"`{method_name}` must return True within {timeout_s} s")

    def hold_drive(self, drive: Drive, duration_s: float) -> Reading:
        """Send `drive` for `duration_s`, and return the last reading."""
        return self.run_for(duration_s, lambda: self.driver.send(drive))

    def engage(self, drive: Drive) -> None:
        """Engage the machine with `drive`."""
        self.run_until_true("engage", lambda: self.driver.engage(drive), ENGAGE_TIMEOUT_S)

    def compute_drift(self, first: Reading, second: Reading) -> float:
        """Return the largest difference between the motor angles of two readings, in rad."""
        return float((abs(second.pos - first.pos) / self.travel_per_radian).max())


def check_driver(make: Callable[[], Driver], wait: Callable[[float], object] = time.sleep) -> None:
    """Test a driver against the contract of `Driver`. **This moves every joint**, so use a simulated machine.

    Args:
        make: Returns a new, unopened driver of a machine that is in its `rest` pose. Legs must hang freely.
        wait: Lets the given time pass for that machine, in s.

    Raises:
        AssertionError: If the driver breaks the contract. The message states the requirement.
    """
    runner = _DriverRunner(make(), wait)
    _check_class_attributes(runner.driver)
    runner.driver.open()
    start_reading = _check_probing(runner)

    joints = runner.driver.joints
    drive = Drive(
        pos=start_reading.pos.astype(float),
        vel=np.zeros(len(joints)),
        torque=np.zeros(len(joints)),
        stiffness=np.array([joint.stiffness for joint in joints]),
        damping=np.array([joint.damping for joint in joints]),
    )
    runner.engage(drive)
    if not runner.is_legs:  # A folded arm's wrist may lie on the robot, where it cannot move.
        default_pos = np.array([joint.default for joint in joints])
        for waypoint in np.linspace(start_reading.pos, default_pos, UNFOLD_WAYPOINT_COUNT):
            drive = drive._replace(pos=waypoint)
            runner.hold_drive(drive, WAYPOINT_DURATION_S)
    last_reading = _check_step_responses(runner, drive)
    runner.driver.close()

    _check_takeover_and_release(_DriverRunner(make(), wait), drive, last_reading)


def _check_class_attributes(driver: Driver) -> None:
    assert 0 < driver.period <= CONTROL_PERIOD_S, f"`period` must be at most {CONTROL_PERIOD_S} s, got {driver.period}"
    assert len(driver.ranges) == len(driver.names), "`ranges` needs an entry for each of `names`"
    assert len(driver.rest) == len(driver.names), "`rest` needs an entry for each of `names`"
    for name, position, (low, high) in zip(driver.names, driver.rest, driver.ranges, strict=True):
        assert low <= position <= high, f"`rest` must be within `ranges`, and has {position} for {name}"


def _check_probing(runner: _DriverRunner) -> Reading:
    """Check the first readings, and that probing moves nothing. Return one of those readings."""
    reading = runner.run_for(FIRST_READING_DURATION_S, runner.driver.probe)
    for values in (reading.pos, reading.vel):
        assert values.shape == (len(runner.driver.names),), "a reading needs an entry for each of `names`"
        assert np.isfinite(values).all(), "a reading must be finite"
    assert np.isfinite(reading.temperature), "a reading must be finite"
    if runner.is_legs:
        assert reading.tilt is not None and reading.tilt.shape == (2,), "legs must give `tilt`, with shape (2,)"
        assert reading.gyro_b is not None and reading.gyro_b.shape == (3,), "legs must give `gyro_b`, with shape (3,)"
    later_reading = runner.run_for(PROBE_DURATION_S, runner.driver.probe)
    assert runner.compute_drift(reading, later_reading) < MAX_DRIFT, "`probe` must move nothing"
    return reading


def _check_step_responses(runner: _DriverRunner, drive: Drive) -> Reading:
    """Move one joint at a time, so that a wrong order, sign or unit shows. Return the reading back at `drive`."""
    driver = runner.driver
    reading = runner.hold_drive(drive, STEP_DURATION_S)
    for index, name in enumerate(driver.names):
        range_center = (driver.low[index] + driver.high[index]) / 2
        direction = 1 if drive.pos[index] < range_center else -1
        step = direction * STEP_SIZE * runner.travel_per_radian[index]
        stepped_pos = drive.pos.copy()
        stepped_pos[index] += step
        stepped_reading = runner.hold_drive(drive._replace(pos=stepped_pos), STEP_DURATION_S)
        response = (stepped_reading.pos[index] - reading.pos[index]) / step
        assert MIN_STEP_RESPONSE < response < MAX_STEP_RESPONSE, (
            f"{name} must follow its target, and moved by {response:.2f} times a step in it"
        )
        reading = runner.hold_drive(drive, STEP_DURATION_S)
    return reading


def _check_takeover_and_release(runner: _DriverRunner, drive: Drive, previous_reading: Reading) -> None:
    """Check that a second driver continues to hold `drive`, accepts invalid values, and switches the machine off."""
    driver = runner.driver
    driver.open()
    runner.engage(drive)
    reading = runner.hold_drive(drive, TAKEOVER_DURATION_S)
    assert runner.compute_drift(previous_reading, reading) < MAX_DRIFT, (
        "a second driver must take over without dropping the joints' torque"
    )
    for velocity in INVALID_VELOCITIES:
        invalid_drive = drive._replace(vel=np.full_like(drive.vel, velocity), damping=np.zeros_like(drive.damping))
        driver.send(invalid_drive)  # This must not raise.
    runner.hold_drive(drive, RECOVERY_DURATION_S)
    runner.run_until_true("release", lambda: driver.release(drive, False), RELEASE_TIMEOUT_S)
    driver.close()
