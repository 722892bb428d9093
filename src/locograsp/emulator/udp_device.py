"""The base class of emulated devices that listen on a loopback UDP port."""

import socket
from abc import abstractmethod
from contextlib import suppress
from typing import override

from locograsp.emulator.device import EmulatedDevice
from locograsp.emulator.emulated_robot import EmulatedRobot
from locograsp_deploy.drivers import Driver

LOOPBACK_HOST = "127.0.0.1"
MAX_DATAGRAM_BYTES = 2048


class EmulatedUdpDevice(EmulatedDevice):
    """Receives command datagrams, and sends state datagrams.

    Attributes:
        socket: The non-blocking socket.
        client_address: The host and port to which states are sent, or None.
        last_receive_time: The robot's time at the latest packet, in s.
    """

    def __init__(self, robot: EmulatedRobot, driver_class: type[Driver]) -> None:
        """Bind a free port."""
        super().__init__(robot, driver_class)
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind((LOOPBACK_HOST, 0))
        self.socket.setblocking(False)
        _, port = self.socket.getsockname()
        self.settings |= {"address": f"{LOOPBACK_HOST}:{port}", "local_port": 0}
        self.client_address: tuple[str, int] | None = None
        self.last_receive_time = 0.0

    @abstractmethod
    def apply_packet(self, packet: bytes) -> None:
        """Apply one command datagram, or ignore it if it is malformed."""

    @abstractmethod
    def serialize_state(self) -> bytes | None:
        """Return one state datagram, or None if an injected fault silences the device."""

    @override
    def fileno(self) -> int:
        return self.socket.fileno()

    @override
    def receive_packets(self) -> None:
        with suppress(BlockingIOError):
            while True:
                packet, self.client_address = self.socket.recvfrom(MAX_DATAGRAM_BYTES)
                self.packet_count += 1
                self.last_receive_time = self.robot.time
                self.apply_packet(packet)

    @override
    def close(self) -> None:
        self.socket.close()
