"""The 95% confidence intervals that evaluations report."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest
from torch import Tensor

NORMAL_QUANTILE_95 = 1.96
Interval = list[float]  # the lower and the upper end


def compute_wilson_interval(success_count: int, trial_count: int) -> Interval:
    """Return Wilson's 95% interval of a success rate."""
    return [float(end) for end in binomtest(success_count, trial_count).proportion_ci(method="wilson")]


def compute_mean_rate_interval(counts: Sequence[tuple[int, int]]) -> tuple[float, Interval]:
    """Return the unweighted mean of several success rates, and its 95% interval.

    Each end adds Wilson's margins in quadrature. A normal approximation would take a rate of 0 or 1 for exact.

    Args:
        counts: The successes and the trials of each rate.
    """
    rates = np.array([success_count / trial_count for success_count, trial_count in counts])
    margins = np.array([compute_wilson_interval(*pair) for pair in counts]) - rates[:, None]
    lower_margin, upper_margin = np.linalg.norm(margins, axis=0) / len(rates)
    mean = rates.mean()
    return float(mean), [float(mean - lower_margin), float(mean + upper_margin)]


def compute_mean_interval(totals: Tensor, counts: Tensor) -> tuple[float | None, Interval | None]:
    """Return the mean over all counted steps, and its 95% interval with whole episodes as the independent samples.

    Args:
        totals: The sum of the counted values of each episode, `(episodes,)`.
        counts: The number of counted values of each episode, `(episodes,)`. If all are 0, both results are None.
    """
    if not counts.any():
        return None, None
    mean = float(totals.sum() / counts.sum())
    margin = NORMAL_QUANTILE_95 * float((totals - mean * counts).norm() / counts.sum())
    return mean, [mean - margin, mean + margin]
