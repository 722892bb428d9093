"""The legs' wire format, against published vectors, captures from real robots and the vendor's SDK."""

import json
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from deployment_files import make_setup

from locograsp_deploy.drivers import Corrupt, Drive
from locograsp_deploy.drivers.unitree import B1Driver, Go1Driver
from locograsp_deploy.drivers.unitree_protocol import SERVO_MODE, compute_crc, make_idle_command, serialize_with_crc
from locograsp_deploy.setup import load_setup

SDK_ENVIRONMENT = Path(sys.prefix, "go1")
STATE_PREFIX_LENGTHS = [("slim", 807), ("vbc", 839)]


def compute_reference_crc(data):
    """Compute Unitree's CRC bit by bit, without the driver's use of zlib."""
    crc = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", data):
        crc ^= word
        for _ in range(32):
            polynomial = 0x04C11DB7 if crc >> 31 else 0
            crc = ((crc << 1) ^ polynomial) & 0xFFFFFFFF
    return crc


def build_state_prefix(length, tick):
    prefix = bytearray(length)
    prefix[:3] = b"\xfe\xef\xff"
    struct.pack_into("<f", prefix, 22, 1.0)
    struct.pack_into("<Bf", prefix, 75 + 32 * 2, 0x0A, -2.79)
    struct.pack_into("<I2s", prefix, length - 52, tick, b"\x55\x51")
    struct.pack_into("<I", prefix, length - 4, compute_reference_crc(prefix[: length - 7]))
    return bytes(prefix)


def exchange_with_sdk(drive, state_packet, output_path):
    """Let the vendor's SDK send `drive` and parse `state_packet`. Return its packet and its parsed state."""
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        peer.settimeout(5)
        with socket.socket(type=socket.SOCK_DGRAM) as port_finder:
            port_finder.bind(("127.0.0.1", 0))
            sdk_port = port_finder.getsockname()[1]
        request = json.dumps((sdk_port, peer.getsockname()[1], np.array(drive).tolist()))
        script = Path(__file__).with_name("go1_sdk.py")
        with subprocess.Popen([SDK_ENVIRONMENT / "bin/python", script, request, output_path]):
            command_packet, sender = peer.recvfrom(2048)
            peer.sendto(state_packet, sender)
    return command_packet, json.loads(output_path.read_text())


@pytest.mark.parametrize(("driver_class", "expected"), [(Go1Driver, 0x0B2F8145), (B1Driver, 0x9B70C720)])
def test_the_crc_matches_the_vendors_for_a_known_command(driver_class, expected):
    command = make_idle_command()
    command["motors"][0] = (SERVO_MODE, 0.5, 0, 1.5 * driver_class.torque_scale, 80 * 32, 2 * 16, b"")
    packet = serialize_with_crc(command)
    assert len(packet) == 614
    assert struct.unpack("<I", packet[610:]) == (expected,)


def test_the_go1_sdk_sends_our_bytes_and_reads_our_state(make_harness, tmp_path):
    if not any(SDK_ENVIRONMENT.glob("lib/*/site-packages/unitree_legged_sdk")):
        pytest.skip("`make test` installs the Go1 SDK, where the system's Python is 3.12 or older")
    harness = make_harness("slim")
    driver = load_setup(harness.deployment_file).driver("legs")
    generator = np.random.default_rng(0)
    pos = generator.uniform(driver.low, driver.high)
    vel, torque = generator.uniform(-9, 9, (2, 12))
    stiffness, damping = generator.uniform(0, 9, (2, 12))
    drive = Drive(*np.array((pos, vel, torque, stiffness, damping), np.float32).astype(float))
    harness.robot.faults |= {"overheating", "remote_damp"}
    state_packet = harness.emulator.legs.serialize_state()

    command_packet, sdk_state = exchange_with_sdk(drive, state_packet, tmp_path / "state.json")

    assert command_packet == driver.encode_command(drive)
    assert len(state_packet) == 820
    reading = driver.parse_state(state_packet)
    assert sdk_state["q"] == reading.pos.tolist()
    assert sdk_state["dq"] == reading.vel.tolist()
    assert sdk_state["gyro"] == reading.gyro_b.tolist()
    assert sdk_state["temperature"][2] == reading.temperature == 85
    assert sdk_state["battery"] == reading.battery == 90
    assert sdk_state["quaternion"] == pytest.approx(harness.robot.qpos[3:7], abs=0.03)
    assert sdk_state["remote"][:4] == [0x55, 0x51, 1 << 5, 1 << 1]
    assert reading.remote.buttons == {"L2", "B"}


def test_the_b1s_state_fields_are_at_the_published_offsets(exports, tmp_path):
    state = bytearray(839)
    state[:3] = b"\xfe\xef\xff"
    struct.pack_into("<7f", state, 22, np.cos(0.1), np.sin(0.1), 0, 0, 1, 2, 3)
    struct.pack_into("<Bff", state, 75 + 32 * 11, 0x08, -1.5, 4)
    state[75 + 32 * 3 + 23] = 61
    state[718] = 57
    struct.pack_into("<IHH5f", state, 839 - 52, 7, 0x5155, 0x0001, 0, 0.5, 0, 0, 0.25)
    struct.pack_into("<I", state, 835, compute_crc(bytes(state)))

    reading = make_setup(tmp_path, exports).driver("legs").parse_state(bytes(state))

    assert reading.pos[11] == -1.5
    assert reading.vel[11] == 4
    assert reading.temperature == 61
    assert reading.overheated
    assert reading.battery == 57
    assert reading.tilt == pytest.approx((0.2, 0))
    assert reading.gyro_b == pytest.approx((1, 2, 3))
    assert reading.remote.buttons == {"R1"}
    assert reading.remote.forward == 0.25
    assert reading.remote.left == -0.5


@pytest.mark.parametrize(("system", "prefix_length"), STATE_PREFIX_LENGTHS)
def test_a_state_may_be_longer_than_its_documented_prefix(exports, tmp_path, system, prefix_length):
    driver = make_setup(tmp_path, exports, system).driver("legs")
    generator = np.random.default_rng(0)
    for tick, trailer_length in enumerate((0, 13, 200)):
        reading = driver.parse_state(build_state_prefix(prefix_length, tick) + generator.bytes(trailer_length))
        assert reading.pos[2] == pytest.approx(-2.79)
        assert not reading.remote.disconnected


@pytest.mark.parametrize(("system", "prefix_length"), STATE_PREFIX_LENGTHS)
def test_a_state_shorter_than_its_documented_prefix_is_corrupt(exports, tmp_path, system, prefix_length):
    driver = make_setup(tmp_path, exports, system).driver("legs")
    with pytest.raises(Corrupt, match=f"at least {prefix_length}"):
        driver.parse_state(build_state_prefix(prefix_length, tick=9)[:-1])


@pytest.mark.parametrize("system", ["vbc", "slim"])
def test_the_probe_damps_every_joint_and_has_no_stiffness(exports, tmp_path, system):
    driver = make_setup(tmp_path, exports, system).driver("legs")
    packets = []
    driver.send_packet = packets.append
    driver.probe()
    rows = [struct.unpack_from("<ffhHH", packets[0], 23 + 27 * joint_index) for joint_index in range(12)]
    _, target_vel, torque, stiffness, damping = np.array(rows).T
    assert damping.min() > 0
    assert not np.any((target_vel, torque, stiffness))


def test_the_emulated_go1_streams_820_bytes_at_1_khz_from_its_captured_unpowered_pose(make_harness):
    harness = make_harness("slim")
    datagrams = []
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.sendto(b"hello", harness.emulator.legs.socket.getsockname())
        harness.advance_time(0.06)
        with suppress(BlockingIOError):
            while True:
                datagrams.append(client.recv(2048, socket.MSG_DONTWAIT))
    assert {len(datagram) for datagram in datagrams} == {820}
    assert [struct.unpack_from("<I", datagram, 755)[0] for datagram in datagrams] == list(range(1, 61))
    last_datagram = datagrams[-1]
    assert struct.unpack_from("<I", last_datagram, 803) == (compute_reference_crc(last_datagram[:800]),)
    assert last_datagram[759:761] == b"\x55\x51"
    calf_pos = [struct.unpack_from("<f", last_datagram, 76 + 32 * index)[0] for index in (2, 5, 8, 11)]
    assert calf_pos == pytest.approx([-2.79] * 4, abs=0.04)
