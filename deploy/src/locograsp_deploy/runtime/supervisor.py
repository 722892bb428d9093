"""Supervises a run: it starts the control loop, feeds the task executor, and takes the robot over if the loop dies."""

import threading
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.process import BaseProcess

import zmq

from locograsp_deploy.common.console import print_line
from locograsp_deploy.common.signals import handle_shutdown_signals
from locograsp_deploy.common.states import ControlState
from locograsp_deploy.control.control_loop import ControlLoop
from locograsp_deploy.control.controllers import MotionController
from locograsp_deploy.control.events import describe_event
from locograsp_deploy.control.shared_state import SharedControlState
from locograsp_deploy.runtime.process_manager import ProcessManager
from locograsp_deploy.runtime.recorder import Recorder
from locograsp_deploy.runtime.robot_lock import RobotLock
from locograsp_deploy.runtime.task_executor import TaskExecutor
from locograsp_deploy.setup import DeploymentSetup
from locograsp_deploy.transport.messages import StatusMessage
from locograsp_deploy.transport.serialization import decode_message, encode_message
from locograsp_deploy.transport.sockets import create_socket

HEARTBEAT_POLL_PERIOD_S = 0.01
# A stall is counted in polls, not in seconds, so that a pause of the whole computer is not mistaken for one.
MAX_STALLED_POLL_COUNT = 7
STATUS_POLL_TIMEOUT_MS = 200
EXECUTOR_JOIN_TIMEOUT_S = 2.0

ControllerFactory = Callable[[], MotionController]


class Supervisor:
    """Runs the control loop in a child process, and the task executor in a thread of this one.

    Attributes:
        executor: The task executor.
        recorder: The recorder of all status messages, if the run is recorded.
        has_crashed: Whether the control loop died or stalled, or the executor raised an exception.
        signal_number: The last shutdown signal that arrived, if any.
    """

    def __init__(
        self,
        setup: DeploymentSetup,
        process_manager: ProcessManager,
        shared_state: SharedControlState,
        executor: TaskExecutor,
        recorder: Recorder | None,
        robot_lock: RobotLock,
    ) -> None:
        """Bind the socket on which the control loop's status messages arrive. Nothing is sent to the robot yet."""
        self.executor = executor
        self.recorder = recorder
        self.has_crashed = False
        self.signal_number: int | None = None
        self._setup = setup
        self._process_manager = process_manager
        self._shared_state = shared_state
        self._flags = shared_state.flags
        self._robot_lock = robot_lock
        self._has_control_ended = False
        self._endpoint = process_manager.get_endpoint("executor")
        self._socket = create_socket(zmq.DEALER)
        self._socket.bind(self._endpoint)

    def run(self, make_controller: ControllerFactory | None, after_status: Callable[[], None] | None = None) -> None:
        """Run the robot, and return once it is off.

        Args:
            make_controller: Builds the low-level controller in the control process. If None, the robot is only checked.
            after_status: Is called in the executor's thread, after each status message has been handled.
        """
        # The spare loop is built now, so that it can take over at once.
        spare_loop = ControlLoop(self._setup, self._shared_state, self._endpoint, controller=None)
        executor_thread = threading.Thread(target=self._run_executor_thread, args=(after_status,), daemon=True)
        with handle_shutdown_signals(self._request_shutdown):
            executor_thread.start()
            try:
                self._supervise_control_process(make_controller, spare_loop)
            finally:
                self._has_control_ended = True
                executor_thread.join(EXECUTOR_JOIN_TIMEOUT_S)

    def _request_shutdown(self, signal_number: int) -> None:
        self.signal_number = signal_number
        self._flags.shutdown_requested = True

    def _supervise_control_process(self, make_controller: ControllerFactory | None, spare_loop: ControlLoop) -> None:
        process = self._process_manager.start_process(
            _run_control_process, self._setup, self._shared_state, self._endpoint, make_controller, self._robot_lock
        )
        cause = self._wait_for_exit(process)
        state = self._flags.state
        if state == ControlState.OFF:
            return
        self.has_crashed = True
        if state != ControlState.CHECK:
            spare_loop.take_over(cause)

    def _wait_for_exit(self, process: BaseProcess) -> str:
        """Wait until the control process has ended, and kill it if it stalls. Return how it ended."""
        last_heartbeat = 0
        stalled_poll_count = 0
        while process.exitcode is None:
            process.join(HEARTBEAT_POLL_PERIOD_S)
            heartbeat = self._flags.heartbeat
            is_driving = self._flags.state not in (ControlState.CHECK, ControlState.OFF)
            if is_driving and heartbeat == last_heartbeat and not self._setup.is_lockstep:
                stalled_poll_count += 1
            else:
                stalled_poll_count = 0
            last_heartbeat = heartbeat
            if stalled_poll_count >= MAX_STALLED_POLL_COUNT:
                process.kill()
                process.join()
                return "the control loop stalled"
        return f"the control loop died with status {process.exitcode}"

    def _run_executor_thread(self, after_status: Callable[[], None] | None) -> None:
        try:
            self._run_executor_loop(after_status)
        except BaseException:
            self.has_crashed = True
            self._flags.shutdown_requested = True
            print_line(f"sit, for crash: the task executor failed\n{traceback.format_exc()}")

    def _run_executor_loop(self, after_status: Callable[[], None] | None) -> None:
        while self.executor.state != ControlState.OFF:
            if self._socket.poll(STATUS_POLL_TIMEOUT_MS):
                self._handle_status(self._receive_newest_status())
                if after_status is not None:
                    after_status()
            elif self._has_control_ended:
                return

    def _receive_newest_status(self) -> StatusMessage:
        """Return the newest queued message, with the events and samples of all. A late executor answers only that."""
        status = decode_message(self._socket.recv(), StatusMessage)
        while self._socket.poll(0):
            newer_status = decode_message(self._socket.recv(), StatusMessage)
            newer_status.events = status.events + newer_status.events
            newer_status.samples = status.samples + newer_status.samples
            status = newer_status
        return status

    def _handle_status(self, status: StatusMessage) -> None:
        command_message = self.executor.handle_status(status)
        if command_message is not None:
            with suppress(zmq.Again):
                self._socket.send(encode_message(command_message), zmq.DONTWAIT)
        if self.recorder is not None:
            self.recorder.write_status(status)
        for event in status.events:
            print_line(describe_event(event))


def _run_control_process(
    setup: DeploymentSetup,
    shared_state: SharedControlState,
    executor_endpoint: str,
    make_controller: ControllerFactory | None,
    robot_lock: RobotLock,
) -> None:
    """Run the control loop. The process shares `robot_lock`, so the robot stays locked if its supervisor dies."""
    with closing(robot_lock):
        controller = None if make_controller is None else make_controller()
        ControlLoop(setup, shared_state, executor_endpoint, controller).run()
    zmq.Context.instance().destroy()  # This delivers the last status message.
