"""Helpers for the tests that train."""

import signal
from contextlib import nullcontext
from pathlib import Path

import torch
from tensordict import TensorDict
from torch import nn

from locograsp.policies.actor import PolicyActor

FIT_LOW_LEVEL = ("fit", "stage=vbc/low_level", "experiment=smoke")
SMOKE_ITERATION_STEPS = 8 * 6  # worlds times horizon


def get_only_run(stage_name):
    (directory,) = Path("runs", stage_name).iterdir()
    return directory


def interrupt_training(monkeypatch, stage_class, epoch=None):
    """Send SIGINT during the iteration `epoch` of `stage_class`, or during every iteration."""
    training_step = stage_class.training_step

    def run_interrupted_step(self, rollout):
        if epoch in (None, self.current_epoch):
            signal.raise_signal(signal.SIGINT)
        return training_step(self, rollout)

    monkeypatch.setattr(stage_class, "training_step", run_interrupted_step)


class AdamLoop:
    """An `OptimizationLoop` without Lightning."""

    def __init__(self, *parameter_groups):
        self.optimizer = torch.optim.Adam([{"params": list(group)} for group in parameter_groups])

    def set_learning_rate(self, group_index, lr):
        self.optimizer.param_groups[group_index]["lr"] = lr

    def step_optimizer(self, loss, max_gradient_norm=1.0):
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()

    def use_mixed_precision(self, enabled=True):
        return nullcontext()


class MemoryPolicy(nn.Module):
    """Its action is `gain` times the sum of the episode's earlier cues, so it can learn only through time."""

    observation_keys = ("cue",)

    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.zeros(()))

    def create_initial_state(self, batch_size):
        return {"memory": torch.zeros(batch_size, 1)}

    def compute_action(self, observations, state):
        return state["memory"], {"memory": state["memory"] + self.gain * observations["cue"]}

    def actor(self, out_key="action"):
        return PolicyActor(self, out_key)


def make_cue_rollout(world_count):
    """Return two-step episodes, `(worlds, 2)`, in which `cue` shows `target` only in the first step."""
    target = torch.randn(world_count, 1, 1).sign().expand(-1, 2, -1)
    is_first = torch.tensor([[True], [False]]).expand(world_count, -1, -1)
    next_steps = {"done": ~is_first, "terminated": ~is_first, "diverged": torch.zeros_like(is_first), "target": target}
    entries = {
        "cue": torch.where(is_first, target, 0),
        "target": target,
        "is_init": is_first,
        "policy_state": {"memory": torch.zeros(world_count, 2, 1)},
        "next": next_steps,
    }
    return TensorDict(entries, (world_count, 2)).clone()
