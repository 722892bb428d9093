"""The legs' kinematics against MuJoCo."""

import torch
from numpy.testing import assert_allclose

from locograsp.robots import B1_Z1


def test_foot_positions_match_mujoco(controller, mujoco_data, joint_pos):
    feet_b = controller.legs(joint_pos[:, :12].view(1, 4, 3))
    expected = [mujoco_data.geom(foot).xpos for foot in B1_Z1.legs.feet]
    assert_allclose(feet_b[0], expected, atol=1e-5, rtol=0)


def test_unloaded_joint_targets_invert_forward_kinematics(controller):
    leg_pos = controller.default_joint_pos[:12].view(4, 3) + 0.4 * (2 * torch.rand(100, 4, 3) - 1)
    targets = controller.legs.compute_joint_targets(controller.legs(leg_pos), torch.zeros(100, 4))
    assert_allclose(targets, leg_pos, atol=1e-4, rtol=0)
