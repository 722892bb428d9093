"""The servos' side of DYNAMIXEL Protocol 2.0: its packets, and one servo's control table."""

from enum import IntEnum
from typing import NamedTuple

from locograsp_deploy.drivers import dynamixel
from locograsp_deploy.drivers.dynamixel import Register

# A packet is the header, the servo's ID, a 16-bit length, the instruction, its parameters, and the CRC.
HEADER = b"\xff\xff\xfd\x00"
ID_OFFSET = 4
LENGTH_FIELD = slice(5, 7)  # It counts the bytes after itself.
INSTRUCTION_OFFSET = 7
WORD_BYTES = 2  # of the length, the CRC, and an address or a size among the parameters
MIN_PACKET_BYTES = INSTRUCTION_OFFSET + 1 + WORD_BYTES
MAX_PACKET_BYTES = 1024
# Within a packet, the start of the header gains a byte.
UNSTUFFED_BYTES = b"\xff\xff\xfd"
STUFFED_BYTES = b"\xff\xff\xfd\xfd"
CRC_POLYNOMIAL = 0x8005
HARDWARE_ALERT_BIT = 0x80  # of a status packet's error byte

FIRST_RAM_ADDRESS = 64
CONTROL_TABLE_BYTES = 256


class InstructionCode(IntEnum):
    """The instructions that the emulated servos implement."""

    PING = 0x01
    READ = 0x02
    WRITE = 0x03
    STATUS = 0x55
    SYNC_READ = 0x82
    SYNC_WRITE = 0x83


class InstructionPacket(NamedTuple):
    """A packet with a valid CRC: the addressed `servo_id`, the `instruction`, and its unstuffed `parameters`."""

    servo_id: int
    instruction: int
    parameters: bytes


def _compute_crc_table_entry(byte: int) -> int:
    remainder = byte << 8
    for _ in range(8):
        has_carry = remainder & 0x8000
        remainder = (remainder << 1) & 0xFFFF
        if has_carry:
            remainder ^= CRC_POLYNOMIAL
    return remainder


_CRC_TABLE = tuple(_compute_crc_table_entry(byte) for byte in range(256))


def compute_crc(data: bytes) -> bytes:
    """Return the two bytes that end a packet which starts with `data`."""
    remainder = 0
    for byte in data:
        remainder = ((remainder << 8) & 0xFFFF) ^ _CRC_TABLE[(remainder >> 8) ^ byte]
    return remainder.to_bytes(WORD_BYTES, "little")


def serialize_status(servo_id: int, has_error: bool, data: bytes) -> bytes:
    """Return the status packet with which the servo `servo_id` replies `data`."""
    error_byte = HARDWARE_ALERT_BIT if has_error else 0
    body = (bytes((InstructionCode.STATUS, error_byte)) + data).replace(UNSTUFFED_BYTES, STUFFED_BYTES)
    length = (len(body) + WORD_BYTES).to_bytes(WORD_BYTES, "little")
    packet = HEADER + bytes((servo_id,)) + length + body
    return packet + compute_crc(packet)


class PacketParser:
    """Finds the valid packets in a stream of arbitrary bytes."""

    def __init__(self) -> None:
        """Start with an empty buffer."""
        self._buffer = b""

    def parse_packets(self, data: bytes) -> list[InstructionPacket]:
        """Append `data` to the stream, and return the packets that it completes."""
        self._buffer += data
        packets = []
        while HEADER in self._buffer:
            self._buffer = self._buffer[self._buffer.index(HEADER) :]
            if len(self._buffer) < INSTRUCTION_OFFSET:
                break
            packet_size = INSTRUCTION_OFFSET + int.from_bytes(self._buffer[LENGTH_FIELD], "little")
            if len(self._buffer) < packet_size <= MAX_PACKET_BYTES:
                break
            content = self._buffer[: packet_size - WORD_BYTES]
            has_valid_size = MIN_PACKET_BYTES <= packet_size <= MAX_PACKET_BYTES
            if has_valid_size and compute_crc(content) == self._buffer[len(content) : packet_size]:
                parameters = content[INSTRUCTION_OFFSET + 1 :].replace(STUFFED_BYTES, UNSTUFFED_BYTES)
                packets.append(InstructionPacket(content[ID_OFFSET], content[INSTRUCTION_OFFSET], parameters))
                self._buffer = self._buffer[packet_size:]
            else:
                self._buffer = self._buffer[1:]
        self._buffer = self._buffer[-MAX_PACKET_BYTES:]
        return packets


class EmulatedServo:
    """The control table of one servo. Indexing by a `Register` reads and writes it without any check."""

    def __init__(self, model_number: int) -> None:
        """Start with the model's default gain, and with most other registers at 0."""
        self._table = bytearray(CONTROL_TABLE_BYTES)
        self.default_gain = dynamixel.DEFAULT_POSITION_GAINS[model_number]
        self[dynamixel.MODEL_NUMBER] = model_number
        self[dynamixel.POSITION_P_GAIN] = self.default_gain

    def __getitem__(self, register: Register) -> int:
        """Return the value of `register`."""
        data = self.read_bytes(register.address, register.size)
        return int.from_bytes(data, "little", signed=register.size == dynamixel.SIGNED_REGISTER_SIZE)

    def __setitem__(self, register: Register, value: int) -> None:
        """Set `register` to `value`."""
        data = value.to_bytes(register.size, "little", signed=value < 0)
        self._table[register.address : register.address + register.size] = data

    def read_bytes(self, address: int, size: int) -> bytes:
        """Return `size` bytes from `address`, or fewer at the end of the table."""
        return bytes(self._table[address : address + size])

    def write_bytes(self, address: int, data: bytes) -> None:
        """Store `data`, unless it is for EEPROM while the torque is on, or is a goal beyond the position limits."""
        if address + len(data) > CONTROL_TABLE_BYTES:
            return
        if address < FIRST_RAM_ADDRESS and self[dynamixel.TORQUE_ENABLE]:
            return
        value = int.from_bytes(data, "little", signed=True)
        if address == dynamixel.GOAL_POSITION.address and not self._is_within_limits(value):
            return
        if address == dynamixel.OPERATING_MODE.address and value != self[dynamixel.OPERATING_MODE]:
            # A change of mode resets the gains and the profiles.
            self[dynamixel.POSITION_P_GAIN] = self.default_gain
            self[dynamixel.PROFILE] = 0
        self._table[address : address + len(data)] = data

    def _is_within_limits(self, position: int) -> bool:
        return self[dynamixel.MIN_POSITION] <= position <= self[dynamixel.MAX_POSITION]
