"""The check and the ramp, judged by what the emulated robot does."""

import numpy as np
import pytest

from locograsp_deploy.setup import load_setup

# The highest published stiffness and damping of the hip, the thigh and the calf.
PUBLISHED_GAINS = {"vbc": ((180, 180, 300), (8, 8, 15)), "slim": ((60, 50, 80), (5, 4, 7))}


def test_legs_that_ignore_commands_are_detected_before_the_arm_unfolds(make_harness):
    harness = make_harness(faults=[("legs_deaf", 0)])
    harness.launch_runtime()
    assert harness.wait_for_exit() == 2
    assert "sport controller" in harness.runtime.lines[-1]
    assert abs(harness.get_log().arm_joint_pos).max() < 0.1


def test_an_arm_that_is_not_folded_is_never_powered(make_harness):
    harness = make_harness()
    harness.robot.joint_pos[12] = 1.0
    harness.launch_runtime()
    assert harness.wait_for_exit() == 2
    assert "not folded" in harness.runtime.lines[-1]
    assert not harness.get_log().arm_stiffness.any()


@pytest.mark.extended
def test_a_stop_during_the_ramp_lowers_the_robot_again(make_harness):
    harness = make_harness("slim", faults=[("remote_stop", 3.3)])
    harness.launch_runtime()
    assert harness.wait_for_exit() == 2
    assert [event["state"] for event in harness.read_events()] == ["ramp", "sit", "off"]
    harness.assert_sat_down(3.3)


def test_a_missing_remote_is_refused_before_any_stiffness(make_harness, run_deploy_cli):
    harness = make_harness("slim")
    harness.robot.faults.add("remote_lost")
    exit_status, _, errors = run_deploy_cli("run", harness.deployment_file, "--yes", "--port=0")
    assert exit_status == 2
    assert "remote_lost" in errors
    assert "emergency_stop: external" in errors
    log = harness.get_log()
    assert not log.leg_stiffness.any()
    assert not log.arm_stiffness.any()


def test_a_missing_remote_is_accepted_if_the_deployment_file_names_another_stop(make_harness, run_deploy_cli):
    harness = make_harness("slim")
    harness.robot.faults.add("remote_lost")
    harness.edit_deployment_file(emergency_stop="External")
    exit_status, _, errors = run_deploy_cli("check", harness.deployment_file)
    assert exit_status == 0, errors


@pytest.mark.parametrize("system", ["vbc", pytest.param("slim", marks=pytest.mark.extended)])
def test_rising_and_sitting_stay_within_the_published_gains_and_never_close_the_gripper(make_harness, system):
    harness = make_harness(system)
    robot = harness.robot
    rows = []

    def record_step():
        leg_gains = np.array((robot.drive.stiffness[:12], robot.drive.damping[:12]))
        rows.append((robot.time, leg_gains, robot.joint_pos[-1]))

    harness.emulator.step_callbacks.append(record_step)
    harness.start_runtime().sit()
    assert harness.wait_for_exit() == 0
    harness.advance_time(0.5)

    times, gains, gripper_pos = map(np.array, zip(*rows, strict=True))
    joints = load_setup(harness.deployment_file).manifest.joints
    trained_gains = np.array([(joint.stiffness, joint.damping) for joint in joints[:12]]).T
    published_gains = np.tile(PUBLISHED_GAINS[system], 4)
    events = harness.read_events()
    stand_time = next(event["time"] for event in events if event["state"] == "stand")
    sit_time = next(event["time"] for event in events if event["state"] == "sit")
    assert np.all(gains[times < stand_time] <= published_gains)
    assert np.all(gains[times > sit_time] <= np.maximum(published_gains, trained_gains))  # It blends from these.
    assert np.all(gains[times > sit_time + 1.5] <= published_gains)
    assert np.ptp(gripper_pos[times > sit_time]) < 0.3 * joints[-1].per_radian
