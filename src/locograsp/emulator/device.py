"""The interface of the emulated legs and arms."""

from abc import ABC, abstractmethod

from locograsp.emulator.emulated_robot import EmulatedRobot
from locograsp_deploy.drivers import Driver

NORMAL_TEMPERATURE_C = 35


class EmulatedDevice(ABC):
    """The hardware at the other end of one driver's connection.

    Attributes:
        robot: The robot whose joints the device drives.
        settings: The device's section of the deployment file.
        packet_count: The number of packets that it has received.
    """

    def __init__(self, robot: EmulatedRobot, driver_class: type[Driver]) -> None:
        """Attach the device to `robot`. `driver_class` is the driver that connects to it."""
        self.robot = robot
        self.settings: dict[str, str | int] = {"driver": driver_class.machine}
        self.packet_count = 0

    @abstractmethod
    def fileno(self) -> int:
        """Return the file descriptor that is readable when packets have arrived."""

    @abstractmethod
    def receive_packets(self) -> None:
        """Process the packets that have arrived, without waiting for any."""

    @abstractmethod
    def finish_step(self) -> None:
        """Do what is due after each physics step, such as sending the state."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection."""
