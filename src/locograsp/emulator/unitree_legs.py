"""The motor board of a Unitree B1 or Go1."""

from typing import override

import numpy as np

from locograsp.emulator.device import NORMAL_TEMPERATURE_C
from locograsp.emulator.emulated_robot import LEG_JOINTS, TIMESTEP_S, EmulatedRobot
from locograsp.emulator.faults import InjectedFault
from locograsp.emulator.udp_device import EmulatedUdpDevice
from locograsp_deploy.drivers import Drive, Driver
from locograsp_deploy.drivers import unitree_protocol as protocol
from locograsp_deploy.drivers.unitree import UnitreeLegsDriver

# These values come from packet captures and from the vendor's binaries, and deliberately not from the drivers.
LIMP_JOINT_POS = {"go1": (-0.30, 1.27, -2.79, 0.30, 1.27, -2.79) * 2}  # rad; beyond the SDK's calf limit
STATE_TRAILER = bytes(range(1, 14))  # A Go1 sends 13 undocumented bytes after the CRC. A B1 is assumed to.
STATE_PERIOD_S = 0.001
REMOTE_HEADER = b"\x55\x51"

STATES_PER_STEP = round(TIMESTEP_S / STATE_PERIOD_S)
TICKS_PER_SECOND = 1000
NORMAL_BATTERY_PERCENT = 90

# What the injected faults change.
LOW_BATTERY_PERCENT = 8
OVERHEATED_TEMPERATURE_C = 85
OVERHEATED_JOINT_INDEX = 2
NAN_JOINT_INDEX = 4
CORRUPTED_BYTE_INDEX = 99


class EmulatedLegs(EmulatedUdpDevice):
    """Streams its state at 1 kHz to the last client that sent to it.

    The motors keep their last command. What the real firmware does without packets is not known.

    Attributes:
        buttons: The names of the remote's pressed buttons.
        sticks: The remote's axes lx, rx, ry, L2 and ly, from -1 to 1.
    """

    def __init__(self, robot: EmulatedRobot, driver_class: type[Driver]) -> None:
        """Use the state layout and the torque scale of `driver_class`."""
        assert issubclass(driver_class, UnitreeLegsDriver)
        super().__init__(robot, driver_class)
        self.buttons: tuple[str, ...] = ()
        self.sticks = (0.0, 0.0, 0.0, 0.0, 0.0)
        self._state_dtype = driver_class.state_dtype
        self._torque_scale = driver_class.torque_scale
        self._last_datagram = b""

    @override
    def apply_packet(self, packet: bytes) -> None:
        if len(packet) != protocol.COMMAND_DTYPE.itemsize or InjectedFault.LEGS_DEAF in self.robot.faults:
            return
        command = np.frombuffer(packet, protocol.COMMAND_DTYPE)[0]
        if command["header"] != protocol.PACKET_HEADER or command["crc"] != protocol.compute_crc(packet):
            return
        motors = command["motors"][LEG_JOINTS]
        is_servo = motors["mode"] == protocol.SERVO_MODE
        has_target_pos = is_servo & (motors["q"] != np.float32(protocol.POSITION_DISABLED))
        has_target_vel = motors["dq"] != protocol.VELOCITY_DISABLED
        drive = Drive(
            pos=motors["q"],
            vel=motors["dq"],
            torque=np.where(is_servo, motors["tau"] / self._torque_scale, 0),
            stiffness=np.where(has_target_pos, motors["kp"] / protocol.STIFFNESS_SCALE, 0),
            damping=np.where(has_target_vel, motors["kd"] / protocol.DAMPING_SCALE, 0),
        )
        if drive.damping.any():
            self.robot.set_drive(LEG_JOINTS, drive)
        else:
            self.robot.disable_torque(LEG_JOINTS)

    @override
    def serialize_state(self) -> bytes | None:
        return self._make_datagram(self._measure_state(), self.robot.time)

    @override
    def finish_step(self) -> None:
        """Send one datagram for each millisecond of the physics step. They differ only in their tick."""
        if self.client_address is None:
            return
        state = self._measure_state()
        for remaining_count in reversed(range(STATES_PER_STEP)):
            datagram = self._make_datagram(state, self.robot.time - remaining_count * STATE_PERIOD_S)
            if datagram:
                self.socket.sendto(datagram, self.client_address)

    def _measure_state(self) -> np.ndarray:
        """Return the state record of the current physics step, without its tick and its CRC."""
        faults = self.robot.faults
        readings = self.robot.read_sensors()
        state = np.zeros((), self._state_dtype)
        state["header"] = protocol.PACKET_HEADER
        state["quaternion"] = readings.quaternion
        state["gyro"] = readings.gyro_b
        state["battery"] = LOW_BATTERY_PERCENT if InjectedFault.LOW_BATTERY in faults else NORMAL_BATTERY_PERCENT
        motors = state["motors"][LEG_JOINTS]
        motors["mode"] = protocol.SERVO_MODE
        motors["q"] = readings.joint_pos[LEG_JOINTS]
        motors["dq"] = readings.joint_vel[LEG_JOINTS]
        motors["tau"] = readings.joint_torque[LEG_JOINTS] * self._torque_scale
        motors["temperature"] = NORMAL_TEMPERATURE_C
        if InjectedFault.OVERHEATING in faults:
            motors["temperature"][OVERHEATED_JOINT_INDEX] = OVERHEATED_TEMPERATURE_C
        if InjectedFault.LEGS_NAN in faults:
            motors["q"][NAN_JOINT_INDEX] = np.nan
        if InjectedFault.REMOTE_LOST not in faults:
            state["remote_header"] = REMOTE_HEADER
            state["buttons"] = self._encode_buttons()
            state["sticks"] = self.sticks
        return state

    def _encode_buttons(self) -> int:
        pressed_buttons = set(self.buttons)
        if InjectedFault.REMOTE_STOP in self.robot.faults:
            pressed_buttons.add("B")
        if InjectedFault.REMOTE_DAMP in self.robot.faults:
            pressed_buttons.update(("L2", "B"))
        return sum(1 << protocol.BUTTON_NAMES.index(button) for button in pressed_buttons)

    def _make_datagram(self, state: np.ndarray, time_s: float) -> bytes | None:
        """Return the datagram that carries `state` at `time_s`, as the injected faults leave it."""
        faults = self.robot.faults
        if InjectedFault.LEGS_SILENT in faults:
            return None
        if InjectedFault.LEGS_FROZEN in faults:
            return self._last_datagram
        state["tick"] = round(TICKS_PER_SECOND * time_s)
        datagram = bytearray(protocol.serialize_with_crc(state) + STATE_TRAILER)
        if InjectedFault.LEGS_CORRUPT in faults:
            datagram[CORRUPTED_BYTE_INDEX] ^= 1
        self._last_datagram = bytes(datagram)
        return self._last_datagram
