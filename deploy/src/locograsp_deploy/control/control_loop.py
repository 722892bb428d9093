"""The real-time loops: one for the legs and the 50 Hz control step, and one for the arm."""

import gc
import multiprocessing
import sys
from contextlib import closing, suppress

import numpy as np
import zmq

from locograsp_deploy.common.constants import CONTROL_PERIOD_S, DECISION_PERIOD_S
from locograsp_deploy.common.remote import Remote
from locograsp_deploy.common.states import BALANCING_STATES, ControlState, Fault
from locograsp_deploy.control.clock import TIME_TOLERANCE_S, LockstepClock, PeriodicLoop, WallClock
from locograsp_deploy.control.controllers import MotionController
from locograsp_deploy.control.hardware_interface import DriverPhase, HardwareInterface
from locograsp_deploy.control.sequencer import ProcedureSequencer
from locograsp_deploy.control.shared_state import SharedControlState
from locograsp_deploy.control.startup import hold_unfolded_legs
from locograsp_deploy.setup import DeploymentSetup
from locograsp_deploy.transport.messages import CommandMessage, ControlSample, StatusMessage, TimingStatistics
from locograsp_deploy.transport.serialization import decode_message, encode_message
from locograsp_deploy.transport.sockets import create_socket

DECIMATION = round(DECISION_PERIOD_S / CONTROL_PERIOD_S)  # control steps per decision
DRIVE_SIGNAL_NAMES = ("target_pos", "target_vel", "target_torque", "stiffness", "damping")  # the fields of a `Drive`
LAST_STATUS_LINGER_MS = 1000
LOCKSTEP_POLL_TIMEOUT_MS = 50
THREAD_SWITCH_INTERVAL_S = 0.0005  # Python's default of 5 ms is longer than the period of the packets.


class ControlLoop:
    """Drives the legs and the arm, and exchanges messages with the task executor.

    On the wall clock it never waits for the executor, or for anything else that is slower.

    Attributes:
        legs: The legs.
        arm: The arm.
        sequencer: Runs each control step.
    """

    def __init__(
        self,
        setup: DeploymentSetup,
        shared_state: SharedControlState,
        executor_endpoint: str,
        controller: MotionController | None,
    ) -> None:
        """Prepare the loop, without opening a driver.

        Args:
            setup: The deployment file and its export.
            shared_state: The memory shared with the supervisor.
            executor_endpoint: The ZeroMQ endpoint that receives status messages and sends command messages.
            controller: The low-level controller, or None for a loop that only checks or lowers the robot.
        """
        self.legs = HardwareInterface(setup.driver("legs"))
        self.arm = HardwareInterface(setup.driver("arm"), interpolate_targets=True)
        self.sequencer = ProcedureSequencer(setup, self.legs, self.arm, controller, shared_state)
        self._context = self.sequencer.context
        self._state_machine = self.sequencer.state_machine
        self._flags = shared_state.flags
        self._is_lockstep = setup.is_lockstep
        self._clock = WallClock() if setup.config.clock is None else LockstepClock(setup.config.clock)
        self._parent_process = multiprocessing.parent_process()

        self._executor_endpoint = executor_endpoint
        self._socket = create_socket(zmq.DEALER)
        self._socket.linger = LAST_STATUS_LINGER_MS
        self._is_command_expected = False
        self._samples: list[ControlSample] = []

        self._timing = TimingStatistics()
        self._next_step_time: float | None = None
        # A control step runs in the iteration of the legs' loop that is nearest to its due time.
        self._step_time_tolerance_s = TIME_TOLERANCE_S if setup.is_lockstep else self.legs.driver.period / 2

    def run(self) -> None:
        """Run until the state is off. Then send a last status message, and close the drivers."""
        self._socket.connect(self._executor_endpoint)
        sys.setswitchinterval(THREAD_SWITCH_INTERVAL_S)
        gc.freeze()  # A full collection would traverse every imported module.
        loops = [
            PeriodicLoop(self.legs.driver.period, self._step_legs),
            PeriodicLoop(self.arm.driver.period, self.arm.step),
        ]
        with closing(self.legs), closing(self.arm), closing(self._socket):
            self._clock.run(loops, lambda: self._state_machine.state != ControlState.OFF)
            self._send_status()

    def take_over(self, cause: str) -> None:
        """Lower the robot that a dead control loop was driving. `cause` says how that loop ended."""
        self.sequencer.take_over(self._clock.get_time(), cause)
        self.run()

    def _step_legs(self, now: float) -> None:
        """Exchange one packet with the legs. Between control steps it repeats the targets, as the robot expects."""
        self.legs.receive_state(now)
        hold_unfolded_legs(self._context, now)
        due_time = now if self._next_step_time is None else self._next_step_time
        if now >= due_time - self._step_time_tolerance_s:
            self._run_control_step(now, due_time)
        else:
            self.legs.send_command(now)
        self._flags.heartbeat += 1

    def _run_control_step(self, now: float, due_time: float) -> None:
        state_machine = self._state_machine
        is_decision_step = self._timing.step_count % DECIMATION == 0
        state_machine.now = now
        if is_decision_step:
            state_machine.apply_command(self._receive_command())
            if self._has_parent_exited():
                self._flags.shutdown_requested = True
                state_machine.handle_fault(Fault.CRASH, "the supervising process died")
        self.sequencer.step(now)
        # A probe whose reply is never read could let a standing robot sink unnoticed.
        is_final_probe = state_machine.state == ControlState.OFF and self.legs.phase == DriverPhase.PROBING
        if not is_final_probe:
            self.legs.send_command(now)
        self._schedule_next_step(due_time)
        self._record_sample(now)
        if is_decision_step:
            self._send_status()

    def _schedule_next_step(self, due_time: float) -> None:
        """Record the delay of the step that was due at `due_time`, and skip any steps that it has overrun."""
        delay_s = self._clock.get_time() - due_time
        missed_step_count = int(delay_s / CONTROL_PERIOD_S)
        self._next_step_time = due_time + CONTROL_PERIOD_S * (1 + missed_step_count)
        self._timing.step_count += 1
        self._timing.missed_step_count += missed_step_count
        self._timing.max_delay_s = max(self._timing.max_delay_s, delay_s)

    def _record_sample(self, now: float) -> None:
        if not (self._context.has_readings() and self._context.is_engaged):
            return
        signals = self._context.get_sensor_signals() | self._state_machine.command
        drive_rows = np.concatenate((self.legs.target_drive, self.arm.target_drive), axis=-1)
        signals.update(zip(DRIVE_SIGNAL_NAMES, drive_rows, strict=True))
        signals["joint_torque"] = np.concatenate((self.legs.get_measured_torque(), self.arm.get_measured_torque()))
        self._samples.append(ControlSample(now, self._state_machine.state, signals))

    def _has_parent_exited(self) -> bool:
        return self._parent_process is not None and not self._parent_process.is_alive()

    def _receive_command(self) -> CommandMessage | None:
        """Return the first queued message with a fault, or else the newest, or None if there is none."""
        if self._is_lockstep and self._is_command_expected:
            self._wait_for_command()
        selected_message = None
        while self._socket.poll(0):
            message = decode_message(self._socket.recv(), CommandMessage)
            if selected_message is None or selected_message.fault is None:
                selected_message = message
        return selected_message

    def _wait_for_command(self) -> None:
        while not self._flags.shutdown_requested and not self._has_parent_exited():
            if self._socket.poll(LOCKSTEP_POLL_TIMEOUT_MS):
                return

    def _send_status(self) -> None:
        context = self._context
        state_machine = self._state_machine
        signals = context.get_sensor_signals()
        if context.is_controller_active and context.controller is not None:
            signals["feedback"] = context.controller.feedback
        leg_reading = self.legs.reading
        temperatures = [reading.temperature for reading in (leg_reading, self.arm.reading) if reading is not None]
        self._timing.reply_fractions = {"legs": self.legs.get_reply_fraction(), "arm": self.arm.get_reply_fraction()}
        status = StatusMessage(
            time=state_machine.now,
            state=state_machine.state,
            hold_count=state_machine.hold_count,
            command=state_machine.command,
            signals=signals,
            remote=Remote() if leg_reading is None else leg_reading.remote,
            battery=None if leg_reading is None else leg_reading.battery,
            temperature=max(temperatures, default=None),
            timing=self._timing,
            events=state_machine.pop_events(),
            samples=self._samples,
            stop_count=state_machine.handled_stop_count,
        )
        with suppress(zmq.Again):  # The executor is far behind, which must not delay the legs.
            self._socket.send(encode_message(status), zmq.DONTWAIT)
        self._samples = []
        self._is_command_expected = state_machine.state in BALANCING_STATES
