"""Every numeric option of every recipe is checked."""

import math
import re

import pytest

from locograsp.errors import InputError
from locograsp.tasks.registry import get_stage_definition
from locograsp.training.config.cli import build_training_cli
from locograsp.training.config.composition import compose_config, list_choices, list_stage_files
from locograsp.training.config.keys import flatten_config
from locograsp.training.config.value_ranges import check_value_ranges


@pytest.fixture(scope="module", params=list_choices("stage"))
def defaults(request):
    return request.param, build_training_cli([f"stage={request.param}"], build=False).values


def get_numeric_keys(values):
    for key, value in values.items():
        number = value[0] if isinstance(value, list) and value else value
        if type(number) in (int, float) and not key.startswith("trainer."):
            yield key


@pytest.mark.parametrize("number", [math.nan, math.inf, -math.inf, 1e12, -1e12])
def test_every_numeric_option_rejects_an_extreme_value_by_name(defaults, number):
    _, values = defaults
    keys = list(get_numeric_keys(values))
    assert len(keys) >= 10
    for key in keys:
        value = [*values[key][:-1], number] if isinstance(values[key], list) else number
        with pytest.raises(InputError, match=re.escape(f"--{key} is")):
            check_value_ranges(values | {key: value})


def test_every_share_rejects_values_outside_the_unit_interval(defaults):
    _, values = defaults
    for key in (key for key in values if key.endswith(("share", "_from", "discount", ".lr"))):
        for number in (-0.1, 7.0):
            with pytest.raises(InputError, match=re.escape(f"--{key} is {number}")):
                check_value_ranges(values | {key: number})


def test_every_shipped_recipe_is_in_range(defaults):
    stage, values = defaults
    for group in ("experiment", "machine"):
        for choice in list_stage_files(group, get_stage_definition(stage)):
            check_value_ranges(values | flatten_config(compose_config({"stage": stage, group: choice})))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"model.network.hidden": [64, 0]}, "each element must be at least 1"),
        ({"model.network.hidden": []}, "at least one layer"),
        ({"model.adaptation.ramp": [0.6, 0.1]}, "lower bound first"),
        ({"model.commander.goal_low": [0.0], "model.commander.goal_high": [1.0] * 6}, "give 6 numbers"),
        ({"model.commander.goal_low": [2.0] * 6, "model.commander.goal_high": [1.0] * 6}, "no element may exceed"),
        ({"data.num_worlds": 60_000, "data.horizon": 8000}, "times --data.horizon"),
        ({"model.commander.base": "wheels"}, "unknown --model.commander.base"),
        ({"seed_everything": True}, "give an integer"),
    ],
)
def test_inconsistent_values_are_rejected(values, message):
    with pytest.raises(InputError, match=message):
        check_value_ranges(values)


def test_the_options_of_an_installed_task_need_only_be_finite():
    check_value_ranges({"data.task.radius": -5000.0, "data.task.start_xy": [0.8, 0.1]}, has_ranges_by_name=False)
    with pytest.raises(InputError, match=r"--data\.task\.radius is nan"):
        check_value_ranges({"data.task.radius": math.nan}, has_ranges_by_name=False)


def test_shared_options_keep_their_ranges_in_an_installed_stage():
    with pytest.raises(InputError, match=r"--model\.lr is 7"):
        check_value_ranges({"model.lr": 7.0}, has_ranges_by_name=False)
