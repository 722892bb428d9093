"""The safety state machine: which state follows each command, fault and stop request. It moves nothing itself."""

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.common.states import (
    ALLOWED_TRANSITIONS,
    BALANCING_STATES,
    SAFE_STATES,
    ControlState,
    Fault,
    get_safe_state,
)
from locograsp_deploy.control.command_limiter import CommandLimiter, make_standing_command
from locograsp_deploy.control.shared_state import ControlFlags
from locograsp_deploy.transport.messages import CommandMessage, ControlEvent

COMMAND_TIMEOUT_S = 0.35  # without a command message, in the state run
COMMAND_STEP_SCALE = 2  # This lets a command make up for one lost message.


class SafetyStateMachine:
    """Tracks the state, the faults and the command in force.

    Attributes:
        state: The current state.
        now: The time of the current control step, in s. The caller sets it.
        command: The command in force. It is empty if there is no command limiter.
        faults: All faults so far.
        hold_count: The number of faults so far whose safe state is hold.
        handled_stop_count: The value of the shared stop counter that has been handled.
        events: The events since the last call of `pop_events`.
    """

    def __init__(self, flags: ControlFlags, command_limiter: CommandLimiter | None) -> None:
        """Start in the state check. Without a `command_limiter`, all command messages are ignored."""
        self.state = ControlState.CHECK
        self.now = 0.0
        self.command: NamedArrays = {} if command_limiter is None else command_limiter.default_command
        self.faults: set[Fault] = set()
        self.hold_count = 0
        self.handled_stop_count = 0  # Not the shared counter, so that a stop during this process's start is handled.
        self.events: list[ControlEvent] = []
        self._flags = flags
        self._command_limiter = command_limiter
        self._last_command_time = 0.0

    def restore_from_flags(self) -> None:
        """Continue in the state that another control loop last wrote to shared memory."""
        self.state = self._flags.state
        self.handled_stop_count = self._flags.stop_count

    def enter_state(self, state: ControlState, fault: Fault | None = None, cause: str = "") -> None:
        """Change to `state`, if it is not the current one, and record an event. Only the state run may walk."""
        if state != self.state:
            assert state in ALLOWED_TRANSITIONS[self.state], (self.state, state)
            if state != ControlState.RUN and self.command:
                self.command = make_standing_command(self.command)
            self.state = state
            self._flags.state = state
        self.events.append(ControlEvent(self.now, state, fault, cause))

    def handle_fault(self, fault: Fault, cause: str) -> None:
        """Enter the safe state of `fault`. A fault that ends the run is recorded only the first time."""
        if SAFE_STATES[fault] == ControlState.HOLD:
            self.hold_count += 1
        elif fault in self.faults:
            return
        self.faults.add(fault)
        self.enter_state(get_safe_state(fault, self.state), fault, cause)

    def handle_stop_requests(self) -> None:
        """Act on a stop button or a shutdown request in shared memory."""
        stop_count = self._flags.stop_count
        if stop_count != self.handled_stop_count:
            self.handled_stop_count = stop_count
            self.handle_fault(Fault.STOP_BUTTON, "the stop button was pressed")
        if self._flags.shutdown_requested and self.state.is_before(ControlState.SIT):
            self.enter_state(ControlState.OFF if self.state == ControlState.CHECK else ControlState.SIT)

    def apply_command(self, message: CommandMessage | None) -> None:
        """Apply the message that has arrived since the last call, or None. Call this once per decision period."""
        limiter = self._command_limiter
        if limiter is None or self.state not in BALANCING_STATES:
            return
        if message is None:
            self._check_command_timeout()
            return
        self._last_command_time = self.now
        if message.fault is not None:
            self.handle_fault(message.fault, message.cause)
            return
        if message.command is not None and not limiter.is_valid(message.command):
            self.handle_fault(Fault.BAD_COMMAND, "a command held NaN, or had the wrong shape")
            return
        if self.state == ControlState.HOLD:
            if message.acknowledged_hold_count != self.hold_count:
                return
            self.enter_state(ControlState.STAND)
        next_state = ControlState.STAND if message.command is None else ControlState.RUN
        if next_state != self.state:
            self.enter_state(next_state)
        if message.command is not None:
            self.command = limiter.step_towards(self.command, message.command, COMMAND_STEP_SCALE)

    def pop_events(self) -> list[ControlEvent]:
        """Return the events since the last call, and clear them."""
        events = self.events
        self.events = []
        return events

    def _check_command_timeout(self) -> None:
        if self.state == ControlState.RUN and self.now - self._last_command_time > COMMAND_TIMEOUT_S:
            cause = f"no command came for {COMMAND_TIMEOUT_S} s; `check` shows what is slow"
            self.handle_fault(Fault.LATE_COMMAND, cause)
