"""The schedule of a tracking episode."""

import pytest
import torch

from locograsp.sim.engines import SimConfig
from locograsp.tasks.tracking.config import TrackingConfig
from locograsp.tasks.tracking.task import TrackingTask


@pytest.fixture(scope="module")
def episode(low_level):
    """The velocity command, and the change of the trunk's velocity, in each step of one episode."""
    config = TrackingConfig(standing_share=0, push_speed=0.5)
    task = TrackingTask(low_level.get_environment_modules(), config, SimConfig(), 1, 0)
    step = task.reset()
    task.sim.step = lambda *_: None  # Only the push then changes the velocity.
    commands = []
    velocity_changes = []
    while not step["done"]:
        previous_velocity = task.articulation.qvel[0, :2].clone()
        step = task.step(step.set("action", task.action_spec.zero()))["next"]
        commands.append(task.followed_command.velocity[0])
        velocity_changes.append(float((task.articulation.qvel[0, :2] - previous_velocity).norm()))
    return {"commands": torch.stack(commands), "velocity_changes": velocity_changes}


def test_the_velocity_command_changes_every_three_seconds(episode):
    assert len(episode["commands"]) == 500
    has_changed = episode["commands"].diff(dim=0).any(-1)
    assert has_changed.nonzero().flatten().tolist() == [149, 299, 449]


def test_the_robot_is_pushed_once(episode):
    assert sorted(episode["velocity_changes"])[-2:] == pytest.approx([0, 0.5])
