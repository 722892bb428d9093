"""A robot that a killed runtime left standing."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

Z1_CLIENT_TIMEOUT_S = 2.1  # After this long without a client, z1_ctrl has dropped the arm by itself.


def kill_runtime(harness):
    os.killpg(harness.runtime.process.pid, signal.SIGKILL)
    harness.wait_for_exit()


@pytest.mark.parametrize(
    ("system", "delay_s"),
    [
        ("vbc", 0.5),
        pytest.param("vbc", 8.0, marks=pytest.mark.extended),
        pytest.param("slim", 0.5, marks=pytest.mark.extended),
    ],
)
def test_check_leaves_a_standing_robot_up_and_sit_lowers_it_gently(make_harness, run_deploy_cli, system, delay_s):
    harness = make_harness(system)
    robot = harness.robot
    harness.start_runtime()
    harness.wait_simulated_time(0.5)
    kill_runtime(harness)
    harness.advance_time(delay_s)
    start_time = robot.time
    start_height = robot.qpos[2]
    start_arm_pos = robot.joint_pos[12:15].copy()
    was_arm_powered = harness.get_log().arm_stiffness[-1] > 0
    assert was_arm_powered == (delay_s < Z1_CLIENT_TIMEOUT_S)

    exit_status, _, errors = run_deploy_cli("check", harness.deployment_file)
    assert exit_status == 2
    assert "legs_unfolded" in errors
    assert "locograsp-deploy sit" in errors
    harness.advance_time(1.0)
    assert robot.qpos[2] == pytest.approx(start_height, abs=0.02)
    if was_arm_powered:
        assert robot.joint_pos[12:15] == pytest.approx(start_arm_pos, abs=0.1)

    exit_status, output, errors = run_deploy_cli("sit", harness.deployment_file, "--yes")
    assert exit_status == 0, errors
    assert "The robot is lying" in output
    harness.advance_time(0.5)
    harness.assert_sat_down(start_time)


@pytest.mark.extended
def test_sit_enters_damp_if_the_legs_ignore_it(make_harness):
    harness = make_harness("slim")
    harness.start_runtime()
    kill_runtime(harness)
    harness.robot.faults.add("legs_deaf")
    command = [sys.executable, "-m", "locograsp_deploy", "sit", harness.deployment_file, "--yes"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        was_fault_reported = any(line.startswith("damp, for legs_astray") for line in process.stdout)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert was_fault_reported
    assert process.returncode == 2
    assert "the legs were not measured to be folded" in errors


@pytest.mark.extended
def test_sit_sends_no_command_to_an_arm_that_it_cannot_read(make_harness, run_deploy_cli):
    harness = make_harness("slim")
    harness.start_runtime()
    kill_runtime(harness)
    start_time = harness.robot.time
    harness.robot.faults.add("arm_corrupt")
    exit_status, _, errors = run_deploy_cli("sit", harness.deployment_file, "--yes")
    assert exit_status == 2
    assert "the robot is lying" in errors
    assert "arm_corrupt" in errors
    log = harness.get_log()
    assert log.height[-1] < 0.1
    assert np.all(log.arm_stiffness[log.time > start_time] > 0)
