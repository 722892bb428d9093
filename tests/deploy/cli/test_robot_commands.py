"""What `check` and `run` refuse, and that they have sent nothing by then."""

import select
import shutil
import socket

import pytest
from deployment_files import OFF_LOOPBACK_ADDRESS, copy_export_with_metadata, make_setup, write_deployment_file

from locograsp_deploy import __version__
from locograsp_deploy.cli.main import main
from locograsp_deploy.cli.session import request_confirmation
from locograsp_deploy.errors import InputError


@pytest.fixture
def robot_address():
    """The address of a UDP socket in place of the robot. The test fails if any packet reaches it."""
    with socket.socket(type=socket.SOCK_DGRAM) as robot_socket:
        robot_socket.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{robot_socket.getsockname()[1]}"
        readable_sockets, _, _ = select.select([robot_socket], [], [], 0)
        assert not readable_sockets


def assert_run_is_refused(run_deploy_cli, deployment_file, cause):
    exit_status, _, errors = run_deploy_cli("run", deployment_file, "--yes", "--port=0")
    assert exit_status == 2
    assert cause in errors
    assert errors.count("\n") == 1


def assert_no_packet_was_sent(harness):
    assert harness.emulator.legs.packet_count == 0
    assert harness.emulator.arm.packet_count == 0


def test_the_version_is_the_packages(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"{__version__}\n"


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"export": "absent"}, "is missing"),
        ({"legs": {"driver": "go1"}}, "legs.driver='go1' supports the machine 'go1', but the export has legs='b1'"),
        ({"legs": {"driver": "spot"}}, "unknown driver 'spot'"),
        ({"legs": {"driver": "b1", "local_port": 0}}, "missing required field `address`"),
        ({"legs": {"driver": "b1", "local_port": 0, "address": "robot.local:8007"}}, "not an IPv4 address"),
        ({"emergency_stop": "none"}, "emergency_stop"),
        ({"limit": {}}, "unknown field `limit`"),
        ({"limits": {"tilt_rad": "nan"}}, "limits.tilt_rad"),
        ({"cameras": {"head": {"serial": "1"}}}, "exactly these cameras: head, wrist"),
        ({"cameras": {"head": {"serial": "1"}, "wrist": {"serial": "1"}}}, "the same serial or address"),
        ({"calibration": "absent.yaml"}, "run `locograsp-deploy calibrate`"),
    ],
)
def test_a_wrong_deployment_file_is_refused(run_deploy_cli, exports, tmp_path, robot_address, entries, cause):
    deployment_file = write_deployment_file(tmp_path, exports, address=robot_address, **entries)
    assert_run_is_refused(run_deploy_cli, deployment_file, cause)


def test_an_emulators_clock_with_real_cameras_is_refused(run_deploy_cli, exports, tmp_path, robot_address):
    deployment_file = write_deployment_file(tmp_path, exports, address=robot_address, clock=robot_address)
    assert_run_is_refused(run_deploy_cli, deployment_file, "`clock` is for the emulator")


def test_an_export_for_another_robot_is_refused(run_deploy_cli, exports, tmp_path, robot_address):
    deployment_file = write_deployment_file(tmp_path, exports, address=robot_address, export=str(exports / "slim"))
    assert_run_is_refused(run_deploy_cli, deployment_file, "is for go1_wx250s")


def test_an_export_in_a_newer_format_is_refused(run_deploy_cli, exports, tmp_path, robot_address):
    copy_export_with_metadata(exports / "vbc", tmp_path / "newer", "frames", format=99)
    deployment_file = write_deployment_file(tmp_path, exports, address=robot_address, export="newer")
    assert_run_is_refused(run_deploy_cli, deployment_file, "format 99")


def test_a_truncated_graph_is_refused(make_harness, run_deploy_cli, exports, tmp_path):
    harness = make_harness()
    path = shutil.copytree(exports / "vbc", tmp_path / "truncated") / "low_level.onnx"
    path.write_bytes(path.read_bytes()[:5000])
    harness.edit_deployment_file(export="truncated")
    assert_run_is_refused(run_deploy_cli, harness.deployment_file, "low_level.onnx is truncated")
    assert_no_packet_was_sent(harness)


def test_a_student_from_another_export_is_refused(make_harness, run_deploy_cli, exports, tmp_path):
    harness = make_harness()
    shutil.copytree(exports / "vbc", tmp_path / "mixed")
    shutil.copy(exports / "slim/student.onnx", tmp_path / "mixed")
    harness.edit_deployment_file(export="mixed")
    assert_run_is_refused(run_deploy_cli, harness.deployment_file, "another export")
    assert_no_packet_was_sent(harness)


def test_run_needs_confirming(run_deploy_cli, exports, tmp_path, robot_address):
    exit_status, _, errors = run_deploy_cli("run", write_deployment_file(tmp_path, exports, address=robot_address))
    assert exit_status == 2
    assert "confirm at a terminal" in errors


def test_a_server_off_loopback_needs_keys(exports, tmp_path):
    with pytest.raises(InputError, match="needs `keys`"):
        make_setup(tmp_path, exports, policy={"address": OFF_LOOPBACK_ADDRESS})


def test_an_address_off_loopback_needs_confirming(exports, tmp_path):
    setup = make_setup(tmp_path, exports, policy={"address": OFF_LOOPBACK_ADDRESS, "keys": "keys"})
    with pytest.raises(InputError, match=f"send to {OFF_LOOPBACK_ADDRESS}"):
        request_confirmation(setup, motion=None, is_confirmed=False)


@pytest.mark.parametrize("system", ["vbc", "slim"])
def test_check_reaches_everything_and_applies_no_stiffness(make_harness, run_deploy_cli, system):
    harness = make_harness(system)
    exit_status, output, errors = run_deploy_cli("check", harness.deployment_file)
    assert exit_status == 0, errors
    assert "Nothing has moved" in output
    assert harness.emulator.legs.packet_count > 50
    assert harness.emulator.arm.packet_count > 50
    log = harness.get_log()
    assert log.leg_stiffness.max() == 0
    assert log.arm_stiffness.max() == 0


@pytest.mark.parametrize("system", ["vbc", "slim"])
def test_check_reports_an_arm_that_does_not_reply(make_harness, run_deploy_cli, system):
    harness = make_harness(system)
    harness.robot.faults.add("arm_silent")
    _, _, errors = run_deploy_cli("check", harness.deployment_file)
    assert "no valid state from the arm" in errors
