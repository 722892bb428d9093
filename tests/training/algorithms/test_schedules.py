"""The schedules, against hand arithmetic."""

import pytest
import torch

from locograsp.training.algorithms.schedules import (
    compute_expert_share,
    compute_linear_ramp,
    compute_lr_decay,
    mix_expert_actions,
)


@pytest.mark.parametrize(("progress", "learner_count"), [(0.1, 0), (0.3, 2), (0.9, 4)])
def test_control_passes_from_the_expert_to_the_learner(progress, learner_count):
    expert_share = compute_expert_share(progress, (0.2, 0.4))
    assert mix_expert_actions(torch.ones(4, 1), torch.zeros(4, 1), expert_share).sum() == learner_count


def test_the_expert_keeps_its_final_share():
    assert compute_expert_share(0.9, (0.2, 0.4), final_share=0.15) == pytest.approx(0.15)


def test_a_ramp_of_zero_length_is_a_step():
    assert [compute_linear_ramp(progress, 0.5, 0.5) for progress in (0.4, 0.5)] == [0, 1]


def test_the_learning_rate_is_constant_and_then_falls_linearly():
    factors = [compute_lr_decay(progress, 0.6, 0.1) for progress in (0.0, 0.6, 0.8, 1.0)]
    assert factors == pytest.approx([1, 1, 0.55, 0.1])
