"""The scripted expert's closed-form kinematics."""

import torch

from locograsp.tasks.place.planar_arm import PlanarArm

JOINT_POS = torch.tensor([[0.3, 0.9, 0.1, 0, 0.2, 0], [-0.5, -0.6, 1.0, 0, -0.4, 0]])
WAIST = JOINT_POS[:, 0]


def test_forward_kinematics_match_the_full_arm(slim_teacher):
    pose = PlanarArm(slim_teacher.robot).compute_gripper_pose(JOINT_POS)
    pos_b = torch.stack((0.03 + pose.radius * WAIST.cos(), pose.radius * WAIST.sin(), pose.height - 0.25), -1)
    torch.testing.assert_close(pos_b, slim_teacher.low_level.arm(JOINT_POS).pos_b)


def test_inverse_kinematics_recover_the_joint_positions(slim_teacher):
    arm = PlanarArm(slim_teacher.robot)
    joint_pos = arm.compute_joint_pos(WAIST, arm.compute_gripper_pose(JOINT_POS))
    torch.testing.assert_close(joint_pos, JOINT_POS, atol=1e-4, rtol=0)
