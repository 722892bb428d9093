"""The contract test, with the built-in drivers and with drivers from other packages."""

from contextlib import closing

import pytest
from deployment_files import SYSTEM_PARTS, install_driver_package, write_deployment_file

from locograsp_deploy.contract import check_driver
from locograsp_deploy.setup import load_setup
from locograsp_deploy.transport.rpc import RpcClient

# This uses every name that release 0.1.0's drivers/base.py offered. Its arm reaches each target at once.
RELEASED_INTERFACE_DRIVER = """
import msgspec
import numpy as np

from locograsp_deploy.drivers import Corrupt, Drive, Driver, Reading
from locograsp_deploy.drivers.base import Remote, saturate

POSITION = np.zeros(7)


class IdealArm(Driver):
    class Settings(msgspec.Struct):
        temperature: float

    machine = "z1"
    names = (*(f"arm/joint{number}" for number in range(1, 7)), "arm/jointGripper")
    ranges = ((-3.0, 3.0),) * 7
    rest = (0.0,) * 7
    period = 0.01
    advice = "switch it on"

    def __init__(self, settings, joints):
        super().__init__(settings, joints)
        assert self.address is None
        assert self.top_speed.shape == self.top_torque.shape == (7,)
        for name, joint in zip(self.names, self.joints):
            assert joint.joint == name
            assert joint.range[0] <= joint.default <= joint.range[1]
            assert min(joint.stiffness, joint.damping, joint.speed, joint.torque, joint.per_radian) > 0

    def open(self):
        pass

    def read(self):
        if not np.isfinite(POSITION).all():
            raise Corrupt("NaN")
        remote = Remote(buttons=frozenset(), forward=0.0, left=0.0)
        return Reading(
            POSITION.copy(), np.zeros(7), self.settings.temperature,
            overheated=False, overloaded="", tilt=None, gyro_b=None, battery=None, remote=remote,
        )

    def probe(self):
        pass

    def send(self, drive):
        pos, *_ = Drive(drive.pos, drive.vel, drive.torque, drive.stiffness, drive.damping)
        POSITION[:] = saturate(values=pos, low=self.low, high=self.high)

    def release(self, drive, at_rest):
        return True

    def close(self):
        pass
"""
MIRRORED_DRIVER = """
from locograsp_deploy.drivers.z1 import Z1Driver


class MirroredDriver(Z1Driver):
    def send(self, drive):
        super().send(drive._replace(pos=drive.pos * (-1, 1, 1, 1, 1, 1, 1)))
"""


def check_emulated_driver(harness, part):
    with closing(RpcClient(f"tcp://{harness.emulator.clock_address}", float)) as clock:

        def advance_time(duration_s):
            clock.send_and_receive(harness.robot.time + duration_s, 10)

        check_driver(lambda: load_setup(harness.deployment_file).driver(part), advance_time)


@pytest.mark.parametrize(("system", "part"), SYSTEM_PARTS)
def test_every_built_in_driver_passes(make_harness, system, part):
    harness = make_harness(system)

    def suspend_trunk():
        harness.robot.qpos[2:7] = (1, 1, 0, 0, 0)
        harness.robot.qvel[:6] = 0

    if part == "legs":
        harness.emulator.step_callbacks.append(suspend_trunk)
        harness.advance_time(2)
    check_emulated_driver(harness, part)


def test_a_driver_with_a_wrong_sign_fails(make_harness, tmp_path, monkeypatch):
    (tmp_path / "mirrored_arm.py").write_text(MIRRORED_DRIVER)
    install_driver_package(tmp_path, monkeypatch, "mirrored", "mirrored_arm:MirroredDriver")
    harness = make_harness()
    harness.edit_deployment_file(arm=harness.emulator.arm.settings | {"driver": "mirrored"})
    with pytest.raises(AssertionError, match="arm/joint1 must follow"):
        check_emulated_driver(harness, "arm")


def test_a_driver_written_for_the_released_interface_passes(exports, tmp_path, monkeypatch):
    (tmp_path / "ideal_arm.py").write_text(RELEASED_INTERFACE_DRIVER)
    install_driver_package(tmp_path, monkeypatch, "ideal", "ideal_arm:IdealArm")
    path = write_deployment_file(tmp_path, exports, arm={"driver": "ideal", "temperature": 31})
    check_driver(make=lambda: load_setup(path).driver("arm"), wait=lambda duration_s: None)
    assert load_setup(path).driver("arm").read().temperature == 31
