"""The `eval --stress` command."""

import json
from pathlib import Path


def test_each_named_condition_gets_a_row(run_cli):
    status, output, _ = run_cli("eval", "vbc/teacher", "--stress", "mass", "legs", "--episodes=2", "--json=stress.json")
    assert status == 0
    assert "0.2-1 kg" in output
    assert list(json.loads(Path("stress.json").read_text())["stress"]) == ["mass", "legs"]


def test_an_unknown_condition_lists_the_known_ones(run_cli):
    assert "neighbours" in run_cli("eval", "vbc/teacher", "--stress", "neighbors")[2]


def test_a_low_level_has_no_conditions(run_cli):
    assert "has no conditions for --stress" in run_cli("eval", "vbc/low_level", "--stress")[2]
