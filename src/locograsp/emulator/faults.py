"""The faults that the emulator can inject."""

import math
from enum import StrEnum
from typing import NamedTuple

from locograsp.errors import InputError, make_unknown_choice_error
from locograsp_deploy.common.states import Fault


class InjectedFault(StrEnum):
    """A failure of the emulated hardware. The values are the names that `emulate --fault` takes.

    A failure that is also one of the runtime's faults has that fault's name.
    """

    LEGS_SILENT = "legs_silent"  # The legs send no state.
    LEGS_FROZEN = "legs_frozen"  # The legs repeat one state.
    LEGS_CORRUPT = Fault.LEGS_CORRUPT.value  # The legs' states fail the CRC.
    LEGS_NAN = "legs_nan"  # One joint position is NaN, with a valid CRC.
    LEGS_DEAF = "legs_deaf"  # The legs ignore commands, as they do while the sport controller runs.
    TILT = Fault.TILT.value  # The robot is pushed over.
    OVERHEATING = Fault.OVERHEATING.value  # A leg motor reports 85 °C.
    LOW_BATTERY = Fault.LOW_BATTERY.value  # The battery reports 8%.
    REMOTE_STOP = Fault.REMOTE_STOP.value  # B is pressed.
    REMOTE_DAMP = Fault.REMOTE_DAMP.value  # L2 and B are pressed.
    REMOTE_LOST = Fault.REMOTE_LOST.value  # The remote is switched off, so its 40 bytes are zero.
    ARM_SILENT = "arm_silent"  # The arm sends no state.
    ARM_FROZEN = "arm_frozen"  # The arm's cable is unplugged: z1_ctrl repeats its last state, and a WidowX is silent.
    ARM_CORRUPT = Fault.ARM_CORRUPT.value  # The arm's states are damaged.
    ARM_OVERHEATING = "arm_overheating"  # An arm motor sets its overheating bit.
    OVERLOAD = Fault.OVERLOAD.value  # A wrist motor reports an error, and loses its torque.
    CAMERA_LOST = Fault.CAMERA_LOST.value  # Every frame is stale.
    MASK_LOST = Fault.MASK_LOST.value  # The emulator's masks are empty.


class ScheduledFault(NamedTuple):
    """A `fault` that begins `delay_s` after the legs have received their first packet."""

    fault: InjectedFault
    delay_s: float


def parse_fault(text: str) -> ScheduledFault:
    """Parse `NAME@SECONDS`, or `NAME` for a delay of 0."""
    name, _, delay_text = text.partition("@")
    if name not in InjectedFault:
        raise make_unknown_choice_error("fault", name, [fault.value for fault in InjectedFault])
    try:
        delay_s = float(delay_text or 0)
    except ValueError:
        delay_s = math.nan
    if not math.isfinite(delay_s):
        raise InputError(f"--fault {text!r} has no time in seconds; write it like {name}@12")
    return ScheduledFault(InjectedFault(name), delay_s)
