"""The driver of the Z1 arm, which talks to the vendor's `z1_ctrl` in the UDP protocol of z1_sdk."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np

from locograsp_deploy.common.manifest import JointSpec
from locograsp_deploy.drivers.base import Corrupt, Drive, Reading, saturate
from locograsp_deploy.drivers.udp import UdpDriver, UdpSettings

PACKET_HEADER = b"\xfe\xff"
JOINT_COUNT = 7  # The last joint is the gripper.

# The values of a packet's `mode`. In a command it requests a mode, and in a state it reports one.
NO_REQUEST = 0
PASSIVE_MODE = 1
JOINT_CONTROL_MODE = 2
BACK_TO_START_MODE = 14
LOW_COMMAND_MODE = 16

# These two units are those of the vendor's simulator.
STIFFNESS_PER_COUNT = 25.6  # N m/rad
DAMPING_PER_COUNT = 0.0128  # N m s/rad
MAX_STIFFNESS = 1000  # N m/rad
MAX_DAMPING = 40  # N m s/rad

OVERHEATING_BIT = 0x04
IGNORABLE_BIT = 0x40
OVERLOAD_BITS = 0xFF & ~(OVERHEATING_BIT | IGNORABLE_BIT)  # all other bits of a motor's `error`
LINK_FAULT_BITS = 0xC0  # of a motor's `link`: it is disconnected, or fails its CRC

_JOINT_COMMAND_DTYPE = np.dtype([("tau", "<f4"), ("dq", "<f4"), ("q", "<f4"), ("kp", "<f4"), ("kd", "<f4")])
_MOTOR_DTYPE = np.dtype([("temperature", "i1"), ("error", "u1"), ("link", "u1")])
_JOINT_STATE_DTYPE = np.dtype(
    [("tau", "<f4"), ("dq", "<f4"), ("ddq", "<f4"), ("q", "<f4"), ("motors", _MOTOR_DTYPE, 2)]
)
COMMAND_DTYPE = np.dtype(
    [("header", "S2"), ("mode", "<i4"), ("track", "u1"), ("joints", _JOINT_COMMAND_DTYPE, JOINT_COUNT)]
)
STATE_DTYPE = np.dtype(
    [("header", "S2"), ("mode", "<i4"), ("joints", _JOINT_STATE_DTYPE, JOINT_COUNT), ("pose", "<f8", 6)]
)
# A state has two motor slots for each joint, but only the second joint has a second motor.
_INSTALLED_MOTOR_MASK = np.array([(True, joint_index == 1) for joint_index in range(JOINT_COUNT)])


class Z1Driver(UdpDriver):
    """The Unitree Z1. In passive mode it falls, and `z1_ctrl` enters that mode after about 2 s without a packet."""

    machine = "z1"
    names = ("arm/joint1", "arm/joint2", "arm/joint3", "arm/joint4", "arm/joint5", "arm/joint6", "arm/jointGripper")
    ranges = (
        (-2.618, 2.618),
        (0, 2.88),
        (-2.88, 0),
        (-1.518, 1.518),
        (-1.344, 1.344),
        (-2.793, 2.793),
        (-math.pi / 2, 0),
    )
    rest = (0.0,) * JOINT_COUNT
    advice = (
        "check the arm's cable, and start z1_ctrl; on a B1, first stop the one that Unitree/autostart/z1/z1.sh starts"
    )

    def __init__(self, settings: UdpSettings, joints: Sequence[JointSpec]) -> None:
        """Store the settings, without creating a socket."""
        super().__init__(settings, joints)
        self._reported_mode = NO_REQUEST
        self._is_driving = False
        self._last_joint_bytes = b""
        self._probe_target_pos: np.ndarray | None = None  # the first pose measured in low-command mode

    def encode_command(self, drive: Drive, requested_mode: int = NO_REQUEST) -> bytes:
        """Return the datagram for `drive` and `requested_mode`, with every value clipped to its limits."""
        command = np.zeros((), COMMAND_DTYPE)
        command["header"] = PACKET_HEADER
        command["mode"] = requested_mode
        joints = command["joints"]
        joints["q"] = saturate(drive.pos, self.low, self.high)
        joints["dq"] = saturate(drive.vel, -self.top_speed, self.top_speed)
        joints["tau"] = saturate(drive.torque, -self.top_torque, self.top_torque)
        joints["kp"] = saturate(drive.stiffness, 0, MAX_STIFFNESS) / STIFFNESS_PER_COUNT
        joints["kd"] = saturate(drive.damping, 0, MAX_DAMPING) / DAMPING_PER_COUNT
        return command.tobytes()

    @override
    def parse_state(self, packet: bytes) -> Reading | None:
        """Parse a state. Return None for a repeated one, which is how `z1_ctrl` shows that the arm's link is lost."""
        if len(packet) != STATE_DTYPE.itemsize or not packet.startswith(PACKET_HEADER):
            raise Corrupt(f"a state of {len(packet)} bytes is not a Z1's")
        state = np.frombuffer(packet, STATE_DTYPE)[0]
        self._reported_mode = int(state["mode"])
        joints = state["joints"]
        motors = joints["motors"]
        disconnected_joint = self._find_flagged_joint(motors["link"], LINK_FAULT_BITS)
        if disconnected_joint:
            raise Corrupt(f"{disconnected_joint} is disconnected, or fails its CRC")

        # A state has no timestamp, but a connected arm's 28 measured floats do not stay bit-identical for long.
        joint_bytes = joints.tobytes()
        if joint_bytes == self._last_joint_bytes:
            return None
        self._last_joint_bytes = joint_bytes

        if self._reported_mode != LOW_COMMAND_MODE:
            self._probe_target_pos = None
        elif self._probe_target_pos is None:
            self._probe_target_pos = joints["q"].astype(float)

        overloaded_part = self._find_flagged_joint(motors["error"], OVERLOAD_BITS)
        if not overloaded_part and self._is_driving and self._reported_mode != LOW_COMMAND_MODE:
            overloaded_part = "the whole arm, which left low-level mode,"
        return Reading(
            pos=joints["q"],
            vel=joints["dq"],
            torque=joints["tau"],
            temperature=float(motors["temperature"][_INSTALLED_MOTOR_MASK].max()),
            overheated=bool(self._find_flagged_joint(motors["error"], OVERHEATING_BIT)),
            overloaded=overloaded_part,
        )

    @override
    def probe(self) -> None:
        """Request no mode. A `z1_ctrl` left in low-command mode applies the gains, so damp and then hold the pose."""
        zeros = np.zeros(JOINT_COUNT)
        damping = np.array([joint.damping for joint in self.joints])
        drive = Drive(pos=zeros, vel=zeros, torque=zeros, stiffness=zeros, damping=damping)
        if self._probe_target_pos is not None:
            stiffness = np.array([joint.stiffness for joint in self.joints])
            drive = drive._replace(pos=self._probe_target_pos, stiffness=stiffness)
        self.send_packet(self.encode_command(drive))

    @override
    def engage(self, drive: Drive) -> bool:
        """Request low-command mode, which is reachable only from passive mode. Request none until the mode is known."""
        if self._reported_mode in (NO_REQUEST, LOW_COMMAND_MODE):
            requested_mode = NO_REQUEST
        elif self._reported_mode == PASSIVE_MODE:
            requested_mode = LOW_COMMAND_MODE
        else:
            requested_mode = PASSIVE_MODE
        self.send_packet(self.encode_command(drive, requested_mode))
        return self._reported_mode == LOW_COMMAND_MODE

    @override
    def send(self, drive: Drive) -> None:
        self._is_driving = True
        self.send_packet(self.encode_command(drive))

    @override
    def release(self, drive: Drive, at_rest: bool) -> bool:
        """Request passive mode directly. The vendor's back-to-start mode would close the gripper with 10 N m."""
        self._is_driving = False
        self.send_packet(self.encode_command(drive, PASSIVE_MODE))
        return self._reported_mode == PASSIVE_MODE

    def _find_flagged_joint(self, motor_flags: np.ndarray, bits: int) -> str:
        """Return the name of the first joint with any of `bits` set in `motor_flags`, `(7, 2)`, or "" if none has."""
        is_flagged = np.logical_and(motor_flags & bits, _INSTALLED_MOTOR_MASK).any(axis=-1)
        if not is_flagged.any():
            return ""
        return self.names[is_flagged.argmax()]
