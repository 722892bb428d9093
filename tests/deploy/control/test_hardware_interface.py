"""The validation of readings."""

import struct

import numpy as np
import pytest

from locograsp_deploy.control.hardware_interface import HardwareInterface
from locograsp_deploy.drivers.unitree_protocol import compute_crc
from locograsp_deploy.setup import load_setup


@pytest.mark.parametrize(("system", "part"), [("vbc", "legs"), ("vbc", "arm"), ("slim", "legs")])
def test_no_datagram_crashes_a_parser_or_passes_as_an_impossible_state(make_harness, system, part):
    harness = make_harness(system)
    generator = np.random.default_rng(1)
    driver = load_setup(harness.deployment_file).driver(part)
    interface = HardwareInterface(driver)
    interface.is_open = True
    valid_packet = getattr(harness.emulator, part).serialize_state()
    packet = bytearray()
    driver.read = lambda: driver.parse_state(bytes(packet))
    accepted_count = 0
    for step in range(4000):
        packet[:] = generator.bytes(generator.integers(1000)) if step % 4 == 0 else valid_packet
        for index in generator.integers(len(valid_packet), size=generator.integers(60)):
            packet[index : index + 1] = generator.bytes(1)
        if part == "legs" and step % 2:  # A valid CRC lets the damage reach the later checks.
            prefix_length = driver.state_dtype.itemsize
            struct.pack_into("<I", packet, prefix_length - 4, compute_crc(bytes(packet[:prefix_length])))
        interface.receive_state(step)
        if interface.last_receive_time == step:
            accepted_count += 1
            assert abs(interface.reading.pos).max() < 6
            assert abs(interface.reading.vel).max() < 700
    assert 50 < accepted_count < 3000
