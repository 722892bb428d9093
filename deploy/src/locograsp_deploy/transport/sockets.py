"""Creates ZeroMQ sockets and endpoints."""

import zmq

from locograsp_deploy.address import Address

MAX_MESSAGE_BYTES = 16 * 2**20


def create_socket(socket_type: int) -> zmq.Socket:
    """Return a socket of `socket_type` that limits the size of messages, and discards unsent ones when it closes."""
    socket: zmq.Socket = zmq.Context.instance().socket(socket_type)
    socket.linger = 0
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    return socket


def format_endpoint(address: str) -> str:
    """Return the ZeroMQ endpoint of an `Address`. Any other string is already an endpoint."""
    if isinstance(address, Address):
        return f"tcp://{address}"
    return address
