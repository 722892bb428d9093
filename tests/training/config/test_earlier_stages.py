"""The choice of an earlier stage's run."""

import json
import os

import pytest
import yaml

from locograsp.policies.paths import get_shipped_policy_path
from locograsp.tasks.registry import get_stage_definition
from locograsp.training.config.composition import compose_config
from locograsp.training.config.earlier_stages import find_default_policy


def add_finished_run(runs_directory, modification_time, experiment, records_choices):
    directory = runs_directory / "vbc/teacher" / str(modification_time)
    directory.mkdir(parents=True)
    choices = {"stage": "vbc/teacher", "experiment": experiment}
    if records_choices:
        (directory / "choices.json").write_text(json.dumps(choices))
    else:
        (directory / "config.yaml").write_text(yaml.safe_dump(compose_config(choices)))
    policy_path = directory / "policy.safetensors"
    policy_path.touch()
    os.utime(policy_path, (modification_time, modification_time))
    return policy_path


@pytest.mark.parametrize("records_choices", [True, False])
@pytest.mark.parametrize("experiment", ["smoke", "no_shape", "floating_base"])
def test_a_smoke_run_or_an_ablation_serves_only_its_own_experiment(tmp_path, experiment, records_choices):
    stage = get_stage_definition("vbc/teacher")
    restricted_path = add_finished_run(tmp_path, 2, experiment, records_choices)
    path, origin = find_default_policy(stage, tmp_path, None)
    assert path == get_shipped_policy_path("vbc/teacher")
    assert f"skipped your runs of experiment={experiment}" in origin
    older_path = add_finished_run(tmp_path, 1, "quick", records_choices)
    assert find_default_policy(stage, tmp_path, None)[0] == older_path
    add_finished_run(tmp_path, 3, "paper", records_choices)
    assert find_default_policy(stage, tmp_path, experiment)[0] == restricted_path
