"""The gait clock and its trigger against hand arithmetic."""

import pytest
import torch
from numpy.testing import assert_allclose

from locograsp.control.gait import GaitClock, compute_step_trigger


@pytest.fixture
def gait(controller):
    return controller.gait


def run_clock(gait: GaitClock, step_triggers):
    """Return the last phase, and the stance weights of every step, `(step_count, 4)`."""
    phase = torch.zeros(1, 1)
    stepping = torch.zeros(1, 1)
    stance_weights = []
    for should_step in step_triggers:
        phase, stepping = gait.advance_phase(phase, stepping, torch.full((1, 1), should_step))
        stance_weights.append(gait.compute_stance_weights(phase, stepping))
    return phase, torch.cat(stance_weights)


def test_diagonal_legs_alternate(gait):
    _, stance_weights = run_clock(gait, [1.0] * 120)
    front_right, front_left, rear_right, rear_left = stance_weights[20:].T
    assert_allclose(front_right, rear_left, atol=1e-5, rtol=0)
    assert_allclose(front_left, rear_right, atol=1e-5, rtol=0)
    assert_allclose(front_right + front_left, 1, atol=1e-5, rtol=0)


def test_clock_runs_at_the_configured_frequency(gait):
    _, stance_weights = run_clock(gait, [1.0] * 120)
    is_in_stance = stance_weights[20:, 0] > 0.6
    touchdown_count = (is_in_stance[1:] & ~is_in_stance[:-1]).sum()
    assert touchdown_count == 5  # 2.5 Hz for 2 s


def test_clock_stops_with_all_feet_in_stance(gait):
    phase, stance_weights = run_clock(gait, [1.0] * 120 + [0.0] * 15)
    assert phase == 0
    assert (stance_weights[-1] == 1).all()


@pytest.mark.parametrize(
    ("yaw_rate", "roll", "lateral_speed", "expected"),
    [(0.0, 0.1, 0.3, False), (-0.01, 0.0, 0.0, True), (0.0, -0.13, 0.0, True), (0.0, 0.0, 0.4, True)],
    ids=["standing", "commanded", "leaning", "drifting"],
)
def test_robot_steps_when_commanded_or_toppling(yaw_rate, roll, lateral_speed, expected):
    velocity_command = torch.tensor([[0.0, yaw_rate]])
    tilt = torch.tensor([[roll, 0.0]])
    odometry_b = torch.tensor([[0.0, lateral_speed, 0.0]])
    assert compute_step_trigger(velocity_command, tilt, odometry_b).item() is expected
