"""The proprioceptive observation of a high-level policy. It uses only quantities that the robot measures."""

from torch import Tensor

from locograsp.control.arm_kinematics import ArmKinematics
from locograsp.control.low_level import FEEDBACK_KEYS
from locograsp.control.state_estimation import compute_trunk_position, compute_trunk_rotation
from locograsp.control.types import ARM_JOINTS, LEG_JOINT_COUNT, EstimatedPose, State
from locograsp.utils.rotations import apply_rotation


def estimate_robot_pose(arm: ArmKinematics, joint_pos: Tensor, low_level_state: State) -> EstimatedPose:
    """Return the trunk and gripper poses from `joint_pos`, `(batch, joint_count)`, and the low-level estimates."""
    trunk_pos_h = compute_trunk_position(low_level_state["height"])
    trunk_rot_h = compute_trunk_rotation(low_level_state["tilt"])
    arm_pose = arm(joint_pos[:, ARM_JOINTS])
    return EstimatedPose(
        trunk_pos_h=trunk_pos_h,
        trunk_rot_h=trunk_rot_h,
        gripper_pos_h=trunk_pos_h + apply_rotation(trunk_rot_h, arm_pose.pos_b),
        gripper_rot_h=trunk_rot_h @ arm_pose.rot_b,
    )


def compute_proprioception_terms(
    relative_joint_pos: Tensor,
    joint_vel: Tensor,
    pose: EstimatedPose,
    command_terms: dict[str, Tensor],
    low_level_state: State,
) -> dict[str, Tensor]:
    """Return the named terms of the `proprio` group in order, each `(batch, size)`.

    Args:
        relative_joint_pos: The joint positions minus the default pose, `(batch, joint_count)`, rad.
        joint_vel: The joint velocities, `(batch, joint_count)`, rad/s. Those of the arm and gripper are observed.
        pose: The estimated pose. The gripper's rotation is observed as its x and z axes.
        command_terms: The terms that describe the policy's current command and previous action.
        low_level_state: The low-level state, of which only `FEEDBACK_KEYS` are read.
    """
    measured_terms = {
        "joint_pos": relative_joint_pos,
        "arm_vel": joint_vel[:, LEG_JOINT_COUNT:],
        "gripper_pos_h": pose.gripper_pos_h,
        "gripper_rot_h": pose.gripper_rot_h[..., ::2].flatten(1),
    }
    feedback_terms = {name: low_level_state[name] for name in FEEDBACK_KEYS}
    return measured_terms | command_terms | feedback_terms
