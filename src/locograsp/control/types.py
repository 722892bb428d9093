"""Timing constants, and the data that passes between the robot and its controllers.

Every tensor has a leading batch axis. A suffix gives the frame of a spatial quantity: `_b` is the trunk (base) frame,
and `_h` is the heading frame, which lies on the floor under the trunk and shares only its yaw.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

CONTROL_PERIOD = 0.02  # s per low-level step
DECIMATION = 5  # low-level steps per high-level step
DECISION_PERIOD = DECIMATION * CONTROL_PERIOD  # s per high-level step
MAX_TIMER_DURATION = 20.0  # s; no timer that a policy observes counts further

LEG_COUNT = 4
JOINTS_PER_LEG = 3
LEG_JOINT_COUNT = LEG_COUNT * JOINTS_PER_LEG
# A joint vector holds the leg joints, then the arm joints, and last the gripper joint.
ARM_JOINTS = slice(LEG_JOINT_COUNT, -1)

# What a controller carries from one step to the next. An export lists the keys, in order, as its `state_layout`.
State = dict[str, Tensor]


class SensorReadings(NamedTuple):
    """All proprioceptive measurements of the robot. Joints are ordered as in `Robot.servos`.

    Attributes:
        joint_pos: The joint positions, `(batch, joint_count)`, rad.
        joint_vel: The joint velocities, `(batch, joint_count)`, rad/s.
        tilt: The trunk's roll and pitch, `(batch, 2)`, rad.
        gyro_b: The trunk's angular velocity, `(batch, 3)`, rad/s.
    """

    joint_pos: Tensor
    joint_vel: Tensor
    tilt: Tensor
    gyro_b: Tensor


class EndEffectorCommand(NamedTuple):
    """A low-level command that gives the arm a gripper pose, as in VBC.

    Attributes:
        velocity: The forward speed (m/s) and yaw rate (rad/s), `(batch, 2)`. Exactly zero means stand.
        goal_pos_h: The goal position of the gripper point, `(batch, 3)`, m.
        goal_rpy_h: The goal roll, pitch and yaw of the gripper, `(batch, 3)`, rad.
        close: The gripper command, `(batch, 1)`: 1 closes it and 0 opens it.
        glide: The fraction of the distance to the goal that is covered per control step, `(batch, 1)`.
            A value of 1 follows the goal immediately.
    """

    velocity: Tensor
    goal_pos_h: Tensor
    goal_rpy_h: Tensor
    close: Tensor
    glide: Tensor


class JointCommand(NamedTuple):
    """A low-level command that gives the arm joint positions, as in SLIM.

    Attributes:
        velocity: The forward speed (m/s) and yaw rate (rad/s), `(batch, 2)`. Exactly zero means stand.
        arm_pos: The arm's joint positions without the gripper's, `(batch, arm_joint_count)`, rad.
        close: The gripper command, `(batch, 1)`: 1 closes it and 0 opens it.
    """

    velocity: Tensor
    arm_pos: Tensor
    close: Tensor


LowLevelCommand = EndEffectorCommand | JointCommand


class JointTargets(NamedTuple):
    """The inputs of each joint's PD controller, which applies `stiffness (pos - q) + damping (vel - dq) + torque`.

    Attributes:
        pos: The position targets, `(batch, joint_count)`, rad.
        vel: The velocity targets, `(batch, joint_count)`, rad/s.
        torque: The feed-forward torques, `(batch, joint_count)`, N m. They hold the arm against gravity and squeeze
            the gripper.
    """

    pos: Tensor
    vel: Tensor
    torque: Tensor


class EstimatedPose(NamedTuple):
    """The robot's own estimate of its trunk and gripper poses, in the heading frame.

    Attributes:
        trunk_pos_h: The trunk's position, `(batch, 3)`, m.
        trunk_rot_h: The trunk's rotation matrix, `(batch, 3, 3)`.
        gripper_pos_h: The gripper point's position, `(batch, 3)`, m.
        gripper_rot_h: The gripper's rotation matrix, `(batch, 3, 3)`.
    """

    trunk_pos_h: Tensor
    trunk_rot_h: Tensor
    gripper_pos_h: Tensor
    gripper_rot_h: Tensor


def register_constant_buffers(module: nn.Module, **constants: object) -> None:
    """Register `constants` as float32 buffers, so that they follow `module` to its device, file and ONNX graph."""
    for name, value in constants.items():
        module.register_buffer(name, torch.as_tensor(value, dtype=torch.float32).clone().contiguous())


def replace_state_rows(state: State, indices: Tensor, new_rows: State) -> State:
    """Return a copy of `state` whose rows at `indices` come from `new_rows`. No tensor of `state` is modified."""
    return {name: value.index_copy(0, indices, new_rows[name]) for name, value in state.items()}
