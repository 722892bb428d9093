"""The low-level controllers, which turn a command into drives in the states stand, run and hold."""

from abc import ABC, abstractmethod
from typing import ClassVar, override

import numpy as np

from locograsp_deploy.common.constants import CONTROL_PERIOD_S, DECISION_PERIOD_S, LEG_JOINT_COUNT, NamedArrays
from locograsp_deploy.common.onnx_model import LOW_LEVEL_GRAPH, OnnxModel
from locograsp_deploy.control.command_limiter import CommandLimiter, make_command_limiter
from locograsp_deploy.control.hardware_interface import HardwareInterface
from locograsp_deploy.drivers import Drive
from locograsp_deploy.setup import DeploymentSetup

FILTER_WEIGHT = CONTROL_PERIOD_S / DECISION_PERIOD_S  # This gives a time constant of one decision period.


class MotionController(ABC):
    """A controller that the control loop steps once per control period.

    Attributes:
        requires_standing: Whether the robot must stand up before the first step.
        command_limiter: The limits of the commands that it accepts.
        feedback: Its latest estimates for the student. It is empty before the first step, or if it has none.
    """

    requires_standing: ClassVar[bool]

    def __init__(self, command_limiter: CommandLimiter) -> None:
        """Store the limits of the controller's commands."""
        self.command_limiter = command_limiter
        self.feedback = np.zeros(0)

    @abstractmethod
    def compute_drives(
        self, legs: HardwareInterface, arm: HardwareInterface, inputs: NamedArrays
    ) -> tuple[Drive, Drive] | None:
        """Return the drives of the legs and of the arm, or None if any output is not finite.

        Args:
            legs: The legs, which are only read.
            arm: The arm, which is only read.
            inputs: The sensor signals and the fields of the command.
        """


class WholeBodyController(MotionController):
    """The exported low-level policy, which balances the robot and moves its arm."""

    requires_standing = True

    def __init__(self, setup: DeploymentSetup) -> None:
        """Load the low-level graph, and run it once, because its first step is slow."""
        super().__init__(make_command_limiter(setup.manifest))
        self._model = OnnxModel(setup.config.export, LOW_LEVEL_GRAPH, setup.manifest.fingerprint)
        zero_inputs = self._model.make_zero_inputs()
        self._model.run(zero_inputs)
        self._state = zero_inputs["state"]

    @override
    def compute_drives(
        self, legs: HardwareInterface, arm: HardwareInterface, inputs: NamedArrays
    ) -> tuple[Drive, Drive] | None:
        outputs = self._model.run(inputs | {"state": self._state})
        if not all(np.isfinite(value).all() for value in outputs.values()):
            return None
        self._state = outputs["next_state"]
        self.feedback = outputs["feedback"]
        leg_drive = _make_policy_drive(outputs, slice(None, LEG_JOINT_COUNT), legs)
        arm_drive = _make_policy_drive(outputs, slice(LEG_JOINT_COUNT, None), arm)
        return leg_drive, arm_drive


class ArmJointController(MotionController):
    """Moves the arm to joint targets while the robot lies on the ground."""

    requires_standing = False

    def __init__(self, command_limiter: CommandLimiter, gain_scale: np.ndarray | float = 1.0) -> None:
        """Use the trained gains times `gain_scale`, which is one factor, or one for each joint of the arm."""
        super().__init__(command_limiter)
        self._gain_scale = gain_scale

    @override
    def compute_drives(
        self, legs: HardwareInterface, arm: HardwareInterface, inputs: NamedArrays
    ) -> tuple[Drive, Drive]:
        """Low-pass filter the targets and the gains. Any joints after those of `arm_pos` keep their targets."""
        previous_drive = arm.target_drive
        drive = arm.make_holding_drive(previous_drive.pos.copy())
        drive.pos[: len(inputs["arm_pos"])] = inputs["arm_pos"]
        drive.stiffness[:] *= self._gain_scale
        drive.damping[:] *= self._gain_scale
        previous_values = np.array(previous_drive)
        return legs.target_drive, Drive(*(previous_values + FILTER_WEIGHT * (np.array(drive) - previous_values)))


def _make_policy_drive(outputs: NamedArrays, joints: slice, interface: HardwareInterface) -> Drive:
    return Drive(
        pos=outputs["target_pos"][joints],
        vel=outputs["target_vel"][joints],
        torque=outputs["target_torque"][joints],
        stiffness=interface.stiffness,
        damping=interface.damping,
    )
