"""The runtime completes its tasks on the emulated robots."""

import os
import pty
import re
import subprocess
import sys
import venv
from importlib.metadata import distribution, distributions
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from harness import EmulatorHarness, wait_until
from packaging.requirements import Requirement
from PIL import Image
from scipy.spatial.transform import Rotation

from locograsp.emulator.episode_runner import run_episode
from locograsp.log_analysis.input_ranges import compute_training_ranges, describe_outliers
from locograsp.log_analysis.recording import read_recording
from locograsp.tasks.terminations import SUCCESS
from locograsp_deploy.common.states import ControlState
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.extrinsics import read_extrinsics

PROJECT_DIRECTORY = Path(__file__).parents[2]
DEPLOY_DIRECTORY = PROJECT_DIRECTORY / "deploy"
CARRY_EXAMPLES = {
    "current": DEPLOY_DIRECTORY / "examples/carry.py",
    "first_release": PROJECT_DIRECTORY / "tests/compatibility/data/carry.py",
}
WAIST_JOINT_INDEX = 12


class PickRun(NamedTuple):
    outcome: str
    exit_status: int
    events: list
    recording_path: Path


def link_dependencies(dependent, site_directory):
    """Link what the distribution `dependent` requires without extras, recursively, into `site_directory`."""
    for text in dependent.requires or []:
        requirement = Requirement(text)
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        dependency = distribution(requirement.name)
        top_level_names = {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}
        for name in top_level_names.difference(os.listdir(site_directory)):
            (site_directory / name).symlink_to(dependency.locate_file(name))
        link_dependencies(dependency, site_directory)


@pytest.fixture(scope="module")
def deploy_only_python(tmp_path_factory):
    """The interpreter of an environment with the deploy wheel and only what it declares. Nothing is downloaded."""
    directory = tmp_path_factory.mktemp("environment")
    venv.create(directory)
    (site_directory,) = directory.glob("lib/*/site-packages")
    install_command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site_directory]
    subprocess.run([*install_command, DEPLOY_DIRECTORY], check=True)
    (deploy_distribution,) = distributions(path=[str(site_directory)])
    link_dependencies(deploy_distribution, site_directory)
    return str(directory / "bin/python")


@pytest.fixture(scope="module")
def pick_run(deploy_only_python, student, objects, exports, tmp_path_factory):
    """One pick by the deploy wheel alone, from lying to lying."""
    directory = tmp_path_factory.mktemp("pick")
    with EmulatorHarness(student, exports / "vbc", directory, objects=objects[:1], table=0.4) as harness:
        runtime = harness.launch_runtime(python=deploy_only_python)
        result = run_episode(harness.emulator, runtime)
        runtime.connect_client().sit()
        exit_status = harness.wait_for_exit()
        (recording_path,) = directory.glob("*.mcap")
        return PickRun(result.outcome, exit_status, harness.read_events(), recording_path)


@pytest.fixture(scope="module")
def training_ranges(student):
    return compute_training_ranges(student)


def test_the_deploy_wheel_does_not_require_torch(deploy_only_python):
    result = subprocess.run([deploy_only_python, "-c", "import torch"], capture_output=True, text=True)
    assert "No module named 'torch'" in result.stderr


def test_the_deploy_wheel_alone_picks_an_object_up(pick_run):
    assert pick_run.outcome == SUCCESS.key
    assert pick_run.exit_status == 0
    assert not any(event["fault"] for event in pick_run.events)


@pytest.mark.extended
def test_replay_reproduces_a_recorded_pick(pick_run, training_ranges, run_cli, monkeypatch):
    monkeypatch.setattr("locograsp.cli.replay.compute_training_ranges", lambda _: training_ranges)
    exit_status, output, _ = run_cli("replay", pick_run.recording_path)
    assert exit_status == 0
    mean_error = float(re.search(r"differ by ([\d.]+) rad", output)[1])
    assert mean_error < 0.1
    outliers = [line for line in output.splitlines() if ", outside " in line]
    assert all("hip_joint" in line for line in outliers), outliers  # It rises with its feet as wide as they lay.
    assert np.asarray(Image.open(pick_run.recording_path.with_suffix(".png"))).std() > 10


@pytest.mark.extended
def test_a_gyroscope_in_degrees_is_found_in_a_truncated_recording(pick_run, training_ranges, student, tmp_path):
    data = pick_run.recording_path.read_bytes()
    truncated_path = tmp_path / "truncated.mcap"
    truncated_path.write_bytes(data[: len(data) * 2 // 3])
    recording = read_recording(truncated_path)
    recording.signals["gyro_b"][100:110, 2] = 57.3
    outliers = describe_outliers(student.robot, recording, training_ranges)
    (line,) = [line for line in outliers if "hip_joint" not in line]
    assert line.startswith("gyro_b[z] reached 57.3")
    assert line.endswith("in 10 steps from 2.00 s")


@pytest.mark.parametrize("example", ["first_release", pytest.param("current", marks=pytest.mark.extended)])
def test_the_example_carries_an_object_three_meters_and_puts_it_down(make_harness, example):
    harness = make_harness(table=0.0)
    harness.start_runtime()
    task = harness.robot.task
    start_pos_w = task.object_pose_w[0, :3].numpy().copy()
    vertical_velocities = []
    harness.emulator.step_callbacks.append(lambda: vertical_velocities.append(float(task.object_velocity[0, 2])))
    camera, x, y = harness.emulator.scene.find_target_pixel()

    subprocess.run([sys.executable, CARRY_EXAMPLES[example], harness.runtime.url, camera, str(x), str(y)], check=True)

    assert harness.wait_for_exit() == 0
    displacement_w = task.object_pose_w[0, :3].numpy() - start_pos_w
    assert 2.5 < np.linalg.norm(displacement_w[:2]) < 3.7
    assert displacement_w[2] < 0.02
    assert min(vertical_velocities) > -1.3  # as after a fall of 9 cm


def test_the_client_walks_and_reaches_as_commanded_and_refuses_what_was_not_trained(make_harness):
    harness = make_harness()
    client = harness.start_runtime()
    start = harness.robot.get_ground_truth()
    client.walk(-1.0, turn=0.8)
    client.move_gripper((0.9, -0.2, 0.5), (1.57, 0.6, 0))
    end = harness.robot.get_ground_truth()
    assert float(end.rpy[0, 2] - start.rpy[0, 2]) == pytest.approx(0.8, abs=0.15)
    assert float((end.pos_w - start.pos_w).norm()) == pytest.approx(1.0, abs=0.3)
    assert end.gripper_pos_h[0].tolist() == pytest.approx((0.9, -0.2, 0.5), abs=0.03)

    client.grip()
    with pytest.raises(InputError, match="must be 3 numbers from"):
        client.move_gripper((0.1, 0, 0.5))
    with pytest.raises(InputError, match="takes goal_pos_h and goal_rpy_h"):
        client.move_arm([0] * 6)
    with pytest.raises(InputError, match="not a task"):
        client.walk(float("nan"))
    with pytest.raises(InputError, match="needs a slim/student"):
        client.instruct("drop the red cube into the blue basket")
    with pytest.raises(InputError, match="release it first"):
        client.pick("head", 0.5, 0.5)


@pytest.mark.extended
def test_the_remote_drives_only_while_r1_is_held(make_harness):
    harness = make_harness("slim")
    client = harness.start_runtime()
    robot = harness.robot
    legs = harness.emulator.legs
    legs.sticks = (0, 0, 0, 0, 1)
    harness.wait_simulated_time(1)
    assert client.status()["command"]["velocity"] == [0, 0]

    legs.buttons = ("R1", "R2", "X")
    harness.wait_simulated_time(1.5)
    assert robot.get_ground_truth().velocity_h[0, 0] > 0.3
    assert robot.joint_pos[WAIST_JOINT_INDEX] > 0.3
    assert robot.joint_pos[-1] < 0.02  # The gripper has closed.

    legs.buttons = ()
    harness.wait_simulated_time(1.5)
    assert client.status()["state"] == ControlState.STAND
    assert robot.get_ground_truth().velocity_h[0].norm() < 0.1


@pytest.mark.extended
def test_a_terminal_confirms_the_start_and_its_keys_drive(make_harness):
    harness = make_harness()
    keyboard_fd, terminal_fd = pty.openpty()
    command = [sys.executable, "-m", "locograsp_deploy", "run", harness.deployment_file]
    command += ["--keyboard", "--port=0", f"--record={harness.directory}"]
    with subprocess.Popen(command, stdin=terminal_fd, stdout=subprocess.PIPE) as process:
        try:
            assert b"Type yes" in process.stdout.read1()
            assert harness.emulator.legs.packet_count == 0
            os.write(keyboard_fd, b"YES\n")
            assert b"stand\n" in iter(process.stdout.readline, b"")
            start_x = harness.robot.qpos[0]

            def press_backward_key():
                os.write(keyboard_fd, b"s")
                return start_x - harness.robot.qpos[0]

            wait_until(lambda: press_backward_key() > 0.5)
            os.write(keyboard_fd, b" ")
            assert any(line.startswith(b"hold, for stop_button") for line in process.stdout)
        finally:
            process.terminate()
    os.close(keyboard_fd)
    os.close(terminal_fd)


@pytest.mark.parametrize("system", ["vbc", "slim"])
@pytest.mark.extended
def test_calibration_recovers_the_emulated_extrinsics(make_harness, run_deploy_cli, system):
    harness = make_harness(system, board=True, seed=1)
    exit_status, output, errors = run_deploy_cli("calibrate", harness.deployment_file, "--yes")
    # A true offset may be at the edge of the trained range.
    assert exit_status == 0 or "trained for 10 mm" in errors, output + errors
    true_extrinsics = harness.emulator.cameras.get_true_extrinsics()
    measured_extrinsics = read_extrinsics(harness.directory / "cameras.yaml")
    for camera in harness.robot.description.cameras:
        expected = true_extrinsics[camera.name]
        measured = measured_extrinsics[camera.name]
        rotation_error = Rotation.from_euler("xyz", expected.rpy).inv() * Rotation.from_euler("xyz", measured.rpy)
        assert np.linalg.norm(np.subtract(expected.pos, camera.pos)) > 0.005
        assert np.linalg.norm(np.subtract(expected.pos, measured.pos)) < 0.005
        assert np.degrees(rotation_error.magnitude()) < 1
    assert harness.get_log().leg_stiffness.max() == 0
