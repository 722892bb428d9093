"""The pick task's default episode counts, and its simplified protocol."""

from dataclasses import replace

import pytest

from locograsp.sim.engines import SimConfig
from locograsp.tasks.definition import EvaluationRequest
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.definition import DEFINITION


@pytest.mark.parametrize(
    ("episode_count", "is_robustness_test", "expected_count"),
    [(None, False, 1600), (None, True, 304), (7, False, 7), (7, True, 7)],
)
def test_the_default_episode_count_is_a_multiple_of_the_object_count(
    teacher, objects, episode_count, is_robustness_test, expected_count
):
    request = EvaluationRequest(teacher, SimConfig(), 0, episode_count, run_episodes=None, options={"objects": objects})
    assert DEFINITION.prepare_evaluation(request, is_robustness_test).episode_count == expected_count


def test_the_simplified_protocol_changes_only_the_frictions():
    protocol = PickConfig()
    expected = replace(
        protocol,
        randomisation=replace(protocol.randomisation, friction=(0.95, 0.95)),
        grip_friction=(1.25, 1.25),
        table_friction=pytest.approx((0.6, 0.6)),
    )
    assert protocol.simplify_physics() == expected
