"""A finished episode of a high-level task, and the statistics that all tasks report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch

from locograsp.tasks.motion_metrics import MOTION_METRIC_NAMES
from locograsp.tasks.terminations import SUCCESS, TerminationReason
from locograsp.utils.statistics import compute_mean_interval, compute_wilson_interval

Metrics = dict[str, Any]  # as JSON
MAX_REPORTED_ATTEMPTS = 5


@dataclass(frozen=True)
class Episode:
    """The results of one episode.

    Attributes:
        index: The episode's number within its evaluation.
        reason: Why it ended.
        failure_cause: The key under which `failures` counts it, or an empty string for a success.
        seconds: Its simulated duration, in s.
        grasp_attempts: How often the gripper closed.
        details: The task's own results, and the motion metrics if they were measured.
    """

    index: int
    reason: TerminationReason
    failure_cause: str
    seconds: float
    grasp_attempts: int
    details: dict[str, float]

    @property
    def is_success(self) -> bool:
        """Whether the episode met the task's success condition."""
        return self.reason == SUCCESS


def count_successes(episodes: Sequence[Episode]) -> int:
    """Return the number of successful episodes."""
    return sum(episode.is_success for episode in episodes)


def summarize_episodes(episodes: Sequence[Episode]) -> Metrics:
    """Return the success rate with its 95% interval, the mean duration, and the failures by cause.

    `by_attempts` is the fraction of episodes that succeeded within each number of gripper closings. `motion` is present
    if the task measured it.
    """
    success_count = count_successes(episodes)
    attempts = [episode.grasp_attempts for episode in episodes if episode.is_success]
    metrics = {
        "episodes": len(episodes),
        "success_rate": success_count / len(episodes),
        "interval95": compute_wilson_interval(success_count, len(episodes)),
        "by_attempts": {
            str(limit): sum(count <= limit for count in attempts) / len(episodes)
            for limit in range(1, MAX_REPORTED_ATTEMPTS + 1)
        },
        "mean_episode_s": fmean(episode.seconds for episode in episodes),
        "failures": dict(Counter(episode.failure_cause for episode in episodes if not episode.is_success)),
    }
    if set(MOTION_METRIC_NAMES) <= episodes[0].details.keys():
        metrics["motion"] = {name: _summarize_detail(episodes, name) for name in MOTION_METRIC_NAMES}
    return metrics


def _summarize_detail(episodes: Sequence[Episode], name: str) -> Metrics:
    values = torch.tensor([episode.details[name] for episode in episodes])
    mean, interval = compute_mean_interval(values, torch.ones_like(values))
    return {"mean": mean, "interval95": interval}
