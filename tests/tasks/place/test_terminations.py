"""The success condition of the place task."""

import pytest
import torch

from locograsp.tasks.place.terminations import PlaceTermination
from locograsp.tasks.terminations import RUNNING, SUCCESS, TIME_OUT
from locograsp.utils.devices import CPU

UPRIGHT = (1, 0, 0, 0)


@pytest.mark.parametrize(
    ("cube_pos", "speed", "jaw_count", "basket_quat", "step_count", "expected"),
    [
        pytest.param((0.08, 0, 0.021), 0, 0, UPRIGHT, 10, SUCCESS, id="inside"),
        pytest.param((0.08, 0, 0.021), 0, 0, UPRIGHT, 9, RUNNING, id="not yet at rest"),
        pytest.param((0.13, 0, 0.015), 0, 0, UPRIGHT, 50, TIME_OUT, id="beside"),
        pytest.param((0.13, 0, 0.021), 0, 0, (0.924, 0, 0, 0.383), 10, SUCCESS, id="rotated basket"),
        pytest.param((0.105, 0, 0.115), 0, 0, UPRIGHT, 50, TIME_OUT, id="on the rim"),
        pytest.param((0, 0, 0.021), 0, 1, UPRIGHT, 50, TIME_OUT, id="held"),
        pytest.param((0, 0, 0.021), 0.05, 0, UPRIGHT, 50, TIME_OUT, id="moving"),
        pytest.param((0, 0, -0.05), 0, 0, (0, 1, 0, 0), 50, TIME_OUT, id="inverted basket"),
    ],
)
def test_success_needs_a_released_cube_at_rest_in_an_upright_basket(
    cube_pos, speed, jaw_count, basket_quat, step_count, expected
):
    termination = PlaceTermination(1, CPU, time_limit_steps=50, placements_per_episode=1)
    for _ in range(step_count):
        termination.update_conditions(
            cube_pos_w=torch.tensor([cube_pos]).float(),
            cube_velocity=torch.tensor([(speed, 0, 0, 0, 0, 0)]).float(),
            basket_pose_w=torch.tensor([(0, 0, 0, *basket_quat)]).float(),
            jaw_count=torch.tensor([jaw_count]),
            has_fallen=torch.tensor([False]),
        )
    assert termination.has_reason(expected).all()
