"""The options and the configuration checks of the place task."""

import pytest

from locograsp import make_task
from locograsp.errors import InputError
from locograsp.tasks.place.definition import DEFINITION


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "circle"}, "unknown layout 'circle'"),
        ({"renderer": "vulkan"}, "unknown renderer 'vulkan'"),
        ({"scenario": "stairs"}, "unknown scenario 'stairs'"),
        ({"instruction": "Drop the purple cube into the blue basket"}, "'purple'"),
        ({"objects": "scans"}, "takes no --objects"),
    ],
)
def test_an_invalid_option_is_refused(slim_student, options, message):
    with pytest.raises(InputError, match=message):
        DEFINITION.check_options(slim_student, options)


def test_a_teacher_takes_no_renderer(slim_teacher):
    with pytest.raises(InputError, match="leave out --renderer"):
        DEFINITION.check_options(slim_teacher, {"renderer": "raster"})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"tasks": 0}, "tasks must be >= 1, got 0"),
        ({"time_limit": 0.001}, "time_limit must be .* got 0.001"),
        ({"target_noise": -1.0}, "target_noise must be >= 0, got -1.0"),
        ({"looks": {"floors": 0}}, "looks.floors must be >= 1, got 0"),
        ({"looks": {"colours": {"red": [[]]}}}, "looks.colours.red must be a list of RGB triples"),
    ],
)
def test_an_invalid_setting_is_refused_with_its_name_and_value(slim_teacher, overrides, message):
    with pytest.raises(InputError, match=message):
        make_task(slim_teacher, **overrides)


@pytest.mark.parametrize("name", DEFINITION.robustness_conditions)
def test_each_robustness_condition_gives_a_valid_config(slim_teacher, name):
    config = DEFINITION.make_protocol_config(slim_teacher.robot, DEFINITION.robustness_conditions[name].overrides)
    config.check_values()
    assert (config == DEFINITION.config_class()) == (name == "protocol")
