"""The nine servos of a WidowX-250S, on a pseudo-terminal."""

import os
import tty
from contextlib import suppress
from typing import override

import numpy as np

from locograsp.control.types import LEG_JOINT_COUNT
from locograsp.emulator.device import NORMAL_TEMPERATURE_C, EmulatedDevice
from locograsp.emulator.dynamixel import (
    FIRST_RAM_ADDRESS,
    WORD_BYTES,
    EmulatedServo,
    InstructionCode,
    InstructionPacket,
    PacketParser,
    serialize_status,
)
from locograsp.emulator.emulated_robot import ARM_JOINTS, TIMESTEP_S, EmulatedRobot
from locograsp.emulator.faults import InjectedFault
from locograsp_deploy.drivers import Driver, dynamixel, widowx
from locograsp_deploy.drivers.dynamixel import Register

PROFILE_DURATION = Register(112, 4)  # ms, with a time-based profile
TIME_BASED_PROFILE_BIT = 0x04  # of DRIVE_MODE
PWM_MODE = 16  # of OPERATING_MODE
OVERLOAD_BIT = 0x20  # of HARDWARE_ERROR
PING_REPLY = Register(0, 3)  # A ping is answered with the model number and one more byte.
EMPTY_REPLY = Register(0, 0)
READ_CHUNK_BYTES = 4096

# What the vendor's driver leaves in the servos.
VENDOR_RETURN_DELAY = 250
VENDOR_PROFILE_DURATION_MS = 2000
# The position limits, in ticks, by servo ID. The other servos allow a full revolution.
VENDOR_POSITION_LIMITS = {2: (819, 3345), 3: (819, 3345), 4: (648, 3094), 5: (648, 3094), 7: (910, 3447)}

# A profile is approximated by a target that leads the joint by this time, divided by the profile's duration, of the
# remaining distance.
PROFILE_LEAD_MS = 100
MIN_FINGER_JACOBIAN = 1e-3  # m/rad

GRIPPER_ID = 9
CONTINUOUS_GRIP_PWM = 250  # The vendor allows more than this only for a few seconds.
OVERLOAD_DELAY_S = 5.0
STALL_ERROR_M = 0.002

# The servos that the injected faults affect.
OVERHEATED_ID = 3
OVERLOADED_ID = 8


def _make_vendor_servo(servo_id: int) -> EmulatedServo:
    """Return a servo as the vendor's driver leaves it: with a motion profile, and the gripper in PWM mode."""
    servo = EmulatedServo(widowx.SERVO_MODELS[servo_id])
    servo[dynamixel.SECONDARY_ID] = widowx.PRIMARY_ID_BY_SHADOW.get(servo_id, dynamixel.NO_SECONDARY_ID)
    servo[dynamixel.DRIVE_MODE] = TIME_BASED_PROFILE_BIT
    if servo_id in widowx.REVERSED_IDS:
        servo[dynamixel.DRIVE_MODE] |= dynamixel.REVERSE_BIT
    servo[dynamixel.RETURN_DELAY] = VENDOR_RETURN_DELAY
    servo[dynamixel.OPERATING_MODE] = PWM_MODE if servo_id == GRIPPER_ID else dynamixel.POSITION_MODE
    servo[PROFILE_DURATION] = VENDOR_PROFILE_DURATION_MS
    servo[dynamixel.GOAL_PWM] = dynamixel.FULL_PWM
    servo[dynamixel.PRESENT_TEMPERATURE] = NORMAL_TEMPERATURE_C
    min_position, max_position = VENDOR_POSITION_LIMITS.get(servo_id, (0, dynamixel.MAX_TICK))
    servo[dynamixel.MIN_POSITION] = min_position
    servo[dynamixel.MAX_POSITION] = max_position
    return servo


class EmulatedWidowX(EmulatedDevice):
    """A bus of servos that reply only when they are asked.

    Attributes:
        servos: The servos, by ID.
    """

    def __init__(self, robot: EmulatedRobot, driver_class: type[Driver]) -> None:
        """Open the pseudo-terminal."""
        super().__init__(robot, driver_class)
        self.servos = {servo_id: _make_vendor_servo(servo_id) for servo_id in widowx.SERVO_MODELS}
        self._bus_fd, self._port_fd = os.openpty()
        tty.setraw(self._port_fd)
        os.set_blocking(self._bus_fd, False)
        self.settings["port"] = os.ttyname(self._port_fd)
        self._parser = PacketParser()
        self._measured_step: int | None = None
        self._stall_duration_s = 0.0

    def process_bytes(self, data: bytes) -> bytes:
        """Execute the packets that `data` completes, and return the servos' replies."""
        if InjectedFault.ARM_FROZEN in self.robot.faults:
            return b""
        packets = self._parser.parse_packets(data)
        self.packet_count += len(packets)
        return b"".join(self._execute_packet(packet) for packet in packets)

    @override
    def fileno(self) -> int:
        return self._bus_fd

    @override
    def receive_packets(self) -> None:
        with suppress(BlockingIOError):
            replies = self.process_bytes(os.read(self._bus_fd, READ_CHUNK_BYTES))
            os.write(self._bus_fd, replies)

    @override
    def finish_step(self) -> None:
        """Apply the servos' registers to the joints."""
        for joint_index, servo_id in enumerate(widowx.PRIMARY_IDS, LEG_JOINT_COUNT):
            self._drive_joint(joint_index, servo_id)
        self._update_gripper_overload()

    @override
    def close(self) -> None:
        os.close(self._bus_fd)
        os.close(self._port_fd)

    def _execute_packet(self, packet: InstructionPacket) -> bytes:
        parameters = packet.parameters
        address = int.from_bytes(parameters[:WORD_BYTES], "little")
        size = int.from_bytes(parameters[WORD_BYTES : 2 * WORD_BYTES], "little")
        sync_entries = parameters[2 * WORD_BYTES :]  # Each is a servo's ID, and in a write `size` bytes for it.
        match packet.instruction:
            case InstructionCode.PING:
                return self._make_reply(packet.servo_id, PING_REPLY)
            case InstructionCode.READ:
                return self._make_reply(packet.servo_id, Register(address, size))
            case InstructionCode.WRITE:
                self._write_servos(packet.servo_id, address, parameters[WORD_BYTES:])
                return self._make_reply(packet.servo_id, EMPTY_REPLY)
            case InstructionCode.SYNC_READ:
                return b"".join(self._make_reply(servo_id, Register(address, size)) for servo_id in sync_entries)
            case InstructionCode.SYNC_WRITE:
                for start in range(0, len(sync_entries), 1 + size):
                    self._write_servos(sync_entries[start], address, sync_entries[start + 1 : start + 1 + size])
        return b""

    def _write_servos(self, addressed_id: int, address: int, data: bytes) -> None:
        """Write to the servo `addressed_id`. A write to RAM also reaches each servo that has it as its secondary ID."""
        for servo_id, servo in self.servos.items():
            is_shadow = address >= FIRST_RAM_ADDRESS and servo[dynamixel.SECONDARY_ID] == addressed_id
            if servo_id == addressed_id or is_shadow:
                servo.write_bytes(address, data)

    def _make_reply(self, servo_id: int, register: Register) -> bytes:
        if servo_id not in self.servos or InjectedFault.ARM_SILENT in self.robot.faults:
            return b""
        self._update_measured_registers()
        servo = self.servos[servo_id]
        data = servo.read_bytes(register.address, register.size)
        packet = bytearray(serialize_status(servo_id, bool(servo[dynamixel.HARDWARE_ERROR]), data))
        if InjectedFault.ARM_CORRUPT in self.robot.faults:
            packet[-1] ^= 1  # of the CRC
        return bytes(packet)

    def _update_measured_registers(self) -> None:
        """Write each servo's position, velocity and injected errors, at most once per physics step."""
        robot = self.robot
        if self._measured_step == robot.step_count:
            return
        self._measured_step = robot.step_count
        readings = robot.read_sensors()
        servo_pos = readings.joint_pos[ARM_JOINTS]
        servo_vel = readings.joint_vel[ARM_JOINTS]
        servo_pos[-1] = widowx.compute_crank_angle(servo_pos[-1])
        servo_vel[-1] /= max(widowx.compute_finger_jacobian(servo_pos[-1]), MIN_FINGER_JACOBIAN)
        for servo_id, servo in self.servos.items():
            index = widowx.PRIMARY_IDS.index(widowx.PRIMARY_ID_BY_SHADOW.get(servo_id, servo_id))
            position_ticks = dynamixel.ZERO_TICK + servo_pos[index] / dynamixel.RADIANS_PER_TICK
            servo[dynamixel.PRESENT_POSITION] = round(position_ticks)
            servo[dynamixel.PRESENT_VELOCITY] = round(servo_vel[index] / dynamixel.RADIANS_PER_SECOND_PER_TICK)
        is_overheated = InjectedFault.ARM_OVERHEATING in robot.faults
        is_overloaded = InjectedFault.OVERLOAD in robot.faults
        self.servos[OVERHEATED_ID][dynamixel.HARDWARE_ERROR] = dynamixel.OVERHEATING_BIT if is_overheated else 0
        self.servos[OVERLOADED_ID][dynamixel.HARDWARE_ERROR] = OVERLOAD_BIT if is_overloaded else 0

    def _drive_joint(self, joint_index: int, servo_id: int) -> None:
        robot = self.robot
        servo = self.servos[servo_id]
        is_powered = servo[dynamixel.TORQUE_ENABLE] and not servo[dynamixel.HARDWARE_ERROR] & OVERLOAD_BIT
        if not is_powered or servo[dynamixel.OPERATING_MODE] != dynamixel.POSITION_MODE:
            robot.disable_torque(joint_index)
            return
        target_pos = (servo[dynamixel.GOAL_POSITION] - dynamixel.ZERO_TICK) * dynamixel.RADIANS_PER_TICK
        if servo_id == GRIPPER_ID:
            target_pos = widowx.compute_finger_position(target_pos)
        if servo[PROFILE_DURATION]:
            lead_fraction = PROFILE_LEAD_MS / servo[PROFILE_DURATION]
            target_pos = float(np.interp(lead_fraction, (0, 1), (robot.joint_pos[joint_index], target_pos)))
        stiffness = robot.stiffness[joint_index] * servo[dynamixel.POSITION_P_GAIN] / servo.default_gain
        robot.set_drive(joint_index, (target_pos, 0, 0, stiffness, robot.damping[joint_index]))

    def _update_gripper_overload(self) -> None:
        """Shut the gripper's servo down once it has stalled above its continuous PWM for `OVERLOAD_DELAY_S`."""
        servo = self.servos[GRIPPER_ID]
        drive = self.robot.drive
        is_stalled = drive.stiffness[-1] > 0 and abs(drive.pos[-1] - self.robot.joint_pos[-1]) > STALL_ERROR_M
        if is_stalled and servo[dynamixel.GOAL_PWM] > CONTINUOUS_GRIP_PWM:
            self._stall_duration_s += TIMESTEP_S
        else:
            self._stall_duration_s = 0.0
        if self._stall_duration_s > OVERLOAD_DELAY_S:
            servo[dynamixel.HARDWARE_ERROR] = OVERLOAD_BIT
