"""The statistics of a pick evaluation: success rates by category, by object and by table height."""

from collections.abc import Iterable, Sequence

import numpy as np

from locograsp.objects.asset import CATEGORIES, ObjectAsset
from locograsp.tasks.episodes import Episode, Metrics, count_successes, summarize_episodes
from locograsp.utils.statistics import compute_mean_rate_interval, compute_wilson_interval

PUBLISHED_CATEGORIES = tuple(name for name in CATEGORIES if name != "other")  # the columns of VBC's Table I
HEIGHT_BINS_PER_METER = 10
HEIGHT_BIN_COUNT = 6  # The last bin also takes every higher table.
HEIGHT_BIN_NAMES = tuple(
    f"{index / HEIGHT_BINS_PER_METER:.1f}-{(index + 1) / HEIGHT_BINS_PER_METER:.1f}"
    for index in range(HEIGHT_BIN_COUNT)
)

GroupCounts = dict[str, tuple[int, int]]  # the successes and the episodes of each group


def sample_objects(objects: Sequence[ObjectAsset], episode_count: int, seed: int) -> Sequence[ObjectAsset]:
    """Return all `objects` if each gets an episode, else a uniform sample of `episode_count` without replacement."""
    if episode_count >= len(objects):
        return objects
    indices = np.random.default_rng(seed).choice(len(objects), episode_count, replace=False)
    return [objects[index] for index in sorted(indices)]


def summarize_pick_episodes(episodes: Sequence[Episode], objects: Sequence[ObjectAsset]) -> Metrics:
    """Return the statistics of `summarize_episodes`, and the success rates of each group.

    `category_mean` is the unweighted mean over the `PUBLISHED_CATEGORIES` that occur, or None if none does.

    Args:
        episodes: The finished episodes.
        objects: The task's objects, which each episode's `object_index` refers to.
    """
    episode_objects = [objects[int(episode.details["object_index"])] for episode in episodes]
    object_names = [asset.name for asset in episode_objects]
    categories = [asset.category for asset in episode_objects]
    height_bins = [_get_height_bin_name(episode.details["table_height"]) for episode in episodes]
    category_order = [*CATEGORIES, *(asset.category for asset in objects)]
    category_counts = _count_by_group(episodes, categories, category_order)
    object_counts = _count_by_group(episodes, object_names, object_names)
    height_counts = _count_by_group(episodes, height_bins, HEIGHT_BIN_NAMES)

    published_counts = [counts for name, counts in category_counts.items() if name in PUBLISHED_CATEGORIES]
    category_mean = None
    category_mean_interval = None
    if published_counts:
        category_mean, category_mean_interval = compute_mean_rate_interval(published_counts)
    return summarize_episodes(episodes) | {
        "category_mean": category_mean,
        "category_mean_interval95": category_mean_interval,
        "by_category": _compute_rates(category_counts),
        "by_object": _compute_rates(object_counts),
        "by_height": _compute_rates(height_counts),
        "intervals95": {
            "by_category": _compute_intervals(category_counts),
            "by_height": _compute_intervals(height_counts),
        },
    }


def _get_height_bin_name(table_height: float) -> str:
    bin_index = int(HEIGHT_BINS_PER_METER * table_height)
    return HEIGHT_BIN_NAMES[min(bin_index, HEIGHT_BIN_COUNT - 1)]


def _count_by_group(episodes: Sequence[Episode], group_names: Sequence[str], order: Iterable[str]) -> GroupCounts:
    """Count the non-empty groups, in the given `order`. `group_names` has one entry per episode."""
    groups: dict[str, list[Episode]] = {name: [] for name in order}
    for episode, name in zip(episodes, group_names, strict=True):
        groups[name].append(episode)
    return {name: (count_successes(group), len(group)) for name, group in groups.items() if group}


def _compute_rates(counts: GroupCounts) -> Metrics:
    return {name: success_count / episode_count for name, (success_count, episode_count) in counts.items()}


def _compute_intervals(counts: GroupCounts) -> Metrics:
    return {name: compute_wilson_interval(*pair) for name, pair in counts.items()}
