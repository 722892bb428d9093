"""DAgger's training of a recurrent actor on sequences."""

import pytest
import torch
from training_helpers import AdamLoop, MemoryPolicy, make_cue_rollout

from locograsp.training.algorithms.dagger import DaggerConfig, DaggerLearner
from locograsp.training.algorithms.replay import ReplayBuffers


def train_memory_policy(rollout, labels):
    policy = MemoryPolicy()
    config = DaggerConfig(updates=100, batch_size=32)
    learner = DaggerLearner(policy.actor(), config, 0.05, ReplayBuffers(100), AdamLoop(policy.parameters()))
    learner.update_policy(rollout, labels, progress=0.0)
    return policy


def test_a_recurrent_actor_learns_to_remember_a_cue():
    rollout = make_cue_rollout(16)
    labels = torch.where(rollout["is_init"], 0, rollout["target"])
    assert train_memory_policy(rollout, labels).gain.item() == pytest.approx(1, abs=0.02)


def test_diverged_steps_of_a_sequence_are_not_imitated():
    rollout = make_cue_rollout(16)
    labels = torch.where(rollout["is_init"], 0, rollout["target"])
    rollout["next", "diverged"][:8, 1] = True
    labels[:8, 1] = torch.nan
    assert train_memory_policy(rollout, labels).gain.item() == pytest.approx(1, abs=0.02)
