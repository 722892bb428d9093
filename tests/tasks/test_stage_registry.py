"""The lookup of systems and stages."""

import pytest

from locograsp.errors import InputError
from locograsp.tasks.registry import get_task_definition, list_system_stages, list_task_ids


def test_a_systems_stages_follow_the_stages_that_they_take():
    assert list_system_stages("vbc") == ["vbc/low_level", "vbc/shape_encoder", "vbc/teacher", "vbc/student"]
    assert list_system_stages("slim") == ["slim/low_level", "slim/teacher", "slim/student"]


def test_an_unknown_system_lists_the_known_ones():
    with pytest.raises(InputError, match=r"slim.*vbc|vbc.*slim"):
        list_system_stages("other")


@pytest.mark.parametrize("task_id", list_task_ids())
def test_each_stage_names_the_task_that_lists_it(task_id):
    assert {stage.task_id for stage in get_task_definition(task_id).stages} == {task_id}
