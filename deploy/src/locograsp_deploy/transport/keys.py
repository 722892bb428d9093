"""The CurveZMQ keys that encrypt and authenticate the connection between a robot and its servers."""

from pathlib import Path

import zmq
import zmq.auth

from locograsp_deploy.common.files import write_atomically
from locograsp_deploy.errors import InputError

OWNER_ONLY_MODE = 0o700


def generate_keys(directory: Path) -> None:
    """Create `directory`, with one key pair for the server and one for the robot."""
    if directory.exists():
        raise InputError(f"{directory} exists; name a new directory for the keys")
    with write_atomically(directory) as temporary_directory:
        temporary_directory.mkdir(mode=OWNER_ONLY_MODE)
        for name in ("server", "robot"):
            zmq.auth.create_certificates(temporary_directory, name)


def configure_client_keys(socket: zmq.Socket, key_directory: Path) -> None:
    """Make `socket` identify itself as the robot, and accept only the server whose public key is in the directory."""
    _set_key_pair(socket, key_directory / "robot.key_secret")
    server_public_key, _ = _load_certificate(key_directory / "server.key")
    socket.curve_serverkey = server_public_key


def configure_server_keys(socket: zmq.Socket, key_directory: Path) -> None:
    """Make `socket` a CurveZMQ server, with the server's key pair."""
    _set_key_pair(socket, key_directory / "server.key_secret")
    socket.curve_server = True


def _set_key_pair(socket: zmq.Socket, path: Path) -> None:
    public_key, secret_key = _load_certificate(path)
    if secret_key is None:
        raise InputError(f"{path} holds no secret key; `locograsp-deploy keys DIR` makes the keys")
    socket.curve_publickey = public_key
    socket.curve_secretkey = secret_key


def _load_certificate(path: Path) -> tuple[bytes, bytes | None]:
    try:
        return zmq.auth.load_certificate(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path.parent} holds no usable {path.name}; `locograsp-deploy keys DIR` makes the keys"
        ) from error
