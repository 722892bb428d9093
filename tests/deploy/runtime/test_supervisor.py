"""Signals, and the death of either of the two processes that can lower the robot."""

import os
import signal
import time

import numpy as np
import pytest
from fault_injection import read_first_fault
from harness import list_child_pids


def get_control_pid(harness):
    return list_child_pids(harness.runtime.process.pid)[-1]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, pytest.param(signal.SIGHUP, marks=pytest.mark.extended)])
def test_ctrl_c_or_a_closed_terminal_sits_the_robot_down(make_harness, signal_number):
    harness = make_harness()
    harness.start_runtime().move_gripper((0.9, 0.2, 0.1), (1.57, 1.0, 0))
    signal_time = harness.robot.time
    for _ in range(3):  # Repeating the signal must change nothing.
        os.killpg(harness.runtime.process.pid, signal_number)
    assert harness.wait_for_exit() == 128 + signal_number
    harness.assert_sat_down(signal_time)


@pytest.mark.parametrize("system", ["vbc", pytest.param("slim", marks=pytest.mark.extended)])
def test_the_supervisor_takes_over_from_a_crashed_control_loop(make_harness, system):
    harness = make_harness(system)
    harness.start_runtime()
    harness.start_trotting()
    arrival_times = []
    apply_packet = harness.emulator.legs.apply_packet

    def record_arrival(packet):
        arrival_times.append(time.monotonic())
        return apply_packet(packet)

    harness.emulator.legs.apply_packet = record_arrival
    crash_time = harness.robot.time
    kill_wall_time = time.monotonic()
    os.kill(get_control_pid(harness), signal.SIGKILL)
    assert harness.wait_for_exit() == 2
    assert read_first_fault(harness)["fault"] == "crash"
    assert np.diff([kill_wall_time, *arrival_times[:10]]).max() < 0.1
    harness.assert_sat_down(crash_time)


@pytest.mark.extended
def test_the_control_loop_sits_down_when_its_supervisor_dies(make_harness):
    harness = make_harness()
    harness.start_runtime()
    harness.start_trotting()
    crash_time = harness.robot.time
    harness.runtime.process.kill()
    harness.wait_for_exit()  # This waits for the output to close, which it does when the last child has exited.
    harness.assert_sat_down(crash_time)


@pytest.mark.extended
def test_in_real_time_a_stalled_control_loop_is_replaced(make_harness):
    harness = make_harness(lockstep=False)
    harness.launch_runtime()
    harness.wait_for_output("ramp")
    harness.wait_simulated_time(1.6)
    os.kill(get_control_pid(harness), signal.SIGSTOP)
    assert harness.wait_for_exit() == 2
    assert any("stalled" in line for line in harness.runtime.lines)
    log = harness.get_log()
    assert log.height.max() > 0.15
    assert log.height[-1] < 0.15
    assert log.leg_stiffness[-1] == 0
