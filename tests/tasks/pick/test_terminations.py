"""The pick protocol's conditions of success and failure."""

import pytest
import torch

from locograsp.tasks.pick.terminations import OFF_TABLE, PickTerminationTracker
from locograsp.tasks.terminations import RUNNING, SUCCESS, TIME_OUT


def run_termination_phases(phases, is_beside_table):
    """Each phase is a number of control steps, the object's rise, and the number of jaws that touch it."""
    tracker = PickTerminationTracker(1, torch.device("cpu"))
    x_w = 0.4 if is_beside_table else 0.0
    for step_count, rise, jaw_count in phases:
        for _ in range(step_count):
            tracker.update_conditions(
                object_pos_w=torch.tensor([[x_w, 0, 0.25 + rise]]),
                rise=torch.tensor([rise]),
                table_height=torch.tensor([0.2]),
                touching_jaw_count=torch.tensor([jaw_count]),
                has_fallen=torch.tensor([False]),
            )
    return tracker.get_reason(int(tracker.reason_code))


@pytest.mark.parametrize(
    ("phases", "is_beside_table", "expected_reason"),
    [
        ([(1, 0.35, 2), (50, 0.31, 2)], False, SUCCESS),
        ([(1, 0.35, 2), (49, 0.31, 2)], False, RUNNING),
        ([(900, 0.34, 2)], False, TIME_OUT),
        ([(30, 0.36, 2), (1, 0.29, 2), (60, 0.31, 2)], False, RUNNING),
        ([(41, 0.36, 2), (10, 0.36, 1)], False, SUCCESS),
        ([(40, 0.36, 2), (11, 0.36, 1)], False, RUNNING),
        ([(899, 0, 0), (51, 0.36, 2)], False, SUCCESS),
        ([(900, 0, 0), (60, 0.36, 2)], False, TIME_OUT),
        ([(51, 0.36, 2)], True, SUCCESS),
        ([(1, -0.1, 0), (60, 0.36, 2)], True, OFF_TABLE),
    ],
)
def test_the_termination_reason_follows_the_protocol(phases, is_beside_table, expected_reason):
    assert run_termination_phases(phases, is_beside_table) == expected_reason
