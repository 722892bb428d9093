"""The states of the safety state machine, the faults, and the state to which each fault leads.

The values of both enums appear in recordings and in the status JSON, so they must not change.
"""

from enum import StrEnum


class ControlState(StrEnum):
    """A state of the safety state machine. The members are in the order in which a run passes through them."""

    CHECK = "check"  # The joints are read, and only damped.
    RAMP = "ramp"  # The robot moves from its measured pose to standing.
    STAND = "stand"  # The robot balances, with no command.
    RUN = "run"  # A task or an operator gives commands.
    HOLD = "hold"  # The robot stands, and takes no command until the operator gives a new one.
    SIT = "sit"  # The robot retracts its arm, lies down, folds the arm, and switches off.
    DAMP = "damp"  # The legs sink against their damping, and the arm holds still until the operator ends the run.
    OFF = "off"

    def is_before(self, other: "ControlState") -> bool:
        """Return whether this state is declared before `other`. The operator `<` would compare their spelling."""
        return ORDERED_STATES.index(self) < ORDERED_STATES.index(other)


ORDERED_STATES = tuple(ControlState)
BALANCING_STATES = (ControlState.STAND, ControlState.RUN, ControlState.HOLD)
ALLOWED_TRANSITIONS: dict[ControlState, set[ControlState]] = {
    ControlState.CHECK: {ControlState.RAMP, ControlState.SIT, ControlState.OFF},
    ControlState.RAMP: {ControlState.STAND, ControlState.SIT, ControlState.DAMP},
    ControlState.STAND: {ControlState.RUN, ControlState.HOLD, ControlState.SIT, ControlState.DAMP},
    ControlState.RUN: {ControlState.STAND, ControlState.HOLD, ControlState.SIT, ControlState.DAMP},
    ControlState.HOLD: {ControlState.STAND, ControlState.SIT, ControlState.DAMP},
    ControlState.SIT: {ControlState.DAMP, ControlState.OFF},
    ControlState.DAMP: {ControlState.OFF},
    ControlState.OFF: set(),
}


class Fault(StrEnum):
    """A reason to enter a safe state. docs/deploy.md gives the condition for each."""

    STOP_BUTTON = "stop_button"
    CAMERA_LOST = "camera_lost"
    MASK_LOST = "mask_lost"
    TRACKER_LOST = "tracker_lost"
    POLICY_LOST = "policy_lost"
    CLIENT_LOST = "client_lost"
    BAD_COMMAND = "bad_command"
    LATE_COMMAND = "late_command"
    REMOTE_STOP = "remote_stop"
    REMOTE_LOST = "remote_lost"
    LEGS_UNFOLDED = "legs_unfolded"
    OVERHEATING = "overheating"
    OVERLOAD = "overload"
    LOW_BATTERY = "low_battery"
    ARM_STALE = "arm_stale"
    ARM_CORRUPT = "arm_corrupt"
    ARM_ASTRAY = "arm_astray"
    POLICY_NAN = "policy_nan"
    CRASH = "crash"
    REMOTE_DAMP = "remote_damp"
    TILT = "tilt"
    LEGS_STALE = "legs_stale"
    LEGS_CORRUPT = "legs_corrupt"
    LEGS_ASTRAY = "legs_astray"


SAFE_STATES = {
    Fault.STOP_BUTTON: ControlState.HOLD,
    Fault.CAMERA_LOST: ControlState.HOLD,
    Fault.MASK_LOST: ControlState.HOLD,
    Fault.TRACKER_LOST: ControlState.HOLD,
    Fault.POLICY_LOST: ControlState.HOLD,
    Fault.CLIENT_LOST: ControlState.HOLD,
    Fault.BAD_COMMAND: ControlState.HOLD,
    Fault.LATE_COMMAND: ControlState.HOLD,
    Fault.REMOTE_STOP: ControlState.SIT,
    Fault.REMOTE_LOST: ControlState.SIT,
    Fault.LEGS_UNFOLDED: ControlState.SIT,
    Fault.OVERHEATING: ControlState.SIT,
    Fault.OVERLOAD: ControlState.SIT,
    Fault.LOW_BATTERY: ControlState.SIT,
    Fault.ARM_STALE: ControlState.SIT,
    Fault.ARM_CORRUPT: ControlState.SIT,
    Fault.ARM_ASTRAY: ControlState.SIT,
    Fault.POLICY_NAN: ControlState.SIT,
    Fault.CRASH: ControlState.SIT,
    Fault.REMOTE_DAMP: ControlState.DAMP,
    Fault.TILT: ControlState.DAMP,
    Fault.LEGS_STALE: ControlState.DAMP,
    Fault.LEGS_CORRUPT: ControlState.DAMP,
    Fault.LEGS_ASTRAY: ControlState.DAMP,
}


def get_safe_state(fault: Fault, state: ControlState) -> ControlState:
    """Return the state to which `fault` leads from `state`. It is never a more active one."""
    if state == ControlState.CHECK:
        return ControlState.OFF
    earliest_state = ControlState.SIT if state == ControlState.RAMP else state  # A rising robot cannot hold.
    return max(SAFE_STATES[fault], earliest_state, key=ORDERED_STATES.index)
