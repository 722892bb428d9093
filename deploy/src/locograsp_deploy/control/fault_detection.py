"""Detects faults in the readings of the legs and the arm."""

from collections.abc import Iterator

from locograsp_deploy.common.config_schema import DeploymentConfig, EmergencyStop, FaultThresholds
from locograsp_deploy.common.states import Fault
from locograsp_deploy.control.hardware_interface import HardwareInterface
from locograsp_deploy.drivers import Reading

LEG_STATE_TIMEOUT_S = 0.05
# With one control period added, these two stay within 250 ms. A serial bus loses 34 ms to each missing reply.
ARM_STATE_TIMEOUT_S = 0.22
REMOTE_TIMEOUT_S = 0.22
STOP_BUTTON = "B"
DAMP_MODIFIER_BUTTON = "L2"


def detect_faults(
    legs: HardwareInterface, arm: HardwareInterface, config: DeploymentConfig, now: float
) -> Iterator[tuple[Fault, str]]:
    """Yield each fault that the latest readings show at the time `now`, in s, with its cause and remedy."""
    if config.emergency_stop == EmergencyStop.REMOTE and legs.get_remote_outage_s() > REMOTE_TIMEOUT_S:
        remedy = "switch it on, or set `emergency_stop: external` in the deployment file if the rig has another stop"
        yield Fault.REMOTE_LOST, f"the remote, which is the emergency stop, is not connected; {remedy}"

    if now - legs.last_receive_time > LEG_STATE_TIMEOUT_S:
        fault = Fault.LEGS_CORRUPT if legs.is_corrupt else Fault.LEGS_STALE
        yield fault, f"no valid state from the legs: {legs.describe_problem()}"
    yield from _detect_reading_faults("legs", legs.reading, config.limits)

    if now - arm.last_receive_time > ARM_STATE_TIMEOUT_S:
        fault = Fault.ARM_CORRUPT if arm.is_corrupt else Fault.ARM_STALE
        yield fault, f"no valid state from the arm: {arm.describe_problem()}"
    yield from _detect_reading_faults("arm", arm.reading, config.limits)


def _detect_reading_faults(
    part: str, reading: Reading | None, thresholds: FaultThresholds
) -> Iterator[tuple[Fault, str]]:
    if reading is None:
        return
    if reading.overheated or reading.temperature >= thresholds.temperature_c:
        yield Fault.OVERHEATING, f"a motor of the {part} is too hot ({reading.temperature:.0f} C); let it cool"
    if reading.overloaded:
        yield Fault.OVERLOAD, f"{reading.overloaded} reports an error; unload it, and switch it off and on"
    if reading.tilt is not None:
        tilt_rad = abs(reading.tilt).max()
        if tilt_rad > thresholds.tilt_rad:
            yield Fault.TILT, f"the trunk leans by {tilt_rad:.2f} rad; set the robot level"
    if reading.battery is not None and reading.battery <= thresholds.battery_percent:
        yield Fault.LOW_BATTERY, f"the battery is at {reading.battery:.0f}%; charge it"
    if STOP_BUTTON in reading.remote.buttons:
        if DAMP_MODIFIER_BUTTON in reading.remote.buttons:
            yield Fault.REMOTE_DAMP, f"{DAMP_MODIFIER_BUTTON} and {STOP_BUTTON} were pressed"
        else:
            yield Fault.REMOTE_STOP, f"{STOP_BUTTON} was pressed"
