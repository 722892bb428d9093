"""Rendering an episode, and writing video files."""

import pytest
from PIL import Image

import locograsp
from locograsp.tasks.registry import get_task_definition
from locograsp.visualization.video import render_episode, write_video


def test_a_task_without_a_presenter_has_one_frame_per_decision_and_a_result(recurrent_policy):
    task = locograsp.make_task(recurrent_policy)
    frames = list(render_episode(task, recurrent_policy, 160))
    assert [frame.size for frame in frames] == [(160, 90)] * 6
    assert get_task_definition("stand").presenter.describe_result(task) == "b1_z1: failed (time out) after 0.5 s"


def test_recurrent_state_is_carried_and_restarts_with_each_episode(recurrent_policy):
    task = locograsp.make_task(recurrent_policy)
    list(render_episode(task, recurrent_policy, 64))
    list(render_episode(task, recurrent_policy, 64))
    assert recurrent_policy.observed_step_counts == [0, 1, 2, 3, 4] * 2


def test_a_gif_shows_each_frame_for_one_decision_period(tmp_path):
    write_video(tmp_path / "clip.GIF", [Image.new("RGB", (16, 8), color) for color in ("red", "blue")])
    with Image.open(tmp_path / "clip.GIF") as gif:
        assert gif.n_frames == 2
        assert gif.info["duration"] == pytest.approx(100)
