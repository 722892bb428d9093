"""Policy files of format 1. `policies.json` has what release 2cf2f0b computed from them."""

import json
from pathlib import Path

import pytest
import torch

import locograsp
from locograsp.policies.policy import CameraTolerance

DATA_DIRECTORY = Path(__file__).with_name("data")
EXPECTED = json.loads((DATA_DIRECTORY / "policies.json").read_text())
ACTING_STAGES = [stage for stage, expected in EXPECTED.items() if "action" in expected]


def load_released_policy(stage):
    return locograsp.load_policy(DATA_DIRECTORY / "runs" / stage)


@pytest.mark.parametrize("stage", EXPECTED)
def test_the_fingerprint_and_training_metadata_are_kept(stage):
    policy = load_released_policy(stage)
    assert policy.stage == stage
    assert policy.fingerprint == EXPECTED[stage]["fingerprint"]
    assert policy.training_metadata["steps"] == EXPECTED[stage]["steps"]


@pytest.mark.parametrize("stage", ACTING_STAGES)
@torch.no_grad()
def test_the_policy_acts_as_it_did(stage):
    policy = load_released_policy(stage)
    step = policy.actor()(locograsp.make_task(policy, seed=5).reset())
    assert step["action"][0].tolist() == pytest.approx(EXPECTED[stage]["action"], abs=1e-4)


@pytest.mark.parametrize("stage", ["vbc/student", "slim/student"])
def test_a_student_keeps_its_camera_tolerance(stage):
    assert load_released_policy(stage).config.camera_tolerance == CameraTolerance(0.01, pytest.approx(0.0349, abs=1e-4))
