"""The control table of DYNAMIXEL X-series servos, and a serial bus of them through dynamixel-sdk."""

import math
import select
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from dynamixel_sdk import COMM_RX_TIMEOUT, COMM_SUCCESS, GroupSyncRead, GroupSyncWrite, PacketHandler, PortHandler

from locograsp_deploy.drivers.base import Corrupt
from locograsp_deploy.errors import InputError


class Register(NamedTuple):
    """An entry of a servo's control table, with its `address` and its `size` in bytes."""

    address: int
    size: int


# These are in EEPROM, which accepts writes only while the torque is off.
MODEL_NUMBER = Register(0, 2)
RETURN_DELAY = Register(9, 1)
DRIVE_MODE = Register(10, 1)
OPERATING_MODE = Register(11, 1)
SECONDARY_ID = Register(12, 1)
MAX_POSITION = Register(48, 4)
MIN_POSITION = Register(52, 4)
# These are in RAM. A write to them also reaches each servo whose secondary ID is the addressed one.
TORQUE_ENABLE = Register(64, 1)
HARDWARE_ERROR = Register(70, 1)
POSITION_P_GAIN = Register(84, 2)
BUS_WATCHDOG = Register(98, 1)
GOAL_PWM = Register(100, 2)  # In position mode it limits the PWM.
PROFILE = Register(108, 8)  # the profile acceleration and the profile velocity
GOAL_POSITION = Register(116, 4)
PRESENT_VELOCITY = Register(128, 4)
PRESENT_POSITION = Register(132, 4)
PRESENT_TEMPERATURE = Register(146, 1)

SIGNED_REGISTER_SIZE = 4  # bytes; the shorter registers above are unsigned
POSITION_MODE = 3  # of OPERATING_MODE
REVERSE_BIT = 0x01  # of DRIVE_MODE
OVERHEATING_BIT = 0x04  # of HARDWARE_ERROR
NO_SECONDARY_ID = 255
FULL_PWM = 885

# These two are model numbers.
XM430 = 1020
XL430 = 1060
DEFAULT_POSITION_GAINS = {XM430: 800, XL430: 640}
STALL_TORQUES = {XM430: 4.1, XL430: 1.5}  # N m

RADIANS_PER_TICK = 2 * math.pi / 4096
RADIANS_PER_SECOND_PER_TICK = 0.229 * 2 * math.pi / 60  # 0.229 rpm
ZERO_TICK = 2048
MAX_TICK = 4095

PROTOCOL_VERSION = 2.0
READ_TIMEOUT_S = 0.002  # With the SDK's 0, a read spins while it waits, and starves the legs' thread.
WRITE_TIMEOUT_S = 0.02
USB_SERIAL_DIRECTORY = Path("/sys/bus/usb-serial/devices")

RegisterValues = dict[Register, int]


class DynamixelBus:
    """Reads and writes registers of several servos in one packet each.

    This is the only user of three undocumented attributes of dynamixel-sdk: `PortHandler.ser`,
    `PortHandler.is_using` and `GroupSyncRead.data_dict`.
    """

    def __init__(self, port_path: Path, servo_ids: Iterable[int]) -> None:
        """Prepare a bus with the servos `servo_ids` on the serial device `port_path`, without opening it."""
        self._port_path = port_path
        self._servo_ids = tuple(servo_ids)
        self._port = PortHandler(str(port_path))
        self._packet_handler = PacketHandler(PROTOCOL_VERSION)

    def open(self) -> None:
        """Open the port at 1 Mbaud. Raise `InputError` if its USB adapter would delay each reply by over 1 ms."""
        latency_path = USB_SERIAL_DIRECTORY / self._port_path.resolve().name / "latency_timer"
        if latency_path.exists():
            latency_ms = int(latency_path.read_text())
            if latency_ms > 1:
                raise InputError(
                    f"the arm's USB adapter delays each reply by {latency_ms} ms; write 1 to {latency_path}"
                )
        self._port.openPort()
        self._port.ser.timeout = READ_TIMEOUT_S
        # With a positive timeout, pyserial also fails a completed write if this thread was preempted meanwhile.
        self._port.ser.write_timeout = 0

    def read_registers(self, *registers: Register) -> dict[int, RegisterValues] | None:
        """Return the values of `registers` by servo ID, or None if any servo does not reply.

        The registers must be in the order of their addresses. A damaged reply raises `Corrupt`.
        """
        start_address = registers[0].address
        length = registers[-1].address + registers[-1].size - start_address
        sync_read = GroupSyncRead(self._port, self._packet_handler, start_address, length)
        for servo_id in self._servo_ids:
            sync_read.addParam(servo_id)
        self._prepare_write()
        result = sync_read.txRxPacket()
        if result == COMM_RX_TIMEOUT:
            return None
        if result != COMM_SUCCESS:
            raise Corrupt(f"a servo's reply is damaged or fails its CRC (dynamixel-sdk result {result})")
        values_by_servo = {}
        for servo_id, data in sync_read.data_dict.items():
            if len(data) != length:
                raise Corrupt(f"the reply of servo {servo_id} has {len(data)} bytes, not {length}")
            values_by_servo[servo_id] = _decode_registers(bytes(data), registers)
        return values_by_servo

    def write_register(self, register: Register, values: Mapping[int, int]) -> None:
        """Write `values`, by servo ID, to `register`. The servos send no reply."""
        sync_write = GroupSyncWrite(self._port, self._packet_handler, register.address, register.size)
        for servo_id, value in values.items():
            sync_write.addParam(servo_id, list(value.to_bytes(register.size, "little")))
        self._prepare_write()
        sync_write.txPacket()

    def close(self) -> None:
        """Close the port."""
        self._port.closePort()

    def _prepare_write(self) -> None:
        """Wait until the port accepts data, or raise `TimeoutError`. pyserial would spin forever on a full buffer."""
        _, writable_ports, _ = select.select([], [self._port.ser], [], WRITE_TIMEOUT_S)
        if not writable_ports:
            raise TimeoutError(f"{self._port_path} accepted no data for {WRITE_TIMEOUT_S} s; check its cable")
        self._port.is_using = False  # The SDK leaves it set after an exception, and then refuses every packet.


def _decode_registers(data: bytes, registers: tuple[Register, ...]) -> RegisterValues:
    """Return the values of `registers` in `data`, which begins at the address of the first."""
    values = {}
    for register in registers:
        offset = register.address - registers[0].address
        is_signed = register.size == SIGNED_REGISTER_SIZE
        values[register] = int.from_bytes(data[offset : offset + register.size], "little", signed=is_signed)
    return values
