"""A recording of format 1 from the first release still opens.

The file was made with the shipped SLIM student on the emulator. It is cut off, as by a crash, a few seconds after the
robot stood up.
"""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from locograsp.control.types import CONTROL_PERIOD
from locograsp.log_analysis.recording import read_recording

RECORDING_PATH = Path(__file__).parent / "data/recording.mcap"
STEP_COUNT = 208  # balancing steps in the intact chunks


def test_every_intact_balancing_step_is_read():
    recording = read_recording(RECORDING_PATH)
    assert recording.header["stage"] == "slim/student"
    assert recording.signals["joint_pos"].shape == (STEP_COUNT, 19)
    np.testing.assert_allclose(recording.signals["time"], CONTROL_PERIOD * np.arange(STEP_COUNT), atol=1e-6)
    assert [event["state"] for event in recording.events] == ["ramp", "stand", "run"]


def test_replay_accepts_the_shipped_policy_and_reproduces_the_motion(run_cli, tmp_path, monkeypatch):
    # The training ranges are not checked here, so short samples suffice.
    monkeypatch.setattr("locograsp.log_analysis.input_ranges.LOW_LEVEL_STEP_COUNT", 5)
    monkeypatch.setattr("locograsp.tasks.place.emulation.EmulatedPlaceScene.sample_step_count", 2)
    image_path = tmp_path / "joints.png"
    exit_status, output, errors = run_cli("replay", RECORDING_PATH, "--out", image_path)
    assert exit_status == 0, errors
    mean_error = float(re.search(r"differ by ([\d.]+) rad", output)[1])
    assert mean_error < 0.1
    assert np.asarray(Image.open(image_path)).std() > 10


def test_replay_refuses_another_policy(run_cli):
    exit_status, _, errors = run_cli("replay", RECORDING_PATH, "--policy", "vbc/student")
    assert exit_status == 2
    assert "another policy" in errors
