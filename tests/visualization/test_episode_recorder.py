"""Recording episodes for the report."""

import pytest

import locograsp
from locograsp.evaluation.runner import run_episodes
from locograsp.tasks.presentation import SceneDescription, TaskPresenter
from locograsp.visualization.episode_recorder import EpisodeRecorder


class EpisodeIndexPresenter(TaskPresenter):
    def describe_scene(self, task, world_index=0):
        return SceneDescription(f"episode {int(task.episode_index[world_index])}")


@pytest.fixture
def recorded_episodes(recurrent_policy):
    recorder = EpisodeRecorder(EpisodeIndexPresenter())
    run_episodes(recurrent_policy, locograsp.make_task(recurrent_policy, 2), 5, recorder)
    return recorder.recorded_episodes


def test_three_failures_of_one_cause_are_kept_with_their_own_scenes(recorded_episodes):
    assert [recorded.episode.index for recorded in recorded_episodes] == [0, 1, 2]
    assert [recorded.scene.caption for recorded in recorded_episodes] == ["episode 0", "episode 1", "episode 2"]


def test_a_recorded_episode_has_only_its_own_steps(recorded_episodes):
    assert [len(recorded.body_poses) for recorded in recorded_episodes] == [5, 5, 5]
    assert [len(recorded.commands["velocity"]) for recorded in recorded_episodes] == [5, 5, 5]
