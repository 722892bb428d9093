"""The limits on drives, measured in the encoded packets."""

import struct

import numpy as np
import pytest
from deployment_files import SYSTEM_PARTS, make_setup

from locograsp_deploy.control.drive_limiter import DriveLimiter
from locograsp_deploy.control.hardware_interface import HardwareInterface
from locograsp_deploy.drivers import Drive, Reading
from locograsp_deploy.drivers.widowx import WidowXDriver, compute_finger_position
from locograsp_deploy.drivers.z1 import Z1Driver

PACKET_PERIOD_S = 0.004


def sample_extreme_floats(generator, shape):
    """Return floats of every magnitude, of which a tenth are not finite."""
    values = generator.normal(size=shape) * 10.0 ** generator.choice([-300, -3, 0, 0, 0, 1, 3, 30, 300], shape)
    return np.where(generator.random(shape) < 0.1, generator.choice([np.nan, np.inf, -np.inf], shape), values)


def encode_and_decode(driver, drive):
    """Return `drive` as the machine would receive it."""
    if isinstance(driver, WidowXDriver):
        ticks, gains = driver.encode_command(drive)
        assert 0 <= ticks.min() <= ticks.max() < 4096
        assert 0 <= gains.min() <= gains.max() <= 800
        pos = (ticks - 2048) * 2 * np.pi / 4096
        pos[-1] = compute_finger_position(pos[-1])
        zeros = np.zeros(7)
        return Drive(pos, zeros, zeros, zeros, zeros)
    packet = driver.encode_command(drive)
    if isinstance(driver, Z1Driver):
        torque, vel, pos, stiffness, damping = np.reshape(struct.unpack_from("<35f", packet, 7), (7, 5)).T
        return Drive(pos, vel, torque, 25.6 * stiffness, 0.0128 * damping)
    assert not any(packet[562:610])  # These bytes can switch the battery off.
    rows = [struct.unpack_from("<ffhHH", packet, 23 + 27 * index) for index in range(12)]
    pos, vel, torque, stiffness, damping = np.array(rows).T
    return Drive(pos, vel, torque / driver.torque_scale, stiffness / 32, damping / 16)


def assert_within_joint_limits(interface, drive):
    driver = interface.driver
    tolerance = 1e-3 * interface.travel_per_radian
    assert (drive.pos > driver.low - tolerance).all()
    assert (drive.pos < driver.high + tolerance).all()
    assert (abs(drive.vel) < driver.top_speed + 1e-5).all()
    assert (abs(drive.torque) <= driver.top_torque).all()
    gains = np.array((drive.stiffness, drive.damping))
    assert np.isfinite(gains).all()
    assert gains.min() >= 0


@pytest.mark.parametrize(("system", "part"), SYSTEM_PARTS)
def test_no_floats_reach_the_wire_outside_the_limits(exports, tmp_path, system, part):
    generator = np.random.default_rng(3)
    driver = make_setup(tmp_path, exports, system).driver(part)
    interface = HardwareInterface(driver)
    limiter = DriveLimiter(driver.joints, interface.make_holding_drive(interface.folded_pos))
    joint_count = len(driver.joints)
    quantization_torque = 3.0 if part == "legs" else 0.0  # The legs' gains are sent as coarse integers.
    last_pos = interface.folded_pos
    for _ in range(1500):
        drive = Drive(*sample_extreme_floats(generator, (5, joint_count)))
        reading = Reading(generator.uniform(driver.low, driver.high), generator.normal(0, 3, joint_count), 30.0)
        limited_drive = limiter.limit_drive(drive, reading, PACKET_PERIOD_S)
        sent_drive = encode_and_decode(driver, limited_drive)
        assert_within_joint_limits(interface, encode_and_decode(driver, drive))
        assert_within_joint_limits(interface, sent_drive)
        spring_torque = sent_drive.stiffness * (sent_drive.pos - reading.pos)
        total_torque = spring_torque + sent_drive.damping * (sent_drive.vel - reading.vel) + sent_drive.torque
        assert (abs(total_torque) < driver.top_torque + quantization_torque + 1e-3).all()
        assert (abs(limited_drive.pos - last_pos) < 0.02 * driver.top_speed + 1e-9).all()
        last_pos = limited_drive.pos


def test_a_target_moves_no_faster_than_its_joint_may(exports, tmp_path):
    arm = HardwareInterface(make_setup(tmp_path, exports).driver("arm"))
    limiter = DriveLimiter(arm.driver.joints, arm.make_holding_drive(arm.folded_pos))
    for _ in range(50):
        drive = limiter.limit_drive(arm.make_holding_drive(arm.default_pos), None, PACKET_PERIOD_S)
    assert drive.pos[1] == pytest.approx(0.2 * np.pi)
