"""The subcommands `keys` and `serve`."""

import pickle
import shutil
import socket
import subprocess
import sys
from contextlib import closing

import pytest
from deployment_files import OFF_LOOPBACK_ADDRESS

from locograsp_deploy.address import Address
from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.transport import rpc
from locograsp_deploy.transport.errors import RpcError
from locograsp_deploy.transport.keys import generate_keys
from locograsp_deploy.transport.messages import InferenceRequest

REQUEST = InferenceRequest("", {})


@pytest.fixture(scope="module")
def key_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("server") / "keys"
    generate_keys(directory)
    return directory


@pytest.fixture(scope="module")
def server_address(exports, key_directory):
    """The loopback address of a `serve` process for VBC's student, which has the keys in `key_directory`."""
    with socket.socket() as port_finder:
        port_finder.bind(("127.0.0.1", 0))
        address = Address(f"127.0.0.1:{port_finder.getsockname()[1]}")
    arguments = ["serve", exports / "vbc", "--listen", address, "--keys", key_directory]
    with subprocess.Popen([sys.executable, "-m", "locograsp_deploy", *arguments], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline().startswith(b"Serving")
            yield address
        finally:
            server.kill()


def assert_server_does_not_reply(address, key_directory):
    client = rpc.RpcClient(address, NamedArrays, key_directory)
    with closing(client), pytest.raises(RpcError, match=r"not listening|in time"):
        client.send_and_receive(REQUEST, 0.5)


def test_keys_are_never_overwritten(run_deploy_cli, tmp_path):
    exit_status, _, _ = run_deploy_cli("keys", "keys")
    assert exit_status == 0
    secret_key = (tmp_path / "keys/robot.key_secret").read_bytes()
    exit_status, _, _ = run_deploy_cli("keys", "keys")
    assert exit_status == 2
    assert (tmp_path / "keys/robot.key_secret").read_bytes() == secret_key


def test_listening_off_loopback_needs_keys(run_deploy_cli, exports, monkeypatch):
    monkeypatch.setattr(rpc, "create_socket", lambda socket_type: pytest.fail("a socket was created"))
    _, _, errors = run_deploy_cli("serve", exports / "vbc", "--listen", OFF_LOOPBACK_ADDRESS)
    assert "needs --keys" in errors


def test_a_client_without_keys_gets_no_reply(server_address):
    assert_server_does_not_reply(server_address, None)


def test_a_client_with_another_robots_key_gets_no_reply(server_address, key_directory, tmp_path):
    generate_keys(tmp_path / "other_keys")
    shutil.copy(key_directory / "server.key", tmp_path / "other_keys")
    assert_server_does_not_reply(server_address, tmp_path / "other_keys")


def test_a_pickled_request_is_refused_as_malformed(server_address, key_directory, monkeypatch):
    monkeypatch.setattr(rpc, "encode_message", pickle.dumps)
    client = rpc.RpcClient(server_address, NamedArrays, key_directory)
    with closing(client), pytest.raises(RpcError, match="malformed"):
        client.send_and_receive(REQUEST, 10)


def test_the_holder_of_the_keys_passes_check(server_address, key_directory, make_harness, run_deploy_cli):
    harness = make_harness()
    harness.edit_deployment_file(policy={"address": str(server_address), "keys": str(key_directory)})
    exit_status, _, errors = run_deploy_cli("check", harness.deployment_file)
    assert exit_status == 0, errors
