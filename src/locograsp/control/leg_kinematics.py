"""Closed-form forward and inverse kinematics of the legs."""

import mujoco
import numpy as np
import torch
from torch import Tensor, nn

from locograsp.control.types import JOINTS_PER_LEG, LEG_COUNT, register_constant_buffers
from locograsp.robots import Robot
from locograsp.utils.constants import GRAVITY

FREE_JOINT_QPOS_SIZE = 7  # The trunk's position and quaternion come first in `qpos`.
TRUNK_BODY_ID = 1
MIN_SQUARED_EXTENSION = 1e-4  # m²; it keeps an unreachable foot position finite
DIVISION_EPSILON = 1e-6  # m


def _compute_center_of_mass_x(robot: Robot) -> float:
    """Return how far the robot's center of mass is ahead of the trunk's origin in the default pose, m."""
    data = mujoco.MjData(robot.model)
    data.qpos[FREE_JOINT_QPOS_SIZE:] = robot.default_joint_pos
    mujoco.mj_forward(robot.model, data)
    return float(data.subtree_com[TRUNK_BODY_ID, 0])


class LegKinematics(nn.Module):
    """Four legs that each roll at the hip, then pitch at the thigh and the calf.

    Attributes:
        hips_b: The hip positions, `(4, 3)`, m.
        thigh_offset: The lateral offset from each hip to its thigh, `(4,)`, m.
        stance_h: The nominal x and y of each foot, centered under the center of mass, `(4, 2)`, m.
        stiffness: The proportional gain of each joint, `(4, 3)`, N m/rad.
        thigh_length: The distance from the thigh joint to the calf joint, m.
        calf_length: The distance from the calf joint to the foot's center, m.
        foot_radius: The radius of a foot, m.
        robot_weight: The weight of the whole robot, N.
    """

    hips_b: Tensor
    thigh_offset: Tensor
    stance_h: Tensor
    stiffness: Tensor

    def __init__(self, robot: Robot) -> None:
        """Read the leg geometry from the robot's MuJoCo model."""
        super().__init__()
        model = robot.model
        body_ids = [model.joint(servo.joint).bodyid[0] for servo in robot.legs.servos]
        link_offsets = model.body_pos[body_ids].reshape(LEG_COUNT, JOINTS_PER_LEG, 3)
        hip_offsets, thigh_offsets, calf_offsets = link_offsets.swapaxes(0, 1)
        foot = model.geom(robot.legs.feet[0])
        self.thigh_length = -float(calf_offsets[0, 2])
        self.calf_length = -float(foot.pos[2])
        self.foot_radius = float(foot.size[0])
        self.robot_weight = GRAVITY * float(model.body_mass.sum())
        center_of_mass_xy = np.array((_compute_center_of_mass_x(robot), 0.0))
        register_constant_buffers(
            self,
            hips_b=hip_offsets,
            thigh_offset=thigh_offsets[:, 1],
            stance_h=(hip_offsets + thigh_offsets)[:, :2] + center_of_mass_xy,
            stiffness=np.reshape([servo.stiffness for servo in robot.legs.servos], (LEG_COUNT, JOINTS_PER_LEG)),
        )

    def forward(self, joint_pos: Tensor) -> Tensor:
        """Map `joint_pos`, `(batch, 4, 3)`, rad, to the foot centers in the trunk frame, `(batch, 4, 3)`, m."""
        hip_angle, thigh_angle, calf_angle = joint_pos.permute(2, 0, 1).contiguous()
        calf_pitch = thigh_angle + calf_angle
        x = -self.thigh_length * thigh_angle.sin() - self.calf_length * calf_pitch.sin()
        extension = self.thigh_length * thigh_angle.cos() + self.calf_length * calf_pitch.cos()
        hip_cos = hip_angle.cos()
        hip_sin = hip_angle.sin()
        y = self.thigh_offset * hip_cos + extension * hip_sin
        z = self.thigh_offset * hip_sin - extension * hip_cos
        return torch.stack((x, y, z), -1) + self.hips_b

    def compute_joint_targets(self, feet_b: Tensor, foot_load: Tensor) -> Tensor:
        """Return the PD position targets that hold the loaded feet at `feet_b`, `(batch, 4, 3)`, rad.

        The targets are the inverse kinematics solution plus the deflection that the load causes in each joint.

        Args:
            feet_b: The foot centers, `(batch, 4, 3)`, m.
            foot_load: The vertical force on each foot, `(batch, 4)`, N.
        """
        thigh_length = self.thigh_length
        calf_length = self.calf_length
        x, y, z = (feet_b - self.hips_b).permute(2, 0, 1).contiguous()
        # The extension is the foot's distance below the thigh joint, in the plane of the leg.
        extension = (y * y + z * z - self.thigh_offset**2).clamp(min=MIN_SQUARED_EXTENSION).sqrt()
        squared_distance = x * x + extension * extension
        calf_cos = (squared_distance - thigh_length**2 - calf_length**2) / (2 * thigh_length * calf_length)
        calf_cos = calf_cos.clamp(-1, 1)
        calf_angle = -calf_cos.acos()
        knee_tangent = calf_length * calf_angle.sin() / (thigh_length + calf_length * calf_cos + DIVISION_EPSILON)
        thigh_angle = -(x / extension).atan() - knee_tangent.atan()
        hip_angle = -(y / z).atan() - (self.thigh_offset / extension).atan()
        joint_pos = torch.stack((hip_angle, thigh_angle, calf_angle), -1)
        lever_arms = torch.stack((-y, x, x + thigh_length * thigh_angle.sin()), -1)
        return joint_pos + lever_arms * foot_load.unsqueeze(-1) / self.stiffness
