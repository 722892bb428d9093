"""One control step: detect faults, update the state machine, and advance the procedure of its state."""

from collections.abc import Callable

import numpy as np

from locograsp_deploy.common.constants import LEG_JOINT_COUNT
from locograsp_deploy.common.states import ControlState, Fault
from locograsp_deploy.control.controllers import MotionController
from locograsp_deploy.control.fault_detection import detect_faults
from locograsp_deploy.control.hardware_interface import HardwareInterface
from locograsp_deploy.control.motions import Procedure, ProcedureContext
from locograsp_deploy.control.shared_state import SharedControlState
from locograsp_deploy.control.shutdown import run_damp, run_sit, run_verified_sit
from locograsp_deploy.control.startup import run_check, run_controller, run_ramp, run_recovery
from locograsp_deploy.drivers import Drive
from locograsp_deploy.setup import DeploymentSetup

TAKEOVER_MONITORING_DELAY_S = 0.3  # The drivers of a spare loop need this time to open and give a first reading.

ProcedureFactory = Callable[[ProcedureContext], Procedure]
PROCEDURES: dict[ControlState, ProcedureFactory] = {
    ControlState.CHECK: run_check,
    ControlState.RAMP: run_ramp,
    ControlState.STAND: run_controller,
    ControlState.RUN: run_controller,
    ControlState.HOLD: run_controller,
    ControlState.SIT: run_sit,
    ControlState.DAMP: run_damp,
}
RECOVERY_PROCEDURES: dict[ControlState, ProcedureFactory] = {
    ControlState.CHECK: run_recovery,
    ControlState.SIT: run_verified_sit,
    ControlState.DAMP: run_damp,
}


class ProcedureSequencer:
    """Runs the procedure of the current state, and replaces it when the state changes.

    Attributes:
        context: The state that the procedures share.
        state_machine: The safety state machine in `context`.
    """

    def __init__(
        self,
        setup: DeploymentSetup,
        legs: HardwareInterface,
        arm: HardwareInterface,
        controller: MotionController | None,
        shared_state: SharedControlState,
    ) -> None:
        """Start in the state check. Without a `controller`, the robot is only checked, or lowered."""
        self.context = ProcedureContext(legs, arm, controller, shared_state.flags, np.array(setup.manifest.stance))
        self.state_machine = self.context.state_machine
        self._config = setup.config
        self._shared_state = shared_state
        self._procedure_factories = PROCEDURES
        self._active_factory: ProcedureFactory | None = None
        self._procedure: Procedure = iter(())

    def enable_recovery(self) -> None:
        """Before the first step, select the procedures that lower the robot from the pose in which it is found."""
        self._procedure_factories = RECOVERY_PROCEDURES

    def take_over(self, now: float, cause: str) -> None:
        """Continue from the state and the drive that a dead control loop left, and handle its crash as a fault."""
        self.state_machine.now = now
        self.state_machine.restore_from_flags()
        self.context.monitoring_start_time = now + TAKEOVER_MONITORING_DELAY_S
        drive_values = self._shared_state.drive.copy()
        self.context.legs.engage(Drive(*drive_values[:, :LEG_JOINT_COUNT]), now)
        self.context.arm.engage(Drive(*drive_values[:, LEG_JOINT_COUNT:]), now)
        self.state_machine.handle_fault(Fault.CRASH, cause)

    def step(self, now: float) -> None:
        """Run the control step at the time `now`, in s, and write the resulting drives to shared memory."""
        context = self.context
        self.state_machine.now = now
        if now >= context.monitoring_start_time:
            for fault, cause in detect_faults(context.legs, context.arm, self._config, now):
                self.state_machine.handle_fault(fault, cause)
        self.state_machine.handle_stop_requests()

        self._select_procedure()
        next(self._procedure, None)
        while self._select_procedure():  # A state that a procedure enters acts in the same step.
            next(self._procedure, None)

        if self.state_machine.state != ControlState.CHECK and context.is_engaged:
            drives = (context.legs.target_drive, context.arm.target_drive)
            self._shared_state.drive[:] = np.concatenate(drives, axis=-1)

    def _select_procedure(self) -> bool:
        """Start the procedure of the current state, unless it is running. Return whether the procedure changed."""
        factory = self._procedure_factories.get(self.state_machine.state)
        if factory is self._active_factory:
            return False
        self._active_factory = factory
        self._procedure = iter(()) if factory is None else factory(self.context)
        return True
