"""Typed requests and replies over ZeroMQ."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import zmq
from msgspec import Struct
from zmq.auth.thread import ThreadAuthenticator

from locograsp_deploy.address import Address
from locograsp_deploy.errors import InputError
from locograsp_deploy.transport.errors import RpcError
from locograsp_deploy.transport.keys import configure_client_keys, configure_server_keys
from locograsp_deploy.transport.serialization import decode_message, encode_message
from locograsp_deploy.transport.sockets import create_socket, format_endpoint

MAX_CONNECT_TIMEOUT_S = 1.0
SERVER_POLL_TIMEOUT_MS = 200


class RpcReply[Value](Struct):
    """A server's reply: either `value`, or the message of the `RpcError` that its handler raised."""

    value: Value | None = None
    error: str = ""


class RpcHandler(NamedTuple):
    """The type of a service's requests, and the function from one request to its reply."""

    request_type: type
    function: Callable[[Any], object]


class RpcClient[Value]:
    """Sends requests to an `RpcServer`, one at a time. Every failure raises `RpcError`."""

    def __init__(self, address: str, reply_type: type[Value], key_directory: Path | None = None) -> None:
        """Connect in the background.

        Args:
            address: The server's `Address`, or a ZeroMQ endpoint.
            reply_type: The type that the server's handler returns.
            key_directory: The directory with the robot's keys, if the server has keys.
        """
        self._reply_type = RpcReply[reply_type]  # type: ignore[valid-type]  # It is known only at run time.
        self._reply_deadline = 0.0
        self.socket = create_socket(zmq.REQ)
        self.socket.req_relaxed = True  # A new request may follow one that timed out.
        self.socket.req_correlate = True  # The late reply to that one is dropped.
        self.socket.immediate = True  # Nothing is queued for a server that is not connected.
        if key_directory is not None:
            configure_client_keys(self.socket, key_directory)
        self.socket.connect(format_endpoint(address))

    def send_request(self, request: object, timeout_s: float) -> None:
        """Send `request`, whose reply must arrive within `timeout_s` of wall time."""
        connect_timeout_s = min(timeout_s, MAX_CONNECT_TIMEOUT_S)
        if not self.socket.poll(int(1000 * connect_timeout_s), zmq.POLLOUT):
            raise RpcError("it is not listening")
        self.socket.send(encode_message(request), zmq.DONTWAIT)
        self._reply_deadline = time.monotonic() + timeout_s

    def receive_reply(self) -> Value:
        """Wait for the reply to the last request, and return it."""
        remaining_time_s = max(self._reply_deadline - time.monotonic(), 0)
        if not self.socket.poll(int(1000 * remaining_time_s)):
            raise RpcError("it did not answer in time")
        reply = decode_message(self.socket.recv(), self._reply_type)
        if reply.value is None:
            raise RpcError(reply.error)
        return reply.value

    def send_and_receive(self, request: object, timeout_s: float) -> Value:
        """Send `request`, and return its reply, which must arrive within `timeout_s` of wall time."""
        self.send_request(request, timeout_s)
        return self.receive_reply()

    def close(self) -> None:
        """Close the socket."""
        self.socket.close()


class RpcServer[Request]:
    """Replies to requests of one type. If its handler raises `RpcError`, the client raises that error."""

    def __init__(
        self,
        address: str,
        request_type: type[Request],
        handler: Callable[[Request], object],
        key_directory: Path | None = None,
    ) -> None:
        """Start listening, or raise `InputError`.

        Args:
            address: An `Address`, or a ZeroMQ endpoint.
            request_type: The type of the requests.
            handler: The function from one request to its reply, which must not be None.
            key_directory: The directory with the server's keys. Only the holders of the public keys in it are
                admitted. It is required for an `Address` off loopback.
        """
        if isinstance(address, Address) and not address.loopback and key_directory is None:
            raise InputError(f"listening on {address} needs --keys; `locograsp-deploy keys DIR` makes them")
        self._request_type = request_type
        self._handler = handler
        self._authenticator: ThreadAuthenticator | None = None
        self.socket = create_socket(zmq.REP)
        if key_directory is not None:
            configure_server_keys(self.socket, key_directory)
            self._authenticator = ThreadAuthenticator(self.socket.context)
            self._authenticator.start()
            self._authenticator.configure_curve(location=key_directory)
        try:
            self.socket.bind(format_endpoint(address))
        except zmq.ZMQError as error:
            self.close()
            raise InputError(f"cannot listen on {address} ({error.strerror}); choose another address") from error

    def handle_request(self) -> None:
        """Wait for one request, and reply to it."""
        data = self.socket.recv_multipart()[0]
        try:
            request = decode_message(data, self._request_type)
            reply = RpcReply(self._handler(request))
        except RpcError as error:
            reply = RpcReply(error=str(error))
        self.socket.send(encode_message(reply))

    def run(self, should_continue: Callable[[], bool] | None = None) -> None:
        """Reply to requests until `should_continue` returns False, or forever if it is None."""
        while should_continue is None or should_continue():
            if self.socket.poll(SERVER_POLL_TIMEOUT_MS):
                self.handle_request()

    def close(self) -> None:
        """Close the socket, and stop authenticating clients."""
        self.socket.close()
        if self._authenticator is not None:
            self._authenticator.stop()
            self._authenticator = None
