"""Confidence intervals of success rates."""

import numpy as np
import pytest

from locograsp.utils.statistics import compute_mean_rate_interval, compute_wilson_interval


def test_the_wilson_interval_matches_its_tabulated_value():
    assert compute_wilson_interval(50, 100) == pytest.approx([0.4038, 0.5962], abs=1e-4)


@pytest.mark.parametrize("true_rates", [(0.5, 0.6, 0.3), (0.999, 0.999, 0.99), (0.002, 0.002, 0.01)])
def test_the_mean_rate_interval_covers_the_true_mean_even_near_0_and_1(true_rates):
    trial_counts = (400, 300, 100)
    samples = np.random.default_rng(0).binomial(trial_counts, true_rates, (200, 3))
    intervals = [compute_mean_rate_interval(list(zip(sample, trial_counts, strict=True)))[1] for sample in samples]
    lower_bounds, upper_bounds = np.array(intervals).T
    true_mean = np.mean(true_rates)
    assert ((lower_bounds <= true_mean) & (true_mean <= upper_bounds)).mean() > 0.88
    assert (upper_bounds - lower_bounds).max() < 0.085
