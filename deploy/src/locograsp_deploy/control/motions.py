"""The state that all procedures share, and the motions of which they are composed.

A procedure is a generator that yields once per control step.
"""

import math
from collections.abc import Callable, Generator, Iterator
from itertools import zip_longest

import numpy as np

from locograsp_deploy.common.constants import CONTROL_PERIOD_S, NamedArrays
from locograsp_deploy.common.states import Fault
from locograsp_deploy.control.controllers import MotionController
from locograsp_deploy.control.hardware_interface import DriverPhase, HardwareInterface
from locograsp_deploy.control.shared_state import ControlFlags
from locograsp_deploy.control.state_machine import SafetyStateMachine
from locograsp_deploy.drivers import Drive

ARM_SPEED = 0.8  # rad/s, the mean speed of the fastest joint in a scripted move
MIN_ARM_MOVE_DURATION_S = 0.5
ARM_TRACKING_TOLERANCE = 0.25  # rad from a target
LEG_TRACKING_TOLERANCE = 0.6  # rad from a target; the robot's weight alone causes up to half of this

Procedure = Iterator[None]


def run_concurrently(*procedures: Procedure) -> Procedure:
    """Advance all `procedures` in each control step, until the last has ended."""
    for _ in zip_longest(*procedures):
        yield


class ProcedureContext:
    """The robot as a procedure sees it.

    Attributes:
        legs: The legs.
        arm: The arm, whose last joint is the gripper.
        controller: The low-level controller, or None in a loop that only checks or lowers the robot.
        flags: The flags in shared memory.
        stance_pos: The leg targets of the robot standing still, `(12,)`, in rad.
        state_machine: The safety state machine.
        is_controller_active: Whether `controller` gives the drives.
        monitoring_start_time: The time from which the readings are checked for faults, in s.
    """

    def __init__(
        self,
        legs: HardwareInterface,
        arm: HardwareInterface,
        controller: MotionController | None,
        flags: ControlFlags,
        stance_pos: np.ndarray,
    ) -> None:
        """Store the arguments as the attributes of the same names, and create the state machine."""
        self.legs = legs
        self.arm = arm
        self.controller = controller
        self.flags = flags
        self.stance_pos = stance_pos
        self.state_machine = SafetyStateMachine(flags, None if controller is None else controller.command_limiter)
        self.is_controller_active = False
        self.monitoring_start_time = math.inf

    @property
    def now(self) -> float:
        """The time of the current control step, in s."""
        return self.state_machine.now

    @property
    def is_engaged(self) -> bool:
        """Whether both the legs and the arm have joint targets."""
        return DriverPhase.PROBING not in (self.legs.phase, self.arm.phase)

    def has_readings(self) -> bool:
        """Return whether both the legs and the arm have given a valid reading."""
        return self.legs.reading is not None and self.arm.reading is not None

    def get_sensor_signals(self) -> NamedArrays:
        """Return the low-level graph's sensor inputs, or nothing until both the legs and the arm have been read."""
        legs = self.legs.reading
        arm = self.arm.reading
        if legs is None or arm is None:
            return {}
        assert legs.tilt is not None and legs.gyro_b is not None
        return {
            "joint_pos": np.concatenate((legs.pos, arm.pos)),
            "joint_vel": np.concatenate((legs.vel, arm.vel)),
            "tilt": legs.tilt,
            "gyro_b": legs.gyro_b,
        }

    def has_leg_tracking_error(self) -> bool:
        """Return whether any leg joint is further than `LEG_TRACKING_TOLERANCE` from its target."""
        error = abs(self.legs.get_measured_pos() - self.legs.target_drive.pos)
        return bool(error.max() > LEG_TRACKING_TOLERANCE)

    def has_arm_tracking_error(self) -> bool:
        """Return whether any arm joint is further than `ARM_TRACKING_TOLERANCE` from its target."""
        error = abs(self.arm.get_measured_pos() - self.arm.target_drive.pos)
        return bool(error[:-1].max() > ARM_TRACKING_TOLERANCE)  # An object may block the gripper.

    def step_controller(self) -> None:
        """Set the drives from one step of the controller. If it gives NaN, deactivate it and handle the fault."""
        assert self.controller is not None
        inputs = self.get_sensor_signals() | self.state_machine.command
        drives = self.controller.compute_drives(self.legs, self.arm, inputs)
        if drives is None:
            self.is_controller_active = False
            cause = "the low level gave NaN; `locograsp replay` shows the inputs that led there"
            self.state_machine.handle_fault(Fault.POLICY_NAN, cause)
            return
        leg_drive, arm_drive = drives
        self.legs.set_target_drive(leg_drive, self.now)
        self.arm.set_target_drive(arm_drive, self.now)

    def wait_for(self, duration_s: float) -> Procedure:
        """Leave the drives unchanged for `duration_s`."""
        yield from self.wait_until(lambda: False, duration_s)

    def wait_until(self, condition: Callable[[], bool], timeout_s: float) -> Generator[None, None, bool]:
        """Leave the drives unchanged until `condition` holds, for at most `timeout_s`. Return whether it holds."""
        deadline = self.now + timeout_s
        while not condition() and self.now < deadline:
            yield
        return condition()

    def interpolate_drive(self, interface: HardwareInterface, end_drive: Drive, duration_s: float) -> Procedure:
        """Blend the targets and gains of `interface` to `end_drive`, with zero rate at both ends."""
        start_values = np.array(interface.target_drive)
        change = np.array(end_drive) - start_values
        step_count = max(round(duration_s / CONTROL_PERIOD_S), 1)
        for step in range(1, step_count + 1):
            progress = step / step_count
            smoothstep = progress * progress * (3 - 2 * progress)
            interface.set_target_drive(Drive(*(start_values + smoothstep * change)), self.now)
            yield

    def move_arm(self, joint_pos: np.ndarray, move_gripper: bool = False) -> Procedure:
        """Move the arm to `joint_pos`. Unless `move_gripper` is set, the gripper keeps its target and its torque."""
        start_drive = self.arm.target_drive
        end_drive = self.arm.make_holding_drive(joint_pos.astype(float))
        if not move_gripper:
            end_drive.pos[-1] = start_drive.pos[-1]
            end_drive.torque[-1] = start_drive.torque[-1]
        motor_travel = abs(end_drive.pos - start_drive.pos) / self.arm.travel_per_radian
        duration_s = max(motor_travel.max() / ARM_SPEED, MIN_ARM_MOVE_DURATION_S)
        yield from self.interpolate_drive(self.arm, end_drive, duration_s)
