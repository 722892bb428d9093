"""The drivers of the B1's and the Go1's legs."""

import math
from collections.abc import Sequence
from typing import ClassVar, override

import numpy as np

from locograsp_deploy.common.constants import LEG_JOINT_COUNT
from locograsp_deploy.common.manifest import JointSpec
from locograsp_deploy.common.remote import Remote
from locograsp_deploy.drivers.base import Corrupt, Drive, Reading, saturate
from locograsp_deploy.drivers.udp import UdpDriver, UdpSettings
from locograsp_deploy.drivers.unitree_protocol import (
    BUTTON_NAMES,
    DAMPING_MODE,
    DAMPING_SCALE,
    OVERHEATED_MODE,
    PACKET_HEADER,
    REMOTE_HEADER,
    SERVO_MODE,
    STIFFNESS_SCALE,
    compute_crc,
    make_idle_command,
    make_state_dtype,
    serialize_with_crc,
)

LEG_NAMES = ("FR", "FL", "RR", "RL")
# These two bounds keep the gains within their 16-bit fields.
MAX_STIFFNESS = 1000  # N m/rad
MAX_DAMPING = 100  # N m s/rad
QUATERNION_SQUARED_NORM_TOLERANCE = 0.1


class UnitreeLegsDriver(UdpDriver):
    """Legs in low-level mode. They expect 100 to 1000 commands a second, and stream states at 1 kHz to the sender.

    Attributes:
        state_dtype: The layout of the part of a state datagram that the vendor's SDK reads.
        torque_scale: The counts per N m in a packet.
    """

    names = tuple(f"{leg}_{link}_joint" for leg in LEG_NAMES for link in ("hip", "thigh", "calf"))
    advice = "check its cable and address, and that it is in low-level mode"
    posture_gains: ClassVar[tuple[tuple[float, ...], tuple[float, ...]]]
    state_dtype: ClassVar[np.dtype]
    torque_scale: ClassVar[int]

    def __init__(self, settings: UdpSettings, joints: Sequence[JointSpec]) -> None:
        """Store the settings, without creating a socket."""
        super().__init__(settings, joints)
        self._last_tick: int | None = None

    def encode_command(self, drive: Drive, mode: int = SERVO_MODE) -> bytes:
        """Return the datagram that gives all leg motors `mode` and `drive`, with every value clipped to its limits."""
        command = make_idle_command()
        motors = command["motors"][:LEG_JOINT_COUNT]
        motors["mode"] = mode
        motors["q"] = saturate(drive.pos, self.low, self.high)
        motors["dq"] = saturate(drive.vel, -self.top_speed, self.top_speed)
        motors["tau"] = saturate(drive.torque, -self.top_torque, self.top_torque) * self.torque_scale
        motors["kp"] = saturate(drive.stiffness, 0, MAX_STIFFNESS) * STIFFNESS_SCALE
        motors["kd"] = saturate(drive.damping, 0, MAX_DAMPING) * DAMPING_SCALE
        return serialize_with_crc(command)

    @override
    def parse_state(self, packet: bytes) -> Reading | None:
        """Parse the documented prefix of a datagram, as the SDK does. A real Go1 sends 13 more bytes."""
        prefix_length = self.state_dtype.itemsize
        if len(packet) < prefix_length:
            raise Corrupt(f"a state has {len(packet)} bytes, and a {self.machine}'s has at least {prefix_length}")
        prefix = packet[:prefix_length]
        state = np.frombuffer(prefix, self.state_dtype)[0]
        if state["header"] != PACKET_HEADER:
            raise Corrupt(f"a state's header is {prefix[: len(PACKET_HEADER)].hex()}, not {PACKET_HEADER.hex()}")
        if state["crc"] != compute_crc(prefix):
            raise Corrupt("a state fails its CRC")
        tick = int(state["tick"])
        if tick == self._last_tick:
            return None
        self._last_tick = tick
        motors = state["motors"][:LEG_JOINT_COUNT]
        return Reading(
            pos=motors["q"],
            vel=motors["dq"],
            torque=motors["tau"] / self.torque_scale,
            temperature=float(motors["temperature"].max()),
            overheated=OVERHEATED_MODE in motors["mode"].tolist(),
            tilt=_compute_tilt(state["quaternion"]),
            gyro_b=state["gyro"],
            battery=float(state["battery"]),
            remote=_parse_remote(state),
        )

    @override
    def probe(self) -> None:
        """Send a damping command. Every valid packet replaces the motors' command, so there is no neutral one."""
        _, damping = self.posture_gains
        zeros = np.zeros(LEG_JOINT_COUNT)
        drive = Drive(pos=np.array(self.rest), vel=zeros, torque=zeros, stiffness=zeros, damping=np.array(damping))
        self.send_packet(self.encode_command(drive))

    @override
    def send(self, drive: Drive) -> None:
        self.send_packet(self.encode_command(drive))

    @override
    def release(self, drive: Drive, at_rest: bool) -> bool:
        damping_drive = drive._replace(stiffness=np.zeros(LEG_JOINT_COUNT))
        self.send_packet(self.encode_command(damping_drive, DAMPING_MODE))
        return True


def _compute_tilt(quaternion: np.ndarray) -> np.ndarray:
    """Return the roll and pitch of a `wxyz` quaternion, in rad. Raise `Corrupt` unless it has unit length."""
    w, x, y, z = quaternion.tolist()
    squared_norm = w * w + x * x + y * y + z * z
    if not abs(squared_norm - 1) < QUATERNION_SQUARED_NORM_TOLERANCE:  # NaN fails this too.
        raise Corrupt(f"the IMU's quaternion has length {math.sqrt(squared_norm):.3g}, not 1")
    roll = math.atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z)
    sin_pitch = 2 * (w * y - x * z)
    pitch = math.asin(_clip_to_unit_range(sin_pitch))
    return np.array((roll, pitch), np.float32)


def _clip_to_unit_range(value: float) -> float:
    """Return `value` clipped to the range from -1 to 1, or 0 if it is not finite."""
    if not math.isfinite(value):
        return 0.0
    return min(max(value, -1.0), 1.0)


def _parse_remote(state: np.void) -> Remote:
    """Return the remote's buttons and sticks. A stick that is not finite reads as centered."""
    if state["remote_header"] != REMOTE_HEADER:
        return Remote(disconnected=True)
    _, right_stick_x, _, _, left_stick_y = state["sticks"].tolist()
    button_bits = int(state["buttons"])
    return Remote(
        buttons=frozenset(name for bit, name in enumerate(BUTTON_NAMES) if button_bits & (1 << bit)),
        forward=_clip_to_unit_range(left_stick_y),
        left=-_clip_to_unit_range(right_stick_x),
    )


def _make_folded_pose(hip: float, thigh: float, calf: float) -> tuple[float, ...]:
    """Return the twelve joint positions of a folded pose, in rad. A positive `hip` abducts the legs."""
    right_leg = (-hip, thigh, calf)
    left_leg = (hip, thigh, calf)
    return right_leg + left_leg + right_leg + left_leg


class B1Driver(UnitreeLegsDriver):
    """The legs of a Unitree B1."""

    machine = "b1"
    state_dtype = make_state_dtype(839)
    torque_scale = 128
    ranges = ((-0.75, 0.75), (-1.0, 3.5), (-2.6, -0.6)) * len(LEG_NAMES)
    rest = _make_folded_pose(hip=0.6, thigh=1.3, calf=-2.58)  # This is a guess.
    # These are from Improbable-AI/learning-compliance, whose B1 carries a Z1.
    posture_gains = ((180, 180, 300) * len(LEG_NAMES), (8, 8, 15) * len(LEG_NAMES))


class Go1Driver(UnitreeLegsDriver):
    """The legs of a Unitree Go1."""

    machine = "go1"
    state_dtype = make_state_dtype(807)
    torque_scale = 256
    ranges = ((-1.047, 1.047), (-0.663, 2.966), (-2.721, -0.837)) * len(LEG_NAMES)
    # This is a real robot's unpowered pose, with the calf's -2.79 clipped to the SDK's limit.
    rest = _make_folded_pose(hip=0.3, thigh=1.27, calf=-2.72)
    posture_gains = ((60, 40, 80) * len(LEG_NAMES), (5, 4, 7) * len(LEG_NAMES))  # These are unitree_guide's.
