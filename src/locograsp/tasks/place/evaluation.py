"""The scenarios and the statistics of the place task's evaluation protocol."""

from collections.abc import Sequence

import torch

from locograsp.tasks.definition import Overrides
from locograsp.tasks.episodes import Episode, Metrics, count_successes, summarize_episodes
from locograsp.tasks.place.subtasks import Subtask
from locograsp.utils.statistics import compute_mean_interval, compute_wilson_interval

DEFAULT_SCENARIO = "plain"
# Each scenario's changes to the protocol. If it has several sets of them, the episodes are divided evenly among those.
SCENARIOS: dict[str, list[Overrides]] = {
    DEFAULT_SCENARIO: [{}],
    "regrasp": [{"knock_share": 1.0}],
    "chain": [{"tasks": 3}],
    "shapes": [{"shape": "cylinder"}, {"shape": "bar"}],
}
# The columns of SLIM's Table I before the last, each with the subtask whose start completes it.
MILESTONES = {
    "search_move_to": Subtask.GRASP,
    "grasp": Subtask.SEARCH_WITH_OBJECT,
    "search_move_to_with_object": Subtask.MOVE_GRIPPER_TO,
}
FINAL_MILESTONE = "drop_into"


def count_milestones(episodes: Sequence[Episode]) -> dict[str, int]:
    """Return how many of `episodes` completed each milestone. The counts are cumulative, and the last is success."""
    counts = {
        name: sum(episode.is_success or episode.details["furthest"] >= subtask for episode in episodes)
        for name, subtask in MILESTONES.items()
    }
    counts[FINAL_MILESTONE] = count_successes(episodes)
    return counts


def summarize_place_episodes(episodes: Sequence[Episode], time_limit_s: float) -> Metrics:
    """Return the metrics of `summarize_episodes`, and the rate of each milestone as `by_stage`.

    In `mean_episode_s`, a failed episode counts as `time_limit_s`.
    """
    counts = count_milestones(episodes)
    intervals = {name: compute_wilson_interval(count, len(episodes)) for name, count in counts.items()}
    seconds = torch.tensor([episode.seconds if episode.is_success else time_limit_s for episode in episodes])
    mean_seconds, seconds_interval = compute_mean_interval(seconds, torch.ones_like(seconds))
    return summarize_episodes(episodes) | {
        "by_stage": {name: count / len(episodes) for name, count in counts.items()},
        "intervals95": {"by_stage": intervals},
        "mean_episode_s": mean_seconds,
        "mean_episode_interval95": seconds_interval,
    }
