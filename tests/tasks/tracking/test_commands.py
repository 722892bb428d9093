"""The paths of the gripper goals."""

import pytest
import torch

from locograsp.tasks.sampling import Sampler
from locograsp.tasks.tracking.commands import EndEffectorCommandGenerator
from locograsp.tasks.tracking.config import WaypointConfig

WORLD_COUNT = 300


@pytest.fixture(scope="module")
def default_command(low_level):
    return low_level.low_level.make_default_inputs()[1]


@pytest.fixture(scope="module")
def generator(default_command):
    sampler = Sampler(0, torch.device("cpu"))
    return EndEffectorCommandGenerator(WaypointConfig(), default_command, WORLD_COUNT, 10.0, sampler)


@pytest.fixture(scope="module")
def goal_positions_h(generator):
    """The goals of a whole episode, `(steps, worlds, 3)`."""
    generator.reset(torch.arange(WORLD_COUNT))
    positions = []
    for _ in range(500):
        waypoint, _ = generator.interpolate_path()
        positions.append(generator.make_command(torch.zeros(WORLD_COUNT, 2), waypoint).goal_pos_h)
        generator.advance_time()
    return torch.stack(positions)


def test_goals_start_at_the_default_pose(goal_positions_h, default_command):
    assert torch.allclose(goal_positions_h[0], default_command.goal_pos_h, atol=1e-5)


def test_goals_move_smoothly(goal_positions_h):
    assert goal_positions_h.diff(dim=0).norm(dim=-1).max() < 0.07


def test_goals_reach_the_floor_and_stay_above_it(goal_positions_h):
    z = goal_positions_h[..., 2]
    assert z.min() > -0.01
    assert 0.03 < (z < 0.15).float().mean() < 0.1


def test_goals_avoid_the_trunk(goal_positions_h):
    x, y, z = goal_positions_h.unbind(-1)
    assert not ((x < 0.395) & (y.abs() < 0.19) & (z < 0.64)).any()


def test_a_move_that_ends_under_the_floor_is_in_collision(generator):
    assert generator.is_path_in_collision(generator.first_waypoint, torch.tensor([0.95, -1.2, 0, 0, 0, 0]))
