"""The packet layouts and the CRC of unitree_legged_sdk's low-level UDP protocol. All fields are little-endian."""

import zlib

import numpy as np

PACKET_HEADER = b"\xfe\xef\xff"
MOTOR_SLOT_COUNT = 20  # The legs use the first twelve.
WORD_BYTES = 4

# The modes of a motor. `OVERHEATED_MODE` appears only in states.
SERVO_MODE = 0x0A
DAMPING_MODE = 0x00
OVERHEATED_MODE = 0x08

# As a target, each of these disables its term of the PD law.
POSITION_DISABLED = 2.146e9
VELOCITY_DISABLED = 16000.0

STIFFNESS_SCALE = 32  # counts per N m/rad
DAMPING_SCALE = 16  # counts per N m s/rad

REMOTE_HEADER = b"\x55\x51"  # the first two of the remote's 40 bytes, while it is connected
# In the order of their bits, from bit 0.
BUTTON_NAMES = (
    "R1", "L1", "start", "select", "R2", "L2", "F1", "F2", "A", "B", "X", "Y", "up", "right", "down", "left",
)  # fmt: skip

MOTOR_COMMAND_DTYPE = np.dtype(
    [("mode", "u1"), ("q", "<f4"), ("dq", "<f4"), ("tau", "<i2"), ("kp", "<u2"), ("kd", "<u2"), ("", "V12")]
)
COMMAND_DTYPE = np.dtype(
    [
        ("header", "S22"),
        ("motors", MOTOR_COMMAND_DTYPE, MOTOR_SLOT_COUNT),
        ("", "V48"),  # These stay zero: 0xA5 in the first would switch the battery off.
        ("crc", "<u4"),
    ]
)
MOTOR_STATE_DTYPE = np.dtype(
    [
        ("mode", "u1"),
        ("q", "<f4"),
        ("dq", "<f4"),
        ("ddq", "<i2"),
        ("tau", "<i2"),
        ("", "V10"),
        ("temperature", "i1"),
        ("", "V8"),
    ]
)
_BIT_REVERSAL_TABLE = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def make_state_dtype(length: int) -> np.dtype:
    """Return the layout of the first `length` bytes of a state datagram, which end with their CRC."""
    fields = (  # The name, the format and the offset in bytes.
        ("header", "S3", 0),
        ("quaternion", "4<f4", 22),  # w, x, y, z
        ("gyro", "3<f4", 38),
        ("rpy", "3<f4", 62),
        ("motors", (MOTOR_STATE_DTYPE, MOTOR_SLOT_COUNT), 75),
        ("battery", "u1", 718),  # percent
        ("tick", "<u4", length - 52),  # ms
        ("remote_header", "S2", length - 48),
        ("buttons", "<u2", length - 46),
        ("sticks", "5<f4", length - 44),  # lx, rx, ry, L2, ly
        ("crc", "<u4", length - 4),
    )
    names, formats, offsets = zip(*fields, strict=True)
    return np.dtype({"names": names, "formats": formats, "offsets": offsets})


def compute_crc(packet: bytes) -> int:
    """Return the CRC of all whole 32-bit words before the last four bytes of `packet`.

    It has zlib's polynomial, but no reflection and no final XOR. Reversing the bits of zlib's input and output, and
    undoing its XOR, gives the same value far faster than a loop in Python.
    """
    word_count = len(packet) // WORD_BYTES - 1
    big_endian_words = np.frombuffer(packet, "<u4", word_count).byteswap().tobytes()
    reflected_crc = zlib.crc32(big_endian_words.translate(_BIT_REVERSAL_TABLE)) ^ 0xFFFFFFFF
    reflected_bytes = reflected_crc.to_bytes(WORD_BYTES, "little")
    return int.from_bytes(reflected_bytes.translate(_BIT_REVERSAL_TABLE), "big")


def serialize_with_crc(packet: np.ndarray) -> bytes:
    """Set the `crc` field of a command or a state, and return its bytes."""
    packet["crc"] = compute_crc(packet.tobytes())
    return packet.tobytes()


def make_idle_command() -> np.ndarray:
    """Return a command with which no motor applies torque, as the SDK's `InitCmdData` does."""
    command = np.zeros((), COMMAND_DTYPE)
    command["header"] = PACKET_HEADER
    motors = command["motors"]
    motors["mode"] = SERVO_MODE
    motors["q"] = POSITION_DISABLED
    motors["dq"] = VELOCITY_DISABLED
    return command
