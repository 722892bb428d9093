"""The base class of the drivers that use UDP."""

import socket
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, override

from msgspec import Meta

from locograsp_deploy.address import MAX_PORT, Address
from locograsp_deploy.common.manifest import JointSpec
from locograsp_deploy.common.yaml_file import Section
from locograsp_deploy.drivers.base import Driver, Reading

MAX_DATAGRAMS_PER_READ = 256
MAX_DATAGRAM_BYTES = 2048


class UdpSettings(Section, frozen=True):
    """A UDP driver's keys in the deployment file.

    Attributes:
        address: Where the machine listens.
        local_port: The port from which the driver sends. With 0, the system chooses one.
    """

    address: Address
    local_port: Annotated[int, Meta(ge=0, le=MAX_PORT)]


class UdpDriver(Driver):
    """A driver whose commands and states are one datagram each."""

    Settings = UdpSettings
    period = 0.004

    def __init__(self, settings: UdpSettings, joints: Sequence[JointSpec]) -> None:
        """Store the settings, without creating a socket."""
        super().__init__(settings, joints)
        self.address = settings.address
        self._socket: socket.socket | None = None

    @override
    def open(self) -> None:
        address = self.settings.address
        local_host = "127.0.0.1" if address.loopback else ""
        self.close()  # An earlier attempt may have failed to bind.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.bind((local_host, self.settings.local_port))
        self._socket.connect((address.host, address.port))  # The kernel then drops datagrams from any other sender.

    @abstractmethod
    def parse_state(self, packet: bytes) -> Reading | None:
        """Return the state in `packet`, or None if it repeats the previous one. Raise `Corrupt` if it is not valid."""

    @override
    def read(self) -> Reading | None:
        assert self._socket is not None
        newest_packet = None
        with suppress(BlockingIOError, ConnectionRefusedError):
            for _ in range(MAX_DATAGRAMS_PER_READ):
                newest_packet = self._socket.recv(MAX_DATAGRAM_BYTES)
        if newest_packet is None:
            return None
        return self.parse_state(newest_packet)

    def send_packet(self, packet: bytes) -> None:
        """Send one datagram. If nothing listens yet, the runtime reports the missing states instead of an error."""
        assert self._socket is not None
        with suppress(ConnectionRefusedError):
            self._socket.send(packet)

    @override
    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
