"""The limits of the low-level controller's joint targets."""

import math

import torch

from locograsp.robots import B1_Z1


def test_targets_stay_within_limits_for_extreme_goals_and_actions(controller):
    sensors, command = controller.make_default_inputs(64)
    command = command._replace(goal_pos_h=3 * torch.randn(64, 3), goal_rpy_h=3 * torch.randn(64, 3))
    state = controller.create_initial_state(sensors, command)
    lower_limits, upper_limits = torch.tensor(B1_Z1.model.jnt_range[1:].T).float()
    for _ in range(100):
        state = controller.update_estimates(sensors, command, state)
        targets, state = controller.compute_joint_targets(100 * torch.randn(64, 12), state)
        assert (targets.pos >= lower_limits).all()
        assert (targets.pos <= upper_limits).all()
        assert targets.vel.abs().max() <= math.pi + 1e-3
