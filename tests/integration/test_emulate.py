"""`locograsp emulate`, with the real runtime."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from locograsp.tasks.registry import get_task_definition
from locograsp_deploy.common.states import ControlState


@pytest.fixture
def reuse_exports(exports, monkeypatch):
    """Link the session's exports, instead of exporting again."""

    def link_export(policy, export_directory):
        export_directory.symlink_to(exports / policy.system)

    monkeypatch.setattr("locograsp.emulator.session.export_policy", link_export)


@pytest.mark.extended
def test_an_instruction_is_followed_from_lying_to_lying(run_cli, reuse_exports):
    exit_status, output, _ = run_cli("emulate", "slim", "--episodes=1", "--lockstep")
    assert exit_status == 0
    assert "Episode 1: success" in output
    expected_states = [ControlState.RAMP, ControlState.RUN, ControlState.SIT, ControlState.OFF]
    assert [line for line in output.splitlines() if line in expected_states] == expected_states


def test_a_failed_episode_is_reported_with_its_scene_and_its_fault(run_cli, reuse_exports, capsys):
    arguments = ("--episodes=1", "--lockstep", "--table=0.3", "--fault=low_battery@0", "--json=score.json")
    with pytest.raises(SystemExit, match="1"):
        run_cli("emulate", "vbc", *arguments)
    output = capsys.readouterr().out
    assert re.search(r"kg\) on a table 0\.30 m high, \d\.\d m ahead", output)
    assert "Episode 1: low battery" in output
    score = json.loads(Path("score.json").read_text())
    assert score["success_rate"] == 0
    assert score["failures"] == {"low_battery": 1}


def test_a_task_without_an_emulated_scene_is_refused(run_cli, monkeypatch):
    monkeypatch.setattr(type(get_task_definition("place")), "emulated_scene_class", None)
    exit_status, _, errors = run_cli("emulate", "slim")
    assert exit_status == 2
    assert "the task 'place' cannot be emulated" in errors
    assert not list(Path().iterdir())


@pytest.mark.extended
def test_the_command_does_not_import_the_training_stack():
    script = "import sys, locograsp.cli.emulate; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "locograsp.emulator.server" in modules
    assert not {"lightning", "hydra", "jsonargparse"}.intersection(modules)
