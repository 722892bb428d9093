"""The statistics of the place task."""

import pytest

from locograsp import make_task
from locograsp.tasks.place.evaluation import summarize_place_episodes
from locograsp.tasks.place.subtasks import Subtask
from locograsp.tasks.terminations import ROBOT_FELL, SUCCESS, TIME_OUT


@pytest.fixture(scope="module")
def metrics(slim_teacher):
    task = make_task(slim_teacher)

    def make_episode(reason, furthest_subtask, seconds):
        results = {"episode": 0, "reason_code": reason.code, "seconds": seconds, "attempts": 1}
        return task.get_episode(results | {"furthest": furthest_subtask.value})

    episodes = [
        make_episode(SUCCESS, Subtask.DROP_INTO, 20.0),
        make_episode(SUCCESS, Subtask.DROP_INTO, 20.0),
        make_episode(ROBOT_FELL, Subtask.MOVE_TO, 3.0),
        make_episode(TIME_OUT, Subtask.MOVE_TO_WITH_OBJECT, 90.0),
    ]
    return summarize_place_episodes(episodes, 90.0)


def test_milestone_rates_are_cumulative(metrics):
    assert list(metrics["by_stage"].values()) == [0.75, 0.75, 0.5, 0.5]


def test_a_failure_counts_as_the_time_limit(metrics):
    assert metrics["mean_episode_s"] == 55


def test_a_timeout_is_classified_by_its_furthest_subtask(metrics):
    assert metrics["failures"] == {"robot_fell": 1, "time_out_after_move_to_with_object": 1}
