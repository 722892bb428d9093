"""The interface of a driver. All vectors are in the order of its `names`, in SI units."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from locograsp_deploy.address import Address
from locograsp_deploy.common.manifest import JointSpec
from locograsp_deploy.common.remote import Remote


class Corrupt(Exception):  # noqa: N818  # Other packages' drivers raise it by this name.
    """The machine replied with a state that is not valid."""


class Drive(NamedTuple):
    """A PD command. Each field is `(joint_count,)`.

    At position q and velocity dq, a joint applies `stiffness * (pos - q) + damping * (vel - dq) + torque`.

    Attributes:
        pos: The target positions, in rad, or in m for a prismatic joint.
        vel: The target velocities, in rad/s.
        torque: The feedforward torques, in N m.
        stiffness: The position gains, in N m/rad.
        damping: The velocity gains, in N m s/rad.
    """

    pos: np.ndarray
    vel: np.ndarray
    torque: np.ndarray
    stiffness: np.ndarray
    damping: np.ndarray


@dataclass(frozen=True)
class Reading:
    """One measured state of the legs or the arm. An arm leaves out `tilt`, `gyro_b`, `battery` and `remote`.

    Attributes:
        pos: The joint positions, `(joint_count,)`, in rad, or in m for a prismatic joint.
        vel: The joint velocities, `(joint_count,)`, in rad/s.
        temperature: The temperature of the hottest motor, in °C.
        overheated: Whether the machine itself reports overheating.
        overloaded: The name of a joint that reports any other error, or "" if none does.
        tilt: The trunk's roll and pitch, `(2,)`, in rad.
        gyro_b: The trunk's angular velocity in its own frame, `(3,)`, in rad/s.
        battery: The battery's charge, in percent.
        remote: The state of the remote.
        torque: The joint torques that the motors estimate, `(joint_count,)`, in N m, if they do.
    """

    pos: np.ndarray
    vel: np.ndarray
    temperature: float
    overheated: bool = False
    overloaded: str = ""
    tilt: np.ndarray | None = None
    gyro_b: np.ndarray | None = None
    battery: float | None = None
    remote: Remote = Remote()  # noqa: RUF009  # It is immutable.
    torque: np.ndarray | None = None


def saturate(values: np.ndarray, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    """Return `values` with NaN replaced by 0, and then clipped to `low` and `high`. Use it when encoding a packet."""
    numbers = np.where(np.isnan(values), 0, values)
    return np.fmin(np.fmax(numbers, low), high)


class Driver(ABC):
    """The connection to one machine: a set of four legs, or an arm.

    One thread makes all calls. It calls `open` first and `close` last. In each period between them it calls `read`,
    and then one of `probe`, `engage`, `send` and `release`. Any of them may raise `OSError`. The runtime has applied
    the position, speed and torque limits to every `Drive`.

    Attributes:
        machine: The export's name for these legs or this arm.
        names: The joints' names, in the export's order.
        ranges: Each joint's lower and upper position limits, as the machine itself allows them.
        rest: The joint positions in which the machine is safe without power.
        period: The time between two packets, in s. It is at most 0.02.
        Settings: A `msgspec.Struct` of the driver's keys in the deployment file.
        advice: What the operator should do if the machine never replies.
        address: Where the driver sends, if it uses the network.
        posture_gains: For legs, each joint's stiffness and damping while the robot rises or sits without its policy.
            None selects multiples of the trained gains.
        settings: The instance of `Settings` from the deployment file.
        joints: The export's description of each joint, with its range narrowed to `ranges`.
        low: The lower position limits of `joints`, `(joint_count,)`.
        high: The upper position limits of `joints`, `(joint_count,)`.
        top_speed: The speed limits of `joints`, `(joint_count,)`.
        top_torque: The torque limits of `joints`, `(joint_count,)`.
    """

    machine: ClassVar[str]
    names: ClassVar[tuple[str, ...]]
    ranges: ClassVar[tuple[tuple[float, float], ...]]
    rest: ClassVar[tuple[float, ...]]
    period: ClassVar[float]
    Settings: ClassVar[type]
    advice: ClassVar[str] = "check its power and its cable"
    address: Address | None = None
    posture_gains: ClassVar[tuple[tuple[float, ...], tuple[float, ...]] | None] = None

    def __init__(self, settings: Any, joints: Sequence[JointSpec]) -> None:
        """Store the settings and the limits. A constructor must not open or send anything."""
        self.settings = settings
        self.joints = joints
        self.low, self.high = np.array([joint.range for joint in joints]).T
        self.top_speed = np.array([joint.speed for joint in joints])
        self.top_torque = np.array([joint.torque for joint in joints])

    def get_device_id(self) -> str:
        """Return a string that is equal for all drivers of one physical device, and that users recognize."""
        return self.address or repr(self.settings)

    @abstractmethod
    def open(self) -> None:
        """Open the connection. This must change nothing on the machine, which may be moving after a crash."""

    @abstractmethod
    def read(self) -> Reading | None:
        """Return the newest state, or None if none is new. This may block for tens of milliseconds at most.

        Raises:
            Corrupt: If the newest state is not valid.
        """

    @abstractmethod
    def probe(self) -> None:
        """Request the state. The machine may be carrying its weight, so any packet must at least damp its joints."""

    def engage(self, drive: Drive) -> bool:
        """Take one step from any mode towards the mode that follows `send`, without dropping the joints' torque.

        Returns:
            Whether the machine is in that mode.
        """
        self.send(drive)
        return True

    @abstractmethod
    def send(self, drive: Drive) -> None:
        """Send `drive` to the engaged machine."""

    @abstractmethod
    def release(self, drive: Drive, at_rest: bool) -> bool:
        """Take one step towards switching the motors off.

        Args:
            drive: The last command.
            at_rest: For an arm, whether it is measured to be near `rest`.

        Returns:
            Whether the motors are off.
        """

    @abstractmethod
    def close(self) -> None:
        """Close the connection. This must change nothing on the machine."""
