"""A second runtime beside a live one."""

import pytest

from locograsp_deploy.errors import InputError
from locograsp_deploy.runtime.robot_lock import RobotLock
from locograsp_deploy.setup import load_setup


def test_the_robot_stays_locked_until_the_last_process_of_its_runtime_exits(make_harness, run_deploy_cli):
    harness = make_harness("slim")
    client = harness.start_runtime()
    first_client_address = harness.emulator.legs.client_address
    expected = f"another locograsp-deploy (process {harness.runtime.process.pid}) is using the go1 at 127.0.0.1:"
    for subcommand in ("check", "run", "sit"):
        exit_status, _, errors = run_deploy_cli(subcommand, harness.deployment_file, "--yes")
        assert exit_status == 2
        assert expected in errors
    assert harness.emulator.legs.client_address == first_client_address
    assert client.status()["state"] == "stand"

    harness.runtime.process.kill()  # This kills only the supervisor. The control loop now sits the robot down.
    harness.runtime.process.wait()
    with pytest.raises(InputError, match="another locograsp-deploy"):
        RobotLock(load_setup(harness.deployment_file))
    harness.wait_for_exit()
    RobotLock(load_setup(harness.deployment_file)).close()
