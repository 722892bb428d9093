"""The type of a network address in the deployment file and on the command line."""

import ipaddress
from typing import Self

from locograsp_deploy.errors import InputError

MAX_PORT = 65535
MAX_QUOTED_LENGTH = 60  # characters of an invalid address that its error repeats


class Address(str):
    """An IPv4 address and a port, such as `192.168.1.5:5601`.

    Host names are refused, so that no DNS lookup decides where packets go.

    Attributes:
        host: The IPv4 address.
        port: The port number.
        loopback: Whether `host` is on this computer's loopback interface.
    """

    host: str
    port: int
    loopback: bool

    def __new__(cls, text: str) -> Self:
        """Parse `text`, or raise `InputError`."""
        host, _, port_text = text.rpartition(":")
        message = f"{text[:MAX_QUOTED_LENGTH]!r} is not an IPv4 address and a port; write it like 127.0.0.1:5601"
        try:
            ip_address = ipaddress.IPv4Address(host)
            port = int(port_text)
        except ValueError as error:
            raise InputError(message) from error
        if not 1 <= port <= MAX_PORT:
            raise InputError(message)
        address = super().__new__(cls, text)
        address.host = host
        address.port = port
        address.loopback = ip_address.is_loopback
        return address
