"""The progress bar's estimates, against hand arithmetic."""

import pytest
import torch

from locograsp.training.callbacks.progress import RemainingTimeEstimator, SuccessEstimator

ALL_END = torch.ones(40, 1, dtype=torch.bool)


def test_compilation_does_not_inflate_the_remaining_time():
    estimator = RemainingTimeEstimator()
    estimates = []
    for duration in (5, 60, 1, 1, 1, 1, 1, 45, 1):
        estimator.add_iteration(duration)
        estimates.append(estimator.estimate_seconds(1500))
    assert estimates == [None] * 6 + [1500] * 3


def test_shortened_first_episodes_do_not_count_as_success():
    estimator = SuccessEstimator()
    first_half = (torch.arange(80) < 40).unsqueeze(-1)
    for episode_ends in (first_half, ~first_half):
        estimator.add_rollout(1.0, episode_ends, expert_share=0)
        assert estimator.estimate_rate() is None
    estimator.add_rollout(0.25, first_half, expert_share=0)
    assert estimator.estimate_rate() == 0.25


def test_episodes_that_an_expert_began_do_not_count_as_success():
    estimator = SuccessEstimator()
    for expert_share in (1, 1, 0.5, 0):
        estimator.add_rollout(1.0, ALL_END, expert_share)
        assert estimator.estimate_rate() is None
    estimator.add_rollout(0.5, ALL_END, expert_share=0)
    assert estimator.estimate_rate() == 0.5


def test_success_is_weighted_by_episode_count_over_a_recent_window():
    estimator = SuccessEstimator()
    estimator.add_samples(1.0, 2)
    assert estimator.estimate_rate() is None
    estimator.add_samples(0.0, 38)
    assert estimator.estimate_rate() == pytest.approx(0.05)
    estimator.add_samples(0.5, 300)
    assert estimator.estimate_rate() == 0.5
