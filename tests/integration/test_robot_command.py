"""`robot check`, and training and export for a user's robot."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from robots.robot_files import copy_vendor_models, write_mjcf_robot, write_robot_file

from locograsp.cli.main import main
from locograsp.policies.serialization import load_policy
from locograsp_deploy.common.onnx_model import read_manifest


def test_check_reports_standing_and_writes_image(run_cli, tmp_path):
    exit_status, output, _ = run_cli("robot", "check", write_mjcf_robot(tmp_path))
    assert exit_status == 0
    assert "It stands" in output
    assert np.asarray(Image.open("go1_widowx.png")).std() > 15


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"legs": {"model": "gone.urdf"}}, "gone.urdf is not a file"),
        ({"legs": {"model": "wx250s/wx250s.urdf"}}, "four legs of three joints"),
        ({"legs": {"model": "go1/LICENSE"}}, "not a valid URDF or MJCF"),
        ({"legs": {"stifness": 3}}, "unknown field `stifness`"),
        ({"legs": {"stiffness": 2}}, "does not stand"),
        ({"arm": {"stiffness": [1, 2]}}, "one for each of waist, shoulder"),
        ({"arm": {"rest": [0, 3, 0, 0, 0, 0]}}, "shoulder cannot rest at 3"),
        ({"arm": {"rest": [0, 0, 0, 0, 0, 1.57]}}, "open sideways"),
        ({"arm": {"mount": [30, 0, 57]}}, "arm.mount[0]"),
        ({"gripper": {"joint": "claw"}}, "unknown gripper.joint 'claw'"),
        ({"cameras": {"wrist": {"link": "upper_arm_link"}}}, "on the gripper's link"),
        ({"cameras": {"wrist": {"link": "hand"}}}, "unknown link 'hand'"),
    ],
)
def test_invalid_robot_file_gives_one_line_error(run_cli, reference_directory, tmp_path, changes, cause):
    copy_vendor_models(reference_directory, tmp_path)
    exit_status, _, error = run_cli("robot", "check", write_robot_file(tmp_path / "invalid.yaml", **changes))
    assert exit_status == 2
    assert cause in error
    assert error.count("\n") == 1


@pytest.fixture(scope="module")
def run_directories(tmp_path_factory):
    """The run of each stage for the MJCF robot, whose files have been deleted after training."""
    directory = tmp_path_factory.mktemp("user_robot")
    robot_path = write_mjcf_robot(directory)
    with contextlib.chdir(directory):
        assert main(["train", "experiment=smoke", f"robot={robot_path}"]) == 0
    for path in (Path(robot_path), directory / "arm.xml", directory / "legs.xml"):
        path.unlink()
    return {run.parent.name: run for run in directory.glob("runs/vbc/*/*")}


@pytest.mark.extended
def test_student_loads_without_robot_files(run_directories):
    policy = load_policy(run_directories["student"])
    assert len(policy.robot.servos) == 18
    assert policy.perception.observation_shapes["images"][0] == 6


def test_training_scales_configs_to_robot(run_directories):
    policy = load_policy(run_directories["student"])
    assert policy.training_metadata["recipe"]["data"]["task"]["table_height"][1] < 0.4
    assert policy.config.low_level.gait_frequency == pytest.approx(3, abs=0.05)


@pytest.mark.extended
def test_low_level_and_student_export_same_command_limits(run_cli, run_directories):
    for stage in ("low_level", "student"):
        assert run_cli("export", run_directories[stage], "--out", stage)[0] == 0
    assert read_manifest(Path("low_level")).command_limits == read_manifest(Path("student")).command_limits
