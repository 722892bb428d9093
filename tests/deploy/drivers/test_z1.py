"""The Z1's wire format and modes, against behavior recorded from the vendor's binaries."""

import struct
from contextlib import closing

import numpy as np
from deployment_files import make_setup

from locograsp_deploy.control.hardware_interface import HardwareInterface
from locograsp_deploy.drivers import Drive
from locograsp_deploy.drivers.z1 import BACK_TO_START_MODE, LOW_COMMAND_MODE
from locograsp_deploy.setup import load_setup


def test_the_command_fields_are_at_the_published_offsets(exports, tmp_path):
    driver = make_setup(tmp_path, exports).driver("arm")
    ones = np.ones(7)
    drive = Drive(pos=0.5 * ones, vel=ones, torque=2 * ones, stiffness=512 * ones, damping=25.6 * ones)
    packet = driver.encode_command(drive, LOW_COMMAND_MODE)
    assert len(packet) == 147
    assert struct.unpack_from("<2siB5f", packet) == (b"\xfe\xff", 16, 0, 2, 1, 0.5, 20, 2000)


def test_the_state_fields_are_at_the_published_offsets(exports, tmp_path):
    packet = b"\xfe\xff" + struct.pack("<i", 1)
    for index in range(7):
        error_bits = 0x41 if index == 3 else 0x40
        packet += struct.pack("<4f6B", 0, -index, 0, index / 10, 40 + index, error_bits, 0, 0, 0, 0)
    reading = make_setup(tmp_path, exports).driver("arm").parse_state(packet + bytes(48))
    assert reading.pos[5] == 0.5
    assert reading.vel[5] == -5
    assert reading.temperature == 46
    assert reading.overloaded == "arm/joint4"


def test_the_first_probe_damps_every_joint_and_has_no_stiffness(exports, tmp_path):
    driver = make_setup(tmp_path, exports).driver("arm")
    packets = []
    driver.send_packet = packets.append
    driver.probe()
    torque, target_vel, _, stiffness, damping = np.reshape(struct.unpack_from("<35f", packets[0], 7), (7, 5)).T
    assert damping.min() > 0
    assert not np.any((target_vel, torque, stiffness))


def test_the_emulated_z1_clamps_its_gripper_in_back_to_start_mode(make_harness):
    harness = make_harness()
    robot = harness.robot
    robot.joint_pos[-1] = -1.5
    with closing(HardwareInterface(load_setup(harness.deployment_file).driver("arm"))) as arm:
        arm.receive_state(0)
        for mode in (LOW_COMMAND_MODE, BACK_TO_START_MODE):
            drive = arm.make_holding_drive(robot.joint_pos[12:].copy())
            arm.driver.send_packet(arm.driver.encode_command(drive, mode))
            harness.advance_time(0.2)
    assert robot.drive.torque[-1] == 10
    assert robot.joint_pos[-1] > -0.1
