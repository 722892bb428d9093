"""`locograsp play --video` and `locograsp demo`."""

import imageio.v2 as imageio
import numpy as np
import pytest


@pytest.mark.extended
def test_play_follows_a_reworded_instruction(run_cli):
    sentence = "put the BLUE block in the red bin!"
    exit_status, output, _ = run_cli("play", "slim/student", "--video=a.mp4", "--episodes=1", "--instruction", sentence)
    assert exit_status == 0
    assert "Drop the blue cube into the red basket: done" in output


@pytest.mark.parametrize("policy", [pytest.param("vbc/low_level", marks=pytest.mark.extended), "vbc/teacher"])
def test_play_writes_a_video_whose_frames_change(run_cli, policy):
    assert run_cli("play", policy, "--episodes=1", "--video=clip.mp4")[0] == 0
    frames = np.array(imageio.mimread("clip.mp4", memtest=False), float)
    assert frames.shape[1:] == (360, 640, 3)
    assert len(frames) > 30
    assert frames[0].std() > 15
    assert np.abs(frames[30] - frames[0]).mean() > 0.5


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("demo --system wizard", "unknown system 'wizard'"),
        ("play vbc/shape_encoder", "does not control a robot"),
        ("play vbc/shape_encoder --video a.mp4", "does not control a robot"),
        ("play slim/student --layout tidy", "unknown layout 'tidy'"),
        ("play slim/student --renderer crayon --video a.mp4", "unknown renderer 'crayon'"),
        ("play vbc/low_level --objects set --video a.mp4", "takes no --objects"),
    ],
)
def test_a_bad_choice_is_refused_before_any_file_is_written(run_cli, tmp_path, command, message):
    exit_status, _, errors = run_cli(*command.split())
    assert exit_status == 2
    assert message in errors
    assert not list(tmp_path.iterdir())
