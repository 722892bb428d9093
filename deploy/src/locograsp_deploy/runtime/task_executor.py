"""The 10 Hz task executor, which answers each status message with a command from a task or from teleoperation."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

import msgspec
from msgspec import Struct

from locograsp_deploy.common.constants import DECISION_PERIOD_S, NamedArrays
from locograsp_deploy.common.remote import Remote
from locograsp_deploy.common.states import BALANCING_STATES, ControlState, Fault
from locograsp_deploy.control.command_limiter import CommandLimiter, make_standing_command
from locograsp_deploy.control.shared_state import SharedControlState
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.extrinsics import CameraExtrinsics
from locograsp_deploy.runtime.service_clients import FaultError, ServiceClients
from locograsp_deploy.runtime.tasks import RobotTask, TaskContext, TaskFailedError
from locograsp_deploy.runtime.teleoperation import ENABLE_BUTTON, REMOTE_STATE_BY_KEY, compute_teleop_command
from locograsp_deploy.setup import DeploymentSetup
from locograsp_deploy.transport.messages import CommandMessage, ControlEvent, StatusMessage

CLIENT_TIMEOUT_S = 1.5  # of wall time without a status request from the client that started the task
STOP_TIMEOUT_S = 5.0  # of wall time for the control loop to acknowledge a stop
LOCKSTEP_STATUS_PERIOD_S = 5.0  # of wall time; the emulated robot waits meanwhile, so its state stays current
KEY_PRESS_DECISION_COUNT = 6  # A key press lasts this long, which bridges the delay before a held key repeats.
EventListener = Callable[[ControlEvent, float], None]  # It receives each event and its age in s.


class TaskOutcome(StrEnum):
    """The `outcome` of the latest task in the status."""

    NONE = "none"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"


class TaskProgress(Struct, frozen=True, omit_defaults=True):
    """The `task` entry of the status.

    Attributes:
        number: How many tasks have been started or resumed in this run. It identifies the latest.
        outcome: That task's outcome.
        name: Its tag.
        cause: Why it failed or was stopped.
        result: Its result, once it is done.
    """

    number: int
    outcome: TaskOutcome
    name: str | None = None
    cause: str | None = None
    result: dict[str, object] | None = None


@dataclass
class TaskExecution:
    """A started task.

    Attributes:
        name: The task's tag.
        commands: The generator of its commands.
        hold_count: The control loop's hold count when it started. Any later hold interrupts it.
        is_attended: Whether it needs status requests from its client.
        last_poll_time: The `time.monotonic` of the latest such request.
        is_resumable: Whether `commands` can continue after a hold.
        is_awaiting_hold: Whether it has sent a fault, and ends when the control loop reports the hold.
    """

    name: str
    commands: Iterator[NamedArrays]
    hold_count: int
    is_attended: bool = True
    last_poll_time: float = field(default_factory=time.monotonic)
    is_resumable: bool = True
    is_awaiting_hold: bool = False


class TaskExecutor:
    """Runs one task at a time, and lets the remote or the keyboard override it.

    `handle_status` and `refresh_preview` run in the supervisor's thread. The other public methods are thread-safe.

    Attributes:
        context: What tasks read and write.
        condition: A reentrant lock that guards task changes. It is notified after each status message.
        state: The control loop's state.
        latest_status: The control loop's latest status message, or None before the first.
        events: All of its events so far.
        event_listeners: Functions that are called for each new event, while `condition` is held.
        active_task: The running task, or None.
        progress: The progress of the latest task.
    """

    def __init__(
        self,
        setup: DeploymentSetup,
        services: ServiceClients,
        shared_state: SharedControlState,
        command_limiter: CommandLimiter,
        extrinsics: dict[str, CameraExtrinsics],
    ) -> None:
        """Start idle. Stops and the end of the run reach the control loop through `shared_state`."""
        self.setup = setup
        self.services = services
        self.context = TaskContext(setup.config.export, services, command_limiter, extrinsics, setup.uses_tracker)
        self.camera_feed = self.context.camera_feed
        self.condition = threading.Condition()
        self._flags = shared_state.flags

        self.state = ControlState.CHECK
        self.latest_status: StatusMessage | None = None
        self.events: list[ControlEvent] = []
        self.event_listeners: list[EventListener] = []
        self._status_deadline = math.inf  # the `time.monotonic` by which the next status message is expected
        self._hold_count = 0
        self._acknowledged_stop_count = 0

        self.active_task: TaskExecution | None = None
        self.progress = TaskProgress(0, TaskOutcome.NONE)
        self._interrupted_task: TaskExecution | None = None

        self._key_input = Remote()
        self._remaining_key_decisions = 0
        self._is_teleop_active = False
        self._teleop_hold_count = -1

    def start_task(self, task: RobotTask, is_attended: bool = True) -> int:
        """Start `task` and return its number. If `is_attended`, it runs only while `get_status` is given that."""
        with self.condition:
            self._check_idle()
            task.check_preconditions(self.context)
            self.context.result = {}
            commands = task.generate_commands(self.context)
            return self._activate_task(TaskExecution(task.name, commands, self._hold_count, is_attended))

    def resume_task(self) -> int:
        """Leave the hold state, continue the task that it interrupted, if any, and return the new task number."""
        with self.condition:
            self._check_idle()
            if self.state != ControlState.HOLD:
                raise InputError(f"there is nothing to resume: the state is {self.state.value}, not hold")
            interrupted = self._interrupted_task
            if interrupted is not None:
                return self._activate_task(TaskExecution(interrupted.name, interrupted.commands, self._hold_count))
            self.context.result = {}
            return self._activate_task(TaskExecution("resume", self._leave_hold(), self._hold_count))

    def stop_robot(self) -> bool:
        """Request a hold, and return whether the control loop acknowledged it within `STOP_TIMEOUT_S`.

        After an acknowledgement the running task has ended, and this stop cannot interrupt a later one.
        """
        with self.condition:
            stop_count = self._request_stop()
            return self.condition.wait_for(
                lambda: self._acknowledged_stop_count >= stop_count or self.state == ControlState.OFF, STOP_TIMEOUT_S
            )

    def request_finish(self) -> None:
        """Request that the robot sits down, which ends the run."""
        self._flags.shutdown_requested = True

    def handle_key(self, key: str) -> None:
        """Handle one character from the terminal."""
        if key == " ":
            self._request_stop()
        elif key in REMOTE_STATE_BY_KEY and self.state in BALANCING_STATES:
            self._key_input = REMOTE_STATE_BY_KEY[key]
            self._remaining_key_decisions = KEY_PRESS_DECISION_COUNT

    def get_status(self, watched_task_number: int | None = None) -> dict[str, object]:
        """Return the status as JSON values, and reset the client timeout of the task with `watched_task_number`."""
        manifest = self.setup.manifest
        with self.condition:
            now = time.monotonic()
            if self.active_task and watched_task_number == self.progress.number:
                self.active_task.last_poll_time = now
            status = self.latest_status
            return {
                "robot": manifest.robot,
                "policy": manifest.stage,
                "has_student": manifest.has_student,
                "needs_masks": manifest.needs_masks,
                "needs_instruction": manifest.needs_instruction,
                "cameras": list(self.services.frame_sizes),
                "camera_error": self.camera_feed.error,
                "state": self.state.value,
                "teleop": self._is_teleop_active,
                "holding": self.context.estimator.is_holding,
                "task": msgspec.to_builtins(self.progress),
                "resumable_task": self._interrupted_task.name if self._interrupted_task else None,
                "command": {name: value.tolist() for name, value in self.context.command.items()},
                "report_overdue_s": max(now - self._status_deadline, 0.0),
                "time": status.time if status else None,
                "battery": status.battery if status else None,
                "temperature": status.temperature if status else None,
            }

    def refresh_preview(self) -> None:
        """Refresh the page's frames if no task has. Call it after the command is sent, because it may block."""
        if self.state != ControlState.OFF:
            self.camera_feed.refresh_preview()

    def handle_status(self, status: StatusMessage) -> CommandMessage | None:
        """Update the state from `status`, and return the next command, or None if the robot takes no commands."""
        with self.condition:
            self._apply_status(status)
            self._interrupt_task_if_needed(status)
            self.condition.notify_all()
        if status.state not in BALANCING_STATES:
            return None
        teleop_input = self._get_teleop_input(status)
        if teleop_input is None:
            return self._step_task()
        command = compute_teleop_command(teleop_input, self.context.command, self.context.command_limiter)
        return CommandMessage(command, acknowledged_hold_count=self._teleop_hold_count)

    def _check_idle(self) -> None:
        if self.state not in BALANCING_STATES:
            raise InputError(f"the robot is busy: it takes no task in the state {self.state.value}")
        if self._is_teleop_active:
            raise InputError(f"the robot is busy with manual control; release {ENABLE_BUTTON} or the key first")
        if self.active_task:
            raise InputError(f"the robot is busy with the task {self.active_task.name}; wait, or stop it first")

    def _activate_task(self, execution: TaskExecution) -> int:
        self.active_task = execution
        self._interrupted_task = None
        self.progress = TaskProgress(self.progress.number + 1, TaskOutcome.RUNNING, execution.name)
        return self.progress.number

    def _end_task(
        self, outcome: TaskOutcome, cause: str | None = None, result: dict[str, object] | None = None
    ) -> None:
        with self.condition:
            if self.active_task:
                self.progress = msgspec.structs.replace(self.progress, outcome=outcome, cause=cause, result=result)
            self.active_task = None
            self.camera_feed.masks = {}

    def _leave_hold(self) -> Iterator[NamedArrays]:
        """Repeat the command until it has taken effect, because the control loop may skip a message that is late."""
        while self.state == ControlState.HOLD:
            yield make_standing_command(self.context.command)

    def _request_stop(self) -> int:
        """Increment the counter that the control loop reads from shared memory, and return its value."""
        with self.condition:
            self._remaining_key_decisions = 0
            self._flags.stop_count += 1
            return self._flags.stop_count

    def _get_teleop_input(self, status: StatusMessage) -> Remote | None:
        if status.state not in BALANCING_STATES:
            return None
        if ENABLE_BUTTON in status.remote.buttons:
            return status.remote
        return self._key_input if self._remaining_key_decisions else None

    def _apply_status(self, status: StatusMessage) -> None:
        self.latest_status = status
        self.state = status.state
        self._hold_count = status.hold_count
        self._acknowledged_stop_count = status.stop_count
        status_period_s = LOCKSTEP_STATUS_PERIOD_S if self.setup.is_lockstep else DECISION_PERIOD_S
        self._status_deadline = time.monotonic() + status_period_s
        self._remaining_key_decisions = max(self._remaining_key_decisions - 1, 0)
        self.context.apply_status(status)
        self.events += status.events
        for event in status.events:
            for listener in self.event_listeners:
                listener(event, status.time - event.time)

    def _interrupt_task_if_needed(self, status: StatusMessage) -> None:
        """End the task if the robot no longer balances, if manual control has begun, or if the robot holds."""
        was_teleop_active = self._is_teleop_active
        self._is_teleop_active = self._get_teleop_input(status) is not None
        if status.state not in BALANCING_STATES:
            self._interrupted_task = None
            self._end_task(TaskOutcome.STOPPED, self._get_state_cause())
        elif self._is_teleop_active and not was_teleop_active:
            self._teleop_hold_count = status.hold_count
            self._interrupted_task = None
            self._end_task(TaskOutcome.STOPPED, "the operator took over")
        elif self.active_task and self.active_task.hold_count != status.hold_count:
            self._interrupted_task = self.active_task if self.active_task.is_resumable else None
            self._end_task(TaskOutcome.STOPPED, self._get_state_cause())

    def _get_state_cause(self) -> str:
        """Return the cause of the latest fault that led to the current state."""
        for event in reversed(self.events):
            if event.fault and event.state == self.state:
                return event.cause
        return "the run was ended"

    def _step_task(self) -> CommandMessage:
        task = self.active_task
        if task is None:
            return CommandMessage()
        if task.is_awaiting_hold:  # If the task ended before its hold was reported, that hold would stop the next task.
            return CommandMessage(make_standing_command(self.context.command), acknowledged_hold_count=task.hold_count)
        if task.is_attended and time.monotonic() - task.last_poll_time > CLIENT_TIMEOUT_S:
            task.is_awaiting_hold = True
            return CommandMessage(fault=Fault.CLIENT_LOST, cause="the page or program that began the task has gone")
        try:
            return CommandMessage(next(task.commands), acknowledged_hold_count=task.hold_count)
        except StopIteration:
            self._end_task(TaskOutcome.DONE, result=self.context.result)
        except TaskFailedError as error:
            self._end_task(TaskOutcome.FAILED, str(error))
        except FaultError as error:
            task.is_awaiting_hold = True
            task.is_resumable = False  # The exception has closed its generator.
            return CommandMessage(fault=error.fault, cause=str(error))
        return CommandMessage()
