"""The statistics of a pick evaluation, and its sampling of objects."""

from dataclasses import replace

import numpy as np
import pytest

from locograsp.tasks.episodes import Episode
from locograsp.tasks.pick.evaluation import sample_objects, summarize_pick_episodes
from locograsp.tasks.pick.terminations import OFF_TABLE
from locograsp.tasks.terminations import SUCCESS, TIME_OUT

BALL_INDEX = 0
BOX_INDEX = 1
OTHER_INDEX = 7


def make_success(object_index):
    return Episode(0, SUCCESS, "", 6.0, 2, {"object_index": object_index, "table_height": 0.05})


def make_failure(object_index, reason, failure_cause):
    return Episode(0, reason, failure_cause, 18.0, 1, {"object_index": object_index, "table_height": 0.6})


@pytest.fixture
def metrics(objects):
    episodes = [make_success(BALL_INDEX)] * 3
    episodes.append(make_failure(BOX_INDEX, TIME_OUT, "time_out_after_misses"))
    episodes.append(make_success(OTHER_INDEX))
    return summarize_pick_episodes(episodes, objects)


def test_the_category_mean_weights_categories_equally_and_excludes_other(metrics):
    assert metrics["success_rate"] == 0.8
    assert metrics["category_mean"] == 0.5


def test_episodes_are_grouped_by_height_cause_and_attempts(metrics):
    assert metrics["by_height"] == {"0.0-0.1": 1.0, "0.5-0.6": 0.0}
    assert metrics["failures"] == {"time_out_after_misses": 1}
    assert list(metrics["by_attempts"].values()) == [0, 0.8, 0.8, 0.8, 0.8]


def test_the_mean_duration_includes_failures(metrics):
    assert metrics["mean_episode_s"] == 8.4


def test_a_custom_category_has_a_row_and_is_excluded_from_the_category_mean(objects):
    assets = [objects[0], replace(objects[1], category="tools")]
    metrics = summarize_pick_episodes([make_success(0), make_failure(1, OFF_TABLE, "off_table")], assets)
    assert metrics["by_category"] == {"ball": 1.0, "tools": 0.0}
    assert metrics["category_mean"] == 1.0


def test_objects_are_sampled_uniformly_without_replacement():
    samples = [sample_objects(range(8), 4, seed) for seed in range(400)]
    assert all(len(set(sample)) == 4 for sample in samples)
    assert np.bincount(np.ravel(samples)) == pytest.approx([200] * 8, abs=40)
    assert sample_objects(range(8), 4, 0) == samples[0]


@pytest.mark.parametrize("episode_count", [8, 11])
def test_object_order_is_unchanged_when_every_object_gets_an_episode(episode_count):
    assert list(sample_objects(range(8), episode_count, 3)) == list(range(8))
