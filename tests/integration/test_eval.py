"""The shipped policies under `locograsp eval`. The results of the full protocols are in docs/results.md."""

import json
from pathlib import Path

import pytest
import trimesh

from locograsp.policies.paths import list_shipped_policies


def run_eval(run_cli, *arguments):
    exit_status, _, errors = run_cli("eval", *arguments, "--json", "out/scores.json")
    assert exit_status == 0, errors
    return json.loads(Path("out/scores.json").read_text())


def test_vbcs_low_level_tracks_its_commands(run_cli):
    metrics = run_eval(run_cli, "vbc/low_level", "--episodes", 64)
    assert metrics["ee_position_error_m"] < 0.04
    assert metrics["ee_floor_error_m"] < 0.05
    assert metrics["ee_orientation_error_deg"] < 10
    assert metrics["fall_rate"] < 0.06
    assert metrics["speed_error_mps"] < 0.1
    assert metrics["yaw_rate_error_radps"] < 0.2


@pytest.mark.parametrize(
    ("policy", "min_success_rate"),
    [pytest.param("vbc/teacher", 0.7, marks=pytest.mark.extended), ("vbc/student", 0.58)],
)
def test_scanned_objects_are_picked_up(run_cli, reference_directory, policy, min_success_rate):
    metrics = run_eval(run_cli, policy, "--objects", reference_directory / "objects/vbc", "--episodes", 66)
    assert metrics["episodes"] == 66
    assert len(metrics["by_object"]) == 33
    assert metrics["success_rate"] >= min_success_rate


@pytest.mark.extended
def test_slims_low_level_tracks_its_commands_and_stands_still(run_cli):
    metrics = run_eval(run_cli, "slim/low_level", "--episodes", 48)
    assert metrics["speed_error_mps"] < 0.1
    assert metrics["standing_drift_mps"] < 0.02
    assert metrics["fall_rate"] < 0.05
    assert "ee_position_error_m" not in metrics


def test_slims_student_drops_cubes_into_baskets(run_cli):
    metrics = run_eval(run_cli, "slim/student", "--episodes", 10)
    assert metrics["success_rate"] >= 0.7
    assert metrics["by_stage"]["drop_into"] == metrics["success_rate"]


def test_few_episodes_try_objects_beyond_the_first_rows(run_cli, empty_cache):
    Path("set").mkdir()
    rows = ["file,category,mass_kg,rest_quat_wxyz"]
    for index in range(6):
        trimesh.creation.box((0.05, 0.05, 0.08)).export(f"set/{index}.obj")
        category = "square_box" if index < 2 else "bottle"
        rows.append(f"{index}.obj,{category},0.1,1 0 0 0")
    Path("set/objects.csv").write_text("\n".join(rows))
    exit_status, output, _ = run_cli("eval", "vbc/teacher", "--objects=set", "--episodes=2")
    assert exit_status == 0
    assert "bottle" in output
    assert "Objects tried: 2 of 6" in output


@pytest.mark.parametrize(
    ("policy", "flag"),
    [("vbc/teacher", "--report=out"), ("vbc/teacher", "--simplified"), ("slim/teacher", "--scenario=chain")],
)
def test_stress_refuses_options_that_it_would_ignore(run_cli, policy, flag):
    exit_status, _, errors = run_cli("eval", policy, flag, "--stress")
    assert exit_status == 2
    assert f"leave out {flag.partition('=')[0]}" in errors


@pytest.mark.parametrize("name", list_shipped_policies())
def test_a_shipped_file_is_small_and_names_no_local_path(name):
    content = list_shipped_policies()[name].read_bytes()
    assert len(content) < 5e6
    assert b'\\"/' not in content[:100_000]
