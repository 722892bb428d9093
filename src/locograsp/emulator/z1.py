"""A Unitree Z1 behind the vendor's `z1_ctrl`."""

from typing import override

import numpy as np

from locograsp.control.types import LEG_JOINT_COUNT
from locograsp.emulator.device import NORMAL_TEMPERATURE_C
from locograsp.emulator.emulated_robot import ARM_JOINTS, EmulatedRobot
from locograsp.emulator.faults import InjectedFault
from locograsp.emulator.udp_device import EmulatedUdpDevice
from locograsp_deploy.drivers import Drive, Driver, z1

# These values come from the vendor's binaries, and deliberately not from the driver.
CLIENT_TIMEOUT_S = 2.1
LINK_TIMEOUT_S = 2.2
HOMING_DURATION_S = 0.5
HOMING_GRIP_TORQUE = 10.0  # N m
LINK_DISCONNECTED = 0x40
LINK_CRC_FAULT = 0x80
OVERCURRENT_BIT = 0x01

# The joints of the arm that the injected faults affect.
OVERHEATED_JOINT_INDEX = 1
CORRUPTED_JOINT_INDEX = 2
OVERLOADED_JOINT_INDEX = 5


class EmulatedZ1(EmulatedUdpDevice):
    """Replies to each physics step's last packet. In LOWCMD it applies any gains, including zero.

    Attributes:
        mode: The mode of `z1_ctrl`.
        arm_state_time: The robot's time at the latest state that the arm gave `z1_ctrl`, in s.
    """

    def __init__(self, robot: EmulatedRobot, driver_class: type[Driver]) -> None:
        """Start in PASSIVE."""
        super().__init__(robot, driver_class)
        self.mode = z1.PASSIVE_MODE
        self.arm_state_time = 0.0
        self._mode_start_time = 0.0
        self._state = np.zeros((), z1.STATE_DTYPE)

    @property
    def is_linked(self) -> bool:
        """Whether `z1_ctrl` and the arm can reach each other."""
        return InjectedFault.ARM_FROZEN not in self.robot.faults

    @override
    def apply_packet(self, packet: bytes) -> None:
        if len(packet) != z1.COMMAND_DTYPE.itemsize or not packet.startswith(z1.PACKET_HEADER):
            return
        command = np.frombuffer(packet, z1.COMMAND_DTYPE)[0]
        requested_mode = int(command["mode"])
        if requested_mode != self.mode and self._can_enter_mode(requested_mode):
            self._enter_mode(requested_mode)
        if self.mode == z1.LOW_COMMAND_MODE and self.is_linked:
            joints = command["joints"]
            stiffness = joints["kp"] * z1.STIFFNESS_PER_COUNT
            damping = joints["kd"] * z1.DAMPING_PER_COUNT
            self.robot.set_drive(ARM_JOINTS, Drive(joints["q"], joints["dq"], joints["tau"], stiffness, damping))
        if InjectedFault.OVERLOAD in self.robot.faults:
            self.robot.disable_torque(LEG_JOINT_COUNT + OVERLOADED_JOINT_INDEX)

    @override
    def serialize_state(self) -> bytes | None:
        """Return one state datagram. Without a link it repeats the last state, at first with no error."""
        if self.is_linked:
            self._measure_state()
        elif self.robot.time - self.arm_state_time > LINK_TIMEOUT_S:
            self._state["joints"]["motors"]["link"] = LINK_DISCONNECTED
        self._state["header"] = z1.PACKET_HEADER
        self._state["mode"] = self.mode
        if InjectedFault.ARM_SILENT in self.robot.faults:
            return None
        return self._state.tobytes()

    @override
    def finish_step(self) -> None:
        """Make the timed mode transitions, and reply to the client if it sent during this step."""
        time_s = self.robot.time
        if time_s - self.last_receive_time > CLIENT_TIMEOUT_S:
            self._enter_mode(z1.PASSIVE_MODE)
        elif self.mode == z1.BACK_TO_START_MODE and time_s - self._mode_start_time > HOMING_DURATION_S:
            self._enter_mode(z1.JOINT_CONTROL_MODE)
        if self.client_address is None:
            return
        datagram = self.serialize_state()
        if datagram:
            self.socket.sendto(datagram, self.client_address)
        self.client_address = None

    def _can_enter_mode(self, mode: int) -> bool:
        if mode == z1.LOW_COMMAND_MODE:
            return self.mode == z1.PASSIVE_MODE
        if mode == z1.BACK_TO_START_MODE:
            return self.mode != z1.PASSIVE_MODE
        return mode == z1.PASSIVE_MODE

    def _enter_mode(self, mode: int) -> None:
        robot = self.robot
        self.mode = mode
        self._mode_start_time = robot.time
        if not self.is_linked:
            return
        if mode == z1.PASSIVE_MODE:
            robot.disable_torque(ARM_JOINTS)
        elif mode == z1.BACK_TO_START_MODE:
            robot.set_drive(ARM_JOINTS, (0, 0, 0, robot.stiffness[ARM_JOINTS], robot.damping[ARM_JOINTS]))
            robot.drive.torque[-1] = HOMING_GRIP_TORQUE

    def _measure_state(self) -> None:
        faults = self.robot.faults
        readings = self.robot.read_sensors()
        joints = self._state["joints"]
        joints["q"] = readings.joint_pos[ARM_JOINTS]
        joints["dq"] = readings.joint_vel[ARM_JOINTS]
        joints["tau"] = readings.joint_torque[ARM_JOINTS]
        motors = joints["motors"]
        motors["temperature"] = NORMAL_TEMPERATURE_C
        motors["link"] = 0
        motors["error"] = 0
        if InjectedFault.ARM_CORRUPT in faults:
            motors["link"][CORRUPTED_JOINT_INDEX] = LINK_CRC_FAULT
        if InjectedFault.ARM_OVERHEATING in faults:
            motors["error"][OVERHEATED_JOINT_INDEX] = z1.OVERHEATING_BIT
        if InjectedFault.OVERLOAD in faults:
            motors["error"][OVERLOADED_JOINT_INDEX] = OVERCURRENT_BIT
        self.arm_state_time = self.robot.time
