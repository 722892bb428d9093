"""The subcommands `serve` and `keys`, with which the student or the tracker runs on another computer."""

from contextlib import closing
from pathlib import Path

from locograsp_deploy.address import Address
from locograsp_deploy.errors import InputError
from locograsp_deploy.runtime.services import make_student_handler, make_tracker_handler
from locograsp_deploy.transport.keys import generate_keys
from locograsp_deploy.transport.rpc import RpcServer


def run_serve(export: Path | None, tracker: str | None, listen: str, keys: Path | None) -> None:
    """Serve the student of `export`, or the tracker model `tracker`, at `listen` until interrupted."""
    address = Address(listen)
    if export is not None and not tracker:
        handler = make_student_handler(export)
    elif export is None and tracker:
        handler = make_tracker_handler(tracker)
    else:
        raise InputError("give either an export directory, or --tracker")
    server: RpcServer[object] = RpcServer(address, handler.request_type, handler.function, keys)
    with closing(server):
        print(f"Serving {export or tracker} on {address}", flush=True)
        server.run()


def run_keys(directory: Path) -> None:
    """Write the keys of a robot and its servers into the new `directory`."""
    generate_keys(directory)
    print(
        f"Wrote {directory}. The robot needs robot.key_secret and server.key; "
        "the server, server.key_secret and robot.key."
    )
