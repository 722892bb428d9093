"""The faults of a run, as the operator page and the client show them."""

import time
from collections.abc import Callable

import msgspec
from msgspec import Struct

from locograsp_deploy.common.states import SAFE_STATES, ControlState, Fault
from locograsp_deploy.operator.fault_help import FAULT_HELP
from locograsp_deploy.transport.messages import ControlEvent

MAX_CLEARED_ENTRIES = 50


class FaultLogEntry(Struct, frozen=True):
    """One entry of `faults` in the status.

    Attributes:
        time: When the fault occurred, in s of the control loop's clock.
        unix_time: The same moment as a Unix time.
        fault: The fault.
        cause: Its measured cause.
        meaning: What it means to the operator.
        remedy: What the operator should do.
        active: Whether it still applies.
    """

    time: float
    unix_time: float
    fault: Fault
    cause: str
    meaning: str
    remedy: str
    active: bool = True


class FaultLog:
    """Tracks which faults still apply. One that holds clears when the hold ends; any other lasts for the run.

    Attributes:
        entries: The active faults and the latest cleared ones, oldest first.
    """

    def __init__(self) -> None:
        """Start without faults."""
        self.entries: list[FaultLogEntry] = []

    def add_event(self, event: ControlEvent, age_s: float) -> None:
        """Record `event`, which occurred `age_s` seconds ago."""
        if event.fault:
            self._clear_entries(lambda fault: fault == event.fault)
            meaning, remedy = FAULT_HELP[event.fault]
            self.entries.append(
                FaultLogEntry(event.time, time.time() - age_s, event.fault, event.cause, meaning, remedy)
            )
        if event.state != ControlState.HOLD:
            self._clear_entries(lambda fault: SAFE_STATES[fault] == ControlState.HOLD)

    def _clear_entries(self, should_clear: Callable[[Fault], bool]) -> None:
        entries = [
            msgspec.structs.replace(entry, active=False) if should_clear(entry.fault) else entry
            for entry in self.entries
        ]
        first_kept_index = len(entries) - MAX_CLEARED_ENTRIES
        self.entries = [entry for index, entry in enumerate(entries) if entry.active or index >= first_kept_index]
