"""The WidowX's driver, through the real dynamixel-sdk, against emulated servos on a pseudo-terminal."""

import os
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from dynamixel_sdk import GroupSyncRead, PacketHandler, PortHandler
from harness import wait_until

from locograsp.emulator.dynamixel import compute_crc
from locograsp_deploy.control.hardware_interface import DriverPhase, HardwareInterface
from locograsp_deploy.drivers import dynamixel, widowx
from locograsp_deploy.setup import load_setup

GRIPPER_ID = 9


def make_arm(harness):
    return HardwareInterface(load_setup(harness.deployment_file).driver("arm"))


def engage_arm(harness):
    arm = make_arm(harness)
    arm.engage(arm.make_holding_drive(arm.folded_pos), 0)

    def step_and_check_phase():
        arm.step(0)
        return arm.phase == DriverPhase.DRIVING

    wait_until(step_and_check_phase)
    return arm


def make_random_packet(generator):
    """Return a status packet with random contents, which is either complete or damaged after its header."""
    body = b"\x55" + generator.bytes(generator.integers(30))
    servo_id = generator.integers(1, 10)
    packet = b"\xff\xff\xfd\x00" + bytes([servo_id, len(body) + 2, 0]) + body
    if generator.random() < 0.5:
        return packet + compute_crc(packet)
    return packet[:8] + generator.bytes(generator.integers(40))


@pytest.mark.parametrize(("crank_angle", "finger_distance"), [(-0.378, 0.03), (1.268, 0.074)])
def test_the_gripper_opens_as_published(crank_angle, finger_distance):
    assert 2 * widowx.compute_finger_position(crank_angle) == pytest.approx(finger_distance, abs=1e-4)


def test_the_crank_angle_inverts_the_finger_position():
    assert widowx.compute_crank_angle(widowx.compute_finger_position(0.4)) == pytest.approx(0.4)


def test_the_finger_jacobian_matches_a_finite_difference():
    slope = (widowx.compute_finger_position(0.4001) - widowx.compute_finger_position(0.4)) / 1e-4
    assert widowx.compute_finger_jacobian(0.4) == pytest.approx(slope, rel=1e-3)


def test_the_sdk_has_the_undocumented_attributes_that_the_bus_uses():
    port = PortHandler("unopened")
    assert port.ser is None
    assert port.is_using is False
    assert GroupSyncRead(port, PacketHandler(2.0), 0, 1).data_dict == {}


def test_a_port_that_accepts_no_more_data_times_out():
    with ExitStack() as stack:
        unread_descriptor, port_descriptor = os.openpty()
        stack.callback(os.close, unread_descriptor)
        stack.callback(os.close, port_descriptor)
        bus = stack.enter_context(closing(dynamixel.DynamixelBus(Path(os.ttyname(port_descriptor)), [1])))
        bus.open()
        with pytest.raises(TimeoutError, match="accepted no data"):
            for _ in range(100_000):
                bus.write_register(dynamixel.GOAL_POSITION, {1: 2048})


def test_an_arm_that_the_vendors_driver_left_powered_has_its_gripper_taken_out_of_pwm_mode(make_harness):
    harness = make_harness("slim")
    servos = harness.emulator.arm.servos
    for servo in servos.values():
        servo[dynamixel.TORQUE_ENABLE] = 1
        servo[dynamixel.RETURN_DELAY] = 0
        servo[dynamixel.GOAL_POSITION] = 2048
    engage_arm(harness).close()
    assert servos[GRIPPER_ID][dynamixel.OPERATING_MODE] == 3
    assert servos[GRIPPER_ID][dynamixel.TORQUE_ENABLE] == 1
    assert servos[GRIPPER_ID][dynamixel.GOAL_PWM] == 250


def test_engaging_never_cuts_the_torque_of_an_arm_that_is_holding_itself_up(make_harness):
    harness = make_harness("slim")
    servos = harness.emulator.arm.servos
    for servo in servos.values():
        servo[dynamixel.TORQUE_ENABLE] = 1
    engage_arm(harness).close()
    return_delays = [servos[servo_id][dynamixel.RETURN_DELAY] for servo_id in range(1, GRIPPER_ID)]
    assert return_delays == [250] * 8  # This register is writable only without torque.


@pytest.mark.parametrize(("limit", "expected"), [("low", [819, 649, 649, 910]), ("high", [3345, 3094, 3094, 3447])])
def test_goals_at_the_joint_limits_are_ones_that_the_servos_accept(make_harness, limit, expected):
    harness = make_harness("slim")
    servos = harness.emulator.arm.servos
    with closing(engage_arm(harness)) as arm:
        arm.driver.send(arm.make_holding_drive(getattr(arm.driver, limit)))
        arm.driver.read()  # Its reply shows that the write has been handled.
    assert [servos[servo_id][dynamixel.GOAL_POSITION] for servo_id in (2, 4, 5, 7)] == expected


@pytest.mark.parametrize(("pwm", "expected"), [(widowx.GRIP_PWM, ""), (350, "arm/left_finger")])
def test_a_stalled_gripper_overloads_only_above_the_drivers_pwm(make_harness, monkeypatch, pwm, expected):
    monkeypatch.setattr(widowx, "GRIP_PWM", pwm)
    harness = make_harness("slim")

    def block_fingers():
        harness.robot.joint_pos[-1] = 0.025

    harness.emulator.step_callbacks.append(block_fingers)
    with closing(engage_arm(harness)) as arm:
        for _ in range(60):
            arm.step(harness.robot.time)
            harness.advance_time(0.1)
    assert arm.reading.overloaded == expected


def test_the_driver_recovers_from_arbitrary_bytes_on_the_bus(make_harness, monkeypatch):
    harness = make_harness("slim")
    generator = np.random.default_rng(2)
    process_bytes = harness.emulator.arm.process_bytes

    def insert_random_packet(data):
        replies = process_bytes(data)
        index = generator.integers(len(replies) + 1)
        return replies[:index] + make_random_packet(generator) + replies[index:]

    with closing(make_arm(harness)) as arm:
        arm.receive_state(0)
        with monkeypatch.context() as patch:
            patch.setattr(harness.emulator.arm, "process_bytes", insert_random_packet)
            for now in range(1, 120):
                arm.receive_state(now)

        def receive_valid_state():
            arm.receive_state(200)
            return arm.last_receive_time == 200

        assert wait_until(receive_valid_state)


def test_arbitrary_instructions_do_not_crash_the_emulated_servos(make_harness):
    device = make_harness("slim").emulator.arm
    generator = np.random.default_rng(2)
    for _ in range(3000):
        packet = bytearray(make_random_packet(generator))
        packet[7] = generator.choice([1, 2, 3, 0x82, 0x83])
        contents = bytes(packet[:-2])
        device.process_bytes(contents + compute_crc(contents))
    assert device.packet_count > 1000
