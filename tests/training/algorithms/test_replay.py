"""The named replay buffers."""

import torch
from tensordict import TensorDict

from locograsp.training.algorithms.replay import ReplayBuffers


def make_steps(start, end):
    return TensorDict({"inputs": torch.arange(start, end)}, end - start)


def test_a_restored_buffer_is_bounded_and_drops_its_oldest_step_first():
    replay = ReplayBuffers(capacity=5)
    replay.add_rows("search", make_steps(0, 4), is_saved=True)
    replay.add_rows("search", make_steps(4, 7), is_saved=True)
    restored = ReplayBuffers(capacity=5)
    restored.load_state(replay.get_state())
    restored.add_rows("search", make_steps(7, 8), is_saved=True)
    assert sorted(restored.buffers["search"][:]["inputs"].tolist()) == [3, 4, 5, 6, 7]


def test_only_saved_buffers_are_in_the_state():
    replay = ReplayBuffers(capacity=5)
    replay.add_rows("labels", make_steps(0, 4))
    assert replay.get_state() == {}


def test_the_capacity_of_a_sequence_buffer_counts_steps():
    replay = ReplayBuffers(capacity=6)
    for _ in range(2):
        replay.add_rows("labels", make_steps(0, 6).reshape(2, 3))
    assert replay.buffers["labels"][:].shape == (2, 3)
