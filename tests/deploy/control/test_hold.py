"""The faults after which the robot stands still until it gets a new command."""

import os
import signal
import subprocess
import sys
import threading

import pytest
from fault_injection import make_nan_export, schedule_fault
from harness import list_child_pids, wait_until

from locograsp_deploy.client import TaskError


def wait_for_state(client, state):
    wait_until(lambda: client.status()["state"] == state)


def assert_robot_holds(harness, expected_fault):
    client = harness.client
    robot = harness.robot
    wait_for_state(client, "hold")
    assert client.status()["faults"][-1]["fault"] == expected_fault
    harness.wait_simulated_time(1.5)
    trunk_pos = robot.qpos[:3].copy()
    arm_pos = robot.joint_pos[12:18].copy()
    harness.wait_simulated_time(1)
    assert abs(robot.qpos[:3] - trunk_pos).max() < 0.05
    assert abs(robot.joint_pos[12:18] - arm_pos).max() < 0.15
    assert trunk_pos[2] > 0.4
    assert client.status()["state"] == "hold"


def assert_camera_fault_holds(harness, fault, cause):
    client = harness.client
    schedule_fault(harness, fault)
    with pytest.raises(TaskError, match=cause):
        client.pick("head", 0.5, 0.5)
    assert client.status()["state"] == "hold"  # It must hold already, or this hold would interrupt the next task.
    assert_robot_holds(harness, fault)
    harness.emulator.fault_schedule = {}
    harness.robot.faults.clear()
    client.release()


def assert_stop_button_holds(harness):
    client = harness.client

    def stop_once_running():
        wait_for_state(client, "run")
        client.stop()

    stop_thread = threading.Thread(target=stop_once_running)
    stop_thread.start()
    with pytest.raises(TaskError, match="stop button"):
        client.walk(-5)
    assert_robot_holds(harness, "stop_button")
    stop_thread.join()


def assert_lost_client_holds(harness):
    script = f"from locograsp_deploy.client import Robot; Robot({harness.runtime.url!r}).walk(-20)"
    with subprocess.Popen([sys.executable, "-c", script]) as client_process:
        wait_for_state(harness.client, "run")
        client_process.kill()
    assert_robot_holds(harness, "client_lost")


def assert_lost_policy_server_holds(harness):
    server_pid = list_child_pids(harness.runtime.process.pid)[0]
    os.kill(server_pid, signal.SIGKILL)
    with pytest.raises(TaskError, match="policy server"):
        harness.client.pick(*harness.emulator.scene.find_target_pixel())
    assert_robot_holds(harness, "policy_lost")


@pytest.mark.extended
def test_nan_from_the_student_holds(make_harness, exports, tmp_path):
    harness = make_harness()
    harness.edit_deployment_file(export=make_nan_export(exports, tmp_path / "nan_export", "student", "velocity"))
    client = harness.start_runtime()
    with pytest.raises(TaskError, match="NaN"):
        client.pick(*harness.emulator.scene.find_target_pixel())
    assert_robot_holds(harness, "bad_command")


def test_one_run_holds_for_each_recoverable_fault_and_continues_after_it(make_harness):
    harness = make_harness()
    harness.start_runtime()
    assert_camera_fault_holds(harness, "mask_lost", "no camera has seen")
    assert_camera_fault_holds(harness, "camera_lost", "newest frame is 1.0 s old")
    assert_stop_button_holds(harness)
    assert_lost_client_holds(harness)
    assert_lost_policy_server_holds(harness)
