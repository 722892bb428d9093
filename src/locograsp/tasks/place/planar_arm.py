"""Closed-form kinematics of an arm whose shoulder, elbow and wrist pitch in one plane, for the scripted expert."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from locograsp.robots import Robot
from locograsp.robots.robot import ARM, GRIPPER_SITE

# The indices of the arm's joints.
WAIST = 0
SHOULDER = 1
ELBOW = 2
FOREARM_ROLL = 3
WRIST_PITCH = 4
WRIST_ROLL = 5

MIN_WRIST_DISTANCE = 0.1  # m from the shoulder
FULL_EXTENSION_MARGIN = 0.003  # m; it keeps the elbow away from its singularity


class PlanarPose(NamedTuple):
    """The gripper point's pose in the arm's plane. Each field is `(worlds,)`.

    Attributes:
        radius: The horizontal distance from the waist's axis, in m.
        height: The height above the floor when the robot stands level, in m.
        pitch: The gripper's angle below the horizontal, in rad.
    """

    radius: Tensor
    height: Tensor
    pitch: Tensor


class PlanarArm:
    """Converts between joint positions and a `PlanarPose`, with both roll joints at 0. Lengths are in m.

    Attributes:
        waist_x: The distance of the waist's axis ahead of the trunk's origin.
        base_height: The standing height of the trunk.
        shoulder_height: The standing height of the shoulder joint.
        upper_arm_length: The distance from the shoulder to the elbow.
        upper_arm_offset_angle: The elevation of that line when the shoulder is at 0, in rad.
        forearm_length: The distance from the elbow to the wrist.
        hand_length: The distance from the wrist to the gripper point.
    """

    def __init__(self, robot: Robot) -> None:
        """Measure the links of `robot`'s arm."""
        model = robot.model
        link_pos = [model.body_pos[model.joint(servo.joint).bodyid[0]].tolist() for servo in robot.arm.servos[:-1]]
        elbow_x, _, elbow_z = link_pos[ELBOW]
        self.waist_x = link_pos[WAIST][0]
        self.base_height = robot.legs.standing_height
        self.shoulder_height = self.base_height + link_pos[WAIST][2] + link_pos[SHOULDER][2]
        self.upper_arm_length = math.hypot(elbow_x, elbow_z)
        self.upper_arm_offset_angle = math.atan2(elbow_z, elbow_x)
        self.forearm_length = link_pos[FOREARM_ROLL][0] + link_pos[WRIST_PITCH][0]
        self.hand_length = link_pos[WRIST_ROLL][0] + float(model.site(ARM + GRIPPER_SITE).pos[0])

    def compute_gripper_pose(self, joint_pos: Tensor) -> PlanarPose:
        """Return the pose at `joint_pos`, `(worlds, 6)`, in rad."""
        upper_arm_elevation = self.upper_arm_offset_angle - joint_pos[:, SHOULDER]
        forearm_elevation = -joint_pos[:, SHOULDER] - joint_pos[:, ELBOW]
        pitch = joint_pos[:, WRIST_PITCH] - forearm_elevation
        wrist_radius = self.upper_arm_length * upper_arm_elevation.cos() + self.forearm_length * forearm_elevation.cos()
        wrist_rise = self.upper_arm_length * upper_arm_elevation.sin() + self.forearm_length * forearm_elevation.sin()
        radius = wrist_radius + self.hand_length * pitch.cos()
        height = wrist_rise - self.hand_length * pitch.sin() + self.shoulder_height
        return PlanarPose(radius, height, pitch)

    def compute_joint_pos(self, waist: Tensor, pose: PlanarPose) -> Tensor:
        """Return the elbow-up joint positions, `(worlds, 6)`, for `pose` or the nearest that is within reach."""
        wrist_radius = pose.radius - self.hand_length * pose.pitch.cos()
        wrist_rise = pose.height - self.shoulder_height + self.hand_length * pose.pitch.sin()
        max_distance = self.upper_arm_length + self.forearm_length - FULL_EXTENSION_MARGIN
        distance = wrist_radius.hypot(wrist_rise).clamp(MIN_WRIST_DISTANCE, max_distance)
        wrist_elevation = wrist_rise.atan2(wrist_radius)

        # The law of cosines gives each link's angle to the line from the shoulder to the wrist.
        square_difference = self.upper_arm_length**2 - self.forearm_length**2
        upper_arm_angle = ((distance**2 + square_difference) / (2 * self.upper_arm_length * distance)).acos()
        forearm_angle = ((distance**2 - square_difference) / (2 * self.forearm_length * distance)).acos()
        shoulder = self.upper_arm_offset_angle - wrist_elevation - upper_arm_angle
        forearm_elevation = wrist_elevation - forearm_angle
        elbow = -forearm_elevation - shoulder
        wrist_pitch = pose.pitch + forearm_elevation
        roll = torch.zeros_like(waist)
        return torch.stack((waist, shoulder, elbow, roll, wrist_pitch, roll), -1)
