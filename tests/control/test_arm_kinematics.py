"""The arm's kinematics against MuJoCo and LAPACK."""

import mujoco
import numpy as np
import torch
from numpy.testing import assert_allclose
from torch.testing import assert_close

from locograsp.control.arm_kinematics import solve_positive_definite
from locograsp.control.types import ARM_JOINTS
from locograsp.robots import B1_Z1
from locograsp.utils.rotations import compute_angle_between

ARM_DOFS = slice(18, 24)
GRIPPER_SITE = "arm/gripper_point"


def test_forward_kinematics_matches_mujoco(controller, mujoco_data, joint_pos):
    pose = controller.arm(joint_pos[:, ARM_JOINTS])
    site = mujoco_data.site(GRIPPER_SITE)
    assert_allclose(pose.pos_b[0], site.xpos, atol=1e-5, rtol=0)
    assert_allclose(pose.rot_b[0].flatten(), site.xmat, atol=1e-5, rtol=0)


def test_jacobian_matches_mujoco(controller, mujoco_data, joint_pos):
    expected = np.zeros((6, B1_Z1.model.nv))
    mujoco.mj_jacSite(B1_Z1.model, mujoco_data, expected[:3], expected[3:], mujoco_data.site(GRIPPER_SITE).id)
    jacobian = controller.arm.compute_jacobian(controller.arm(joint_pos[:, ARM_JOINTS]))
    assert_allclose(jacobian[0].T, expected[:, ARM_DOFS], atol=1e-5, rtol=0)


def test_gravity_torque_matches_mujoco(controller, mujoco_data, joint_pos):
    pose = controller.arm(joint_pos[:, ARM_JOINTS])
    torque = controller.arm.compute_gravity_torque(pose, torch.tensor([[0.0, 0.0, 1.0]]))
    assert_allclose(torque[0], mujoco_data.qfrc_bias[ARM_DOFS], atol=1e-4, rtol=0)


def test_linear_solver_matches_lapack():
    factor = torch.randn(20, 6, 6).double()
    vector = torch.randn(20, 6).double()
    matrix = factor @ factor.mT + 0.0025 * torch.eye(6)
    assert_close(solve_positive_definite(matrix, vector), torch.linalg.solve(matrix, vector))


def test_inverse_kinematics_converges_to_reachable_poses(controller):
    arm = controller.arm
    arm_pos = controller.default_joint_pos[ARM_JOINTS].repeat(100, 1)
    goal = arm(arm_pos + 0.55 * (2 * torch.rand(100, 6) - 1))
    for _ in range(80):
        arm_pos = arm.compute_ik_step(arm_pos, arm(arm_pos), goal.pos_b, goal.rot_b)
    pose = arm(arm_pos)
    assert_allclose(pose.pos_b, goal.pos_b, atol=1e-3, rtol=0)
    assert compute_angle_between(pose.rot_b, goal.rot_b).max() < 0.01
