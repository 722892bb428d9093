"""The faults that end a run. Each is injected under the unchanged runtime, and judged by the emulated robot."""

import os
import signal

import pytest
from fault_injection import make_nan_export, read_first_fault, schedule_fault

from locograsp_deploy.client import TaskError


@pytest.mark.parametrize(
    ("system", "injected_fault", "expected_fault", "max_delay_s"),
    [
        ("vbc", "overheating", "overheating", 0.1),
        pytest.param("slim", "low_battery", "low_battery", 0.1, marks=pytest.mark.extended),
        pytest.param("vbc", "remote_stop", "remote_stop", 0.1, marks=pytest.mark.extended),
        ("slim", "remote_lost", "remote_lost", 0.25),
        pytest.param("vbc", "overload", "overload", 0.1, marks=pytest.mark.extended),
        pytest.param("slim", "overload", "overload", 0.1, marks=pytest.mark.extended),
        pytest.param("slim", "arm_overheating", "overheating", 0.1, marks=pytest.mark.extended),
        pytest.param("vbc", "arm_silent", "arm_stale", 0.25, marks=pytest.mark.extended),
        pytest.param("vbc", "arm_corrupt", "arm_corrupt", 0.25, marks=pytest.mark.extended),
        pytest.param("slim", "arm_corrupt", "arm_corrupt", 0.25, marks=pytest.mark.extended),
    ],
)
def test_a_trotting_robot_sits_down(make_harness, system, injected_fault, expected_fault, max_delay_s):
    harness = make_harness(system)
    harness.start_runtime()
    harness.start_trotting()
    injection_time = schedule_fault(harness, injected_fault)
    assert harness.wait_for_exit() == 2
    assert expected_fault in harness.runtime.lines[-1]
    event = read_first_fault(harness)
    assert event["fault"] == expected_fault
    assert event["state"] == "sit"
    assert 0 <= event["time"] - injection_time < max_delay_s
    harness.assert_sat_down(injection_time)


def test_a_z1_whose_link_is_lost_is_detected_within_250_ms(make_harness):
    harness = make_harness()
    harness.start_runtime()
    harness.start_trotting()
    harness.robot.faults.add("arm_frozen")
    assert harness.wait_for_exit() == 2
    event = read_first_fault(harness)
    assert event["fault"] == "arm_stale"
    assert event["state"] == "sit"
    assert 0 < event["time"] - harness.emulator.arm.arm_state_time <= 0.25
    assert harness.get_log().height[-1] < 0.17


@pytest.mark.extended
def test_nan_from_the_low_level_sits_the_robot_down_without_it(make_harness, exports, tmp_path):
    harness = make_harness()
    harness.edit_deployment_file(export=make_nan_export(exports, tmp_path / "nan_export", "low_level", "target_pos"))
    client = harness.start_runtime()
    with pytest.raises(TaskError, match="NaN"):
        client.walk(-1)
    assert harness.wait_for_exit() == 2
    event = read_first_fault(harness)
    assert event["fault"] == "policy_nan"
    harness.assert_sat_down(event["time"])


@pytest.mark.parametrize(
    ("system", "injected_fault", "expected_fault"),
    [
        ("vbc", "legs_silent", "legs_stale"),
        pytest.param("slim", "legs_frozen", "legs_stale", marks=pytest.mark.extended),
        pytest.param("vbc", "legs_corrupt", "legs_corrupt", marks=pytest.mark.extended),
        pytest.param("vbc", "legs_nan", "legs_corrupt", marks=pytest.mark.extended),
        pytest.param("vbc", "remote_damp", "remote_damp", marks=pytest.mark.extended),
        pytest.param("vbc", "tilt", "tilt", marks=pytest.mark.extended),
    ],
)
def test_the_legs_damp_within_100_ms_and_the_arm_holds_until_ctrl_c(
    make_harness, system, injected_fault, expected_fault
):
    harness = make_harness(system)
    harness.start_runtime()
    harness.start_trotting()
    fault_time = schedule_fault(harness, injected_fault)
    harness.wait_for_output(f"damp, for {expected_fault}")
    harness.wait_simulated_time(4)  # This is longer than the Z1 waits for a packet.

    log = harness.get_log()
    if injected_fault == "tilt":
        fault_time = log.time[(log.tilt > 0.7).argmax()]
    is_before = log.time < fault_time - 0.1
    is_after = log.time > fault_time + 0.1
    assert log.leg_stiffness[is_before][-1] > 0
    assert not log.leg_stiffness[is_after].any()
    assert log.arm_stiffness[is_after].min() > 0
    assert abs(log.arm_joint_pos[-1] - log.arm_joint_pos[is_after][0]).max() < 0.15

    interrupt_time = harness.robot.time
    os.killpg(harness.runtime.process.pid, signal.SIGINT)
    assert harness.wait_for_exit() == 2
    harness.assert_arm_was_never_dropped(interrupt_time)
