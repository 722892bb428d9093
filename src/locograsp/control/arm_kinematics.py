"""Forward kinematics, damped least-squares inverse kinematics (IK) and gravity compensation of the arm."""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from locograsp.control.types import CONTROL_PERIOD, register_constant_buffers
from locograsp.robots import Robot
from locograsp.robots.robot import ARM, GRIPPER_SITE
from locograsp.utils.constants import GRAVITY
from locograsp.utils.rotations import compute_rotation_error

IK_DAMPING = 0.05  # m/rad
MAX_POSITION_ERROR = 0.08  # m per step; an unreachable goal would otherwise make the stretched arm oscillate
JOINT_LIMIT_MARGIN = 0.01  # rad


@dataclass
class InverseKinematicsConfig:
    """The parameters of damped least-squares inverse kinematics.

    Args:
        gain: Inverse kinematics removes this fraction of the pose error per step. A gain under 1 filters sensor noise.
        orientation_weight: This is the weight of the orientation error, in m per rad. It is small, so that position
            has priority where a pose is unreachable.
    """

    gain: float = 0.7
    orientation_weight: float = 0.15


class ArmPose(NamedTuple):
    """The result of forward kinematics, in the trunk frame.

    Attributes:
        links: Each link's transform, `(batch, joint_count, 3, 4)`.
        pos_b: The gripper point's position, `(batch, 3)`, m.
        rot_b: The gripper's rotation matrix, `(batch, 3, 3)`.
    """

    links: Tensor
    pos_b: Tensor
    rot_b: Tensor


def _make_transform(pos: np.ndarray, quat: np.ndarray) -> np.ndarray:
    """Return the homogeneous 4x4 transform of a position and a `wxyz` quaternion."""
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_quat(quat, scalar_first=True).as_matrix()
    transform[:3, 3] = pos
    return transform


def _compute_transform_terms(model: mujoco.MjModel, joint_id: int) -> np.ndarray:
    """Return the coefficients of 1, cos q and sin q in a link's transform from its parent, `(3, 16)`.

    By Rodrigues' formula, the transform is linear in these three functions of the joint position q.
    """
    link = model.body(model.jnt_bodyid[joint_id])
    cross_matrix = np.pad(np.cross(np.eye(3), model.jnt_axis[joint_id]), (0, 1))
    squared = cross_matrix @ cross_matrix
    rotation_terms = np.stack((np.eye(4) + squared, -squared, cross_matrix))
    return (_make_transform(link.pos, link.quat) @ rotation_terms).reshape(3, 16)


def _compute_link_inertia(model: mujoco.MjModel, body_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each link's mass, kg, and its homogeneous center of mass in its own frame, `(link_count, 4)`, m.

    The last link includes the gripper's jaws, at the model's reference joint positions.
    """
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    last_link = data.body(body_ids[-1])
    masses = model.body_mass[body_ids]
    masses[-1] = model.body_subtreemass[body_ids[-1]]
    centers = model.body_ipos[body_ids]
    centers[-1] = (last_link.subtree_com - last_link.xpos) @ last_link.xmat.reshape(3, 3)
    return masses, np.pad(centers, ((0, 0), (0, 1)), constant_values=1)


def solve_positive_definite(matrix: Tensor, vector: Tensor) -> Tensor:
    """Solve `matrix @ x = vector` for a positive definite `matrix`, `(batch, n, n)`, and `vector`, `(batch, n)`.

    This uses Gauss-Jordan elimination, because ONNX has no linear solver. Such a matrix needs no pivoting.
    """
    augmented = torch.cat((matrix, vector.unsqueeze(-1)), -1)
    rows = augmented.permute(1, 2, 0).contiguous()  # The batch axis goes last, so that the operations vectorize.
    for _ in range(matrix.shape[-1]):
        # Each pass eliminates the first column and moves the pivot row to the end.
        pivot_row = rows[:1, 1:] / rows[:1, :1]
        rows = torch.cat((rows[1:, 1:] - rows[1:, :1] * pivot_row, pivot_row))
    return rows[:, 0].T


class ArmKinematics(nn.Module):
    """The kinematic chain of the arm's joints, without the gripper's joint, in the trunk frame.

    Attributes:
        joint_limits: The lower and upper limits, less a margin, `(2, joint_count)`, rad.
        max_joint_step: How far each joint can move in one control step, `(joint_count,)`, rad.
    """

    transform_terms: Tensor
    joint_axes: Tensor
    tool_transform: Tensor
    joint_limits: Tensor
    max_joint_step: Tensor
    error_weights: Tensor
    damping: Tensor
    link_masses: Tensor
    link_centers: Tensor

    def __init__(self, robot: Robot, ik_config: InverseKinematicsConfig | None = None) -> None:
        """Read the chain from the robot's MuJoCo model."""
        super().__init__()
        self.ik_config = ik_config or InverseKinematicsConfig()
        model = robot.model
        servos = robot.arm.servos[:-1]
        joint_ids = [model.joint(servo.joint).id for servo in servos]
        site = model.site(ARM + GRIPPER_SITE)
        joint_limits = model.jnt_range[joint_ids] + np.array((JOINT_LIMIT_MARGIN, -JOINT_LIMIT_MARGIN))
        link_masses, link_centers = _compute_link_inertia(model, model.jnt_bodyid[joint_ids])
        register_constant_buffers(
            self,
            transform_terms=np.array([_compute_transform_terms(model, joint_id) for joint_id in joint_ids]),
            joint_axes=model.jnt_axis[joint_ids],
            tool_transform=_make_transform(site.pos, site.quat),
            joint_limits=joint_limits.T,
            max_joint_step=[servo.speed * CONTROL_PERIOD for servo in servos],
            error_weights=np.repeat((1.0, self.ik_config.orientation_weight), 3),
            damping=IK_DAMPING**2 * np.eye(len(joint_ids)),
            link_masses=link_masses,
            link_centers=link_centers,
        )

    def forward(self, joint_pos: Tensor) -> ArmPose:
        """Compute forward kinematics for `joint_pos`, `(batch, joint_count)`, rad."""
        basis = torch.stack((torch.ones_like(joint_pos), joint_pos.cos(), joint_pos.sin()), -1)
        local_transforms = (basis.transpose(0, 1) @ self.transform_terms).unflatten(-1, (4, 4))
        link_transforms = [local_transforms[0, :, :3]]
        for local_transform in local_transforms.unbind()[1:]:
            link_transforms.append(link_transforms[-1] @ local_transform)
        gripper_transform = link_transforms[-1] @ self.tool_transform
        return ArmPose(torch.stack(link_transforms, 1), gripper_transform[..., 3], gripper_transform[..., :3])

    def _compute_joint_axes(self, pose: ArmPose) -> Tensor:
        """Return the joint axes in the trunk frame, `(batch, joint_count, 3)`."""
        return (pose.links[..., :3] * self.joint_axes[:, None]).sum(-1)

    def compute_jacobian(self, pose: ArmPose) -> Tensor:
        """Return the gripper's linear and angular velocity per unit joint velocity, `(batch, joint_count, 6)`."""
        axes_b = self._compute_joint_axes(pose)
        lever_arms_b = pose.pos_b[:, None] - pose.links[..., 3]
        return torch.cat((torch.linalg.cross(axes_b, lever_arms_b), axes_b), -1)

    def compute_ik_step(self, joint_pos: Tensor, pose: ArmPose, goal_pos_b: Tensor, goal_rot_b: Tensor) -> Tensor:
        """Return the joint positions one control step nearer the goal, within the position and speed limits.

        Args:
            joint_pos: The current joint positions, `(batch, joint_count)`, rad.
            pose: The forward kinematics of `joint_pos`.
            goal_pos_b: The goal position of the gripper point, `(batch, 3)`, m.
            goal_rot_b: The goal rotation matrix of the gripper, `(batch, 3, 3)`.
        """
        position_error = goal_pos_b - pose.pos_b
        distance = position_error.norm(dim=-1, keepdim=True)
        position_error = position_error * (MAX_POSITION_ERROR / distance.clamp(min=MAX_POSITION_ERROR))
        rotation_error = compute_rotation_error(goal_rot_b, pose.rot_b)
        error = torch.cat((position_error, rotation_error), -1) * self.error_weights
        jacobian = self.compute_jacobian(pose) * self.error_weights
        descent = (jacobian @ error.unsqueeze(-1)).squeeze(-1)

        # A joint that is driven into its limit is excluded, so that the other joints compensate for it.
        lower_limits, upper_limits = self.joint_limits
        is_blocked_below = (joint_pos <= lower_limits) & (descent < 0)
        is_blocked_above = (joint_pos >= upper_limits) & (descent > 0)
        is_blocked = is_blocked_below | is_blocked_above
        jacobian = jacobian.masked_fill(is_blocked.unsqueeze(-1), 0.0)
        descent = descent.masked_fill(is_blocked, 0.0)

        step = self.ik_config.gain * solve_positive_definite(jacobian @ jacobian.mT + self.damping, descent)
        speed_ratio = (step.abs() / self.max_joint_step).amax(-1, keepdim=True)
        step = step / speed_ratio.clamp(min=1)
        return torch.clamp(joint_pos + step, lower_limits, upper_limits)

    def compute_gravity_torque(self, pose: ArmPose, up_b: Tensor) -> Tensor:
        """Return the torque that holds the arm against gravity, `(batch, joint_count)`, N m.

        Args:
            pose: The forward kinematics of the arm.
            up_b: The unit vector opposite to gravity, `(batch, 3)`.
        """
        masses = self.link_masses[:, None]
        mass_moments_b = (pose.links * self.link_centers[:, None]).sum(-1) * masses
        subtree_matrix = torch.ones_like(self.damping).triu()  # Row i selects the links that joint i carries.
        subtree_moments_b = subtree_matrix @ mass_moments_b - (subtree_matrix @ masses) * pose.links[..., 3]
        acceleration_b = GRAVITY * up_b[:, None].expand_as(subtree_moments_b)
        torques_b = torch.linalg.cross(subtree_moments_b, acceleration_b)
        return (torques_b * self._compute_joint_axes(pose)).sum(-1)
