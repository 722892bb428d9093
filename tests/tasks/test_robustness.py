"""The tasks' conditions of `eval --stress`."""

import pytest

from locograsp.tasks.registry import get_task_definition
from locograsp.utils.config import apply_overrides


@pytest.mark.parametrize("task_id", ["pick", "place"])
def test_each_condition_changes_the_protocol_in_its_own_way(task_id):
    definition = get_task_definition(task_id)
    conditions = definition.robustness_conditions
    configs = [apply_overrides(definition.config_class(), condition.overrides) for condition in conditions.values()]
    assert len({repr(config) for config in configs}) == len(conditions)
    assert conditions["protocol"].overrides == {}
