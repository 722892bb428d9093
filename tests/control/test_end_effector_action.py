"""The mapping from actions to gripper goals and base velocities."""

import pytest
import torch
from numpy.testing import assert_allclose

from locograsp.control.end_effector_action import EndEffectorActionConfig, EndEffectorDeltaAction
from locograsp.control.low_level import LowLevelController
from locograsp.control.low_level_config import LowLevelConfig
from locograsp.errors import InputError
from locograsp.robots import B1_Z1


@pytest.fixture
def action_term(controller):
    return EndEffectorDeltaAction(controller, EndEffectorActionConfig())


@pytest.mark.parametrize(
    ("base_and_gripper_actions", "expected_velocity", "expected_close"),
    [((5, -0.5, 1), (0.3, -0.3), 0), ((0.3, 0.3, 1), (0, 0), 0), ((1, 1, -0.1), (0, 0), 1)],
    ids=["clipped", "dead zone", "stops to close"],
)
def test_actions_become_commands(controller, action_term, base_and_gripper_actions, expected_velocity, expected_close):
    action = torch.tensor([[9, 0, -0.5, 0, 1, 0, *base_and_gripper_actions]])
    state = action_term.apply_action(action, action_term.create_initial_state(1))
    command = action_term.get_command(state)
    _, default_command = controller.make_default_inputs()
    assert_allclose(command.goal_pos_h - default_command.goal_pos_h, [[0.03, 0, -0.015]], atol=1e-5, rtol=0)
    assert_allclose(command.goal_rpy_h - default_command.goal_rpy_h, [[0, 0.1, 0]], atol=1e-5, rtol=0)
    assert_allclose(command.velocity[0], expected_velocity, atol=1e-5, rtol=0)
    assert command.close == expected_close


def test_command_limits_cover_every_field_of_the_command(action_term):
    command = action_term.get_command(action_term.create_initial_state(1))
    field_sizes = {name: value.shape[-1] for name, value in command._asdict().items()}
    limit_sizes = {name: len(limits["low"]) for name, limits in action_term.get_command_limits().items()}
    assert limit_sizes == field_sizes


def test_low_level_controller_with_joint_commands_is_rejected():
    joint_controller = LowLevelController(B1_Z1, LowLevelConfig(joint_commands=True))
    with pytest.raises(InputError, match="joint_commands=false"):
        EndEffectorDeltaAction(joint_controller, EndEffectorActionConfig())
