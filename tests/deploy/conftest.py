"""Fixtures that run the runtime against the emulator."""

from contextlib import ExitStack

import pytest
from harness import EmulatorHarness

from locograsp_deploy.cli.main import main


@pytest.fixture
def make_harness(request, exports, tmp_path):
    """A function that returns an `EmulatorHarness` of either system, which is closed after the test."""
    with ExitStack() as stack:

        def create_harness(system="vbc", **options):
            if system == "vbc":
                policy = request.getfixturevalue("student")
                options.setdefault("objects", request.getfixturevalue("objects")[:1])
            else:
                policy = request.getfixturevalue("slim_student")
            return stack.enter_context(EmulatorHarness(policy, exports / system, tmp_path, **options))

        yield create_harness


@pytest.fixture
def run_deploy_cli(tmp_path, monkeypatch, capfd):
    """A function that runs `locograsp-deploy` in this process, and returns its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run_command(*args):
        exit_status = main([str(arg) for arg in args])
        return exit_status, *capfd.readouterr()

    return run_command
