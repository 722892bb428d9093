"""Starts and stops the runtime's child processes."""

import multiprocessing
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from locograsp_deploy.common.signals import ignore_shutdown_signals
from locograsp_deploy.errors import InputError
from locograsp_deploy.transport.rpc import RpcHandler, RpcServer


class _ServiceProcess(NamedTuple):
    """A service's process, and the pipe on which it sends its start-up error, which is empty if it is ready."""

    process: BaseProcess
    ready_connection: Connection


class ProcessManager:
    """Spawns child processes, and owns the directory of the Unix sockets between them."""

    def __init__(self) -> None:
        """Create the sockets' directory, which only this user can enter."""
        self._context = multiprocessing.get_context("spawn")
        self._socket_directory = tempfile.TemporaryDirectory(prefix="locograsp-")
        self._services: list[_ServiceProcess] = []

    def get_endpoint(self, name: str) -> str:
        """Return the ZeroMQ endpoint of the Unix socket called `name`."""
        return f"ipc://{self._socket_directory.name}/{name}"

    def start_process(self, target: Callable[..., None], *args: object) -> BaseProcess:
        """Run `target(*args)` in a new process that ignores shutdown signals. `close` does not end that process."""
        process = self._context.Process(target=_run_child, args=(target, *args), name=target.__name__)
        process.start()
        return process

    def start_service(self, make_handler: Callable[..., RpcHandler], *args: object) -> str:
        """Serve the handler `make_handler(*args)` in a new process, and return its endpoint without waiting."""
        endpoint = self.get_endpoint(str(len(self._services)))
        receiving_connection, sending_connection = self._context.Pipe(duplex=False)
        process = self.start_process(_serve_until_parent_exits, endpoint, sending_connection, make_handler, *args)
        self._services.append(_ServiceProcess(process, receiving_connection))
        sending_connection.close()  # The pipe then reports EOF if the child dies.
        return endpoint

    def wait_for_services(self) -> None:
        """Wait until every service listens. Raise `InputError` with the reason if one cannot start."""
        for service in self._services:
            try:
                error_message = service.ready_connection.recv_bytes().decode()
            except EOFError:
                error_message = "a camera, the policy or the tracker crashed as it started; see the error above"
            if error_message:
                raise InputError(error_message)

    def close(self) -> None:
        """Kill all services, and remove the sockets' directory."""
        for service in self._services:
            service.process.kill()
            service.process.join()
        self._socket_directory.cleanup()


def _run_child(target: Callable[..., None], *args: object) -> None:
    # Ctrl-C and a closed terminal signal every process of the job, and only the supervisor may act on them.
    ignore_shutdown_signals()
    target(*args)


def _serve_until_parent_exits(
    endpoint: str, ready_connection: Connection, make_handler: Callable[..., RpcHandler], *args: object
) -> None:
    try:
        handler = make_handler(*args)
        server: RpcServer[object] = RpcServer(endpoint, handler.request_type, handler.function)
    except InputError as error:
        ready_connection.send_bytes(str(error).encode())
        return
    ready_connection.send_bytes(b"")
    parent_process = multiprocessing.parent_process()
    assert parent_process is not None
    server.run(parent_process.is_alive)
