"""Running evaluation episodes."""

import pytest

import locograsp
from locograsp.evaluation.runner import run_episodes
from locograsp.tasks.terminations import RUNNING


def run_six_episodes(policy, objects):
    return run_episodes(policy, locograsp.make_task(policy, 4, objects=objects[:3]), 6)


@pytest.fixture(scope="module")
def episodes(teacher, objects):
    return run_six_episodes(teacher, objects)


def test_every_episode_runs_to_its_end(episodes):
    assert [episode.details["object_index"] for episode in episodes] == [0, 1, 2, 0, 1, 2]
    assert RUNNING not in [episode.reason for episode in episodes]


def test_a_seed_repeats_its_episodes(episodes, teacher, objects):
    assert run_six_episodes(teacher, objects) == episodes
