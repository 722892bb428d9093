"""The task that sweeps the arm's joints, so that their dynamics can be identified from its recording."""

import math
from typing import override

import numpy as np

from locograsp_deploy.common.constants import DECISION_PERIOD_S, LEG_JOINT_COUNT
from locograsp_deploy.common.manifest import Manifest
from locograsp_deploy.control.command_limiter import EXCITATION_ARM_SPEED
from locograsp_deploy.control.motions import ARM_TRACKING_TOLERANCE
from locograsp_deploy.runtime.estimator import StateEstimator
from locograsp_deploy.runtime.tasks.base import CommandGenerator, RobotTask, TaskFailedError, count_decisions
from locograsp_deploy.runtime.tasks.context import TaskContext

AMPLITUDE = 0.3  # rad; it is over `ARM_TRACKING_TOLERANCE`, so that a blocked joint is detected
MAX_GRIPPER_CLOSURE = 0.8  # of the stroke, so that the jaws never meet
START_FREQUENCY_HZ = 0.2
END_FREQUENCY_HZ = 2.5
SWEEP_DURATION_S = 10.0
SWEEP_COUNT = 3
DURATION_S = SWEEP_COUNT * SWEEP_DURATION_S
FADE_IN_DURATION_S = 1.0
MIN_HEIGHT_CHANGE_M = 0.02
# Each joint sweeps this fraction slower than the one before, so that no two joints' motions are correlated.
FREQUENCY_DECREMENT = 0.07


def compute_gain_scale(manifest: Manifest) -> np.ndarray:
    """Return the factor on the gains of each of the arm's joints, so that none saturates before it counts as blocked.

    Lower gains also make friction and inertia cause errors that the encoders can resolve.
    """
    joints = manifest.joints[LEG_JOINT_COUNT:]
    scales = [joint.torque / (ARM_TRACKING_TOLERANCE * joint.per_radian * joint.stiffness) for joint in joints]
    return np.minimum(scales, 1)


def _find_raising_directions(manifest: Manifest, estimator: StateEstimator) -> np.ndarray:
    """Return the sign in which each of the arm's joints raises the gripper from its default pose, or else 0."""
    default_pos = np.array([joint.default for joint in manifest.joints])
    height_changes = []
    for offset in AMPLITUDE * np.eye(len(default_pos))[LEG_JOINT_COUNT:]:
        change_h = estimator.compute_gripper_h(default_pos + offset) - estimator.compute_gripper_h(default_pos - offset)
        height_changes.append(change_h[2, 3])
    return np.where(np.abs(height_changes) > MIN_HEIGHT_CHANGE_M, np.sign(height_changes), 0)


def compute_sweep_targets(manifest: Manifest, estimator: StateEstimator) -> np.ndarray:
    """Return the targets of the arm and the gripper, `(decisions, joints)`, in rad or m.

    They are exponential frequency sweeps, whose amplitude falls so that no target exceeds `EXCITATION_ARM_SPEED`. A
    joint that changes the gripper's height sweeps only upwards from the default pose, which is close to the trunk.
    """
    joints = manifest.joints[LEG_JOINT_COUNT:]
    default_pos = np.array([joint.default for joint in joints])
    low, high = np.array([joint.range for joint in joints]).T
    narrowest_pos = default_pos[-1] + MAX_GRIPPER_CLOSURE * (manifest.gripper_closed - default_pos[-1])
    low[-1], high[-1] = sorted((default_pos[-1], narrowest_pos))
    amplitudes = np.minimum([AMPLITUDE * joint.per_radian for joint in joints], (high - low) / 2)
    centers = default_pos + amplitudes * _find_raising_directions(manifest, estimator)
    centers = centers.clip(low + amplitudes, high - amplitudes)

    time = DECISION_PERIOD_S * np.arange(count_decisions(DURATION_S))[:, None]
    sweep_progress = time % SWEEP_DURATION_S / SWEEP_DURATION_S
    frequency_hz = START_FREQUENCY_HZ * (END_FREQUENCY_HZ / START_FREQUENCY_HZ) ** sweep_progress
    angular_frequency = math.tau * frequency_hz * (1 - FREQUENCY_DECREMENT) ** np.arange(len(joints))
    phase = DECISION_PERIOD_S * np.cumsum(angular_frequency, axis=0)
    speed_scale = np.minimum(EXCITATION_ARM_SPEED / (AMPLITUDE * angular_frequency), 1)
    targets = centers + amplitudes * speed_scale * np.sin(phase)
    fade_in = np.minimum(time / FADE_IN_DURATION_S, 1)
    return default_pos + fade_in * (targets - default_pos)


class ExcitationTask(RobotTask, tag="excitation"):
    """Follows `compute_sweep_targets`, and fails if a joint does not. It cannot be requested over HTTP."""

    @override
    def execute_task(self, context: TaskContext) -> CommandGenerator:
        for arm_pos in compute_sweep_targets(context.manifest, context.estimator):
            yield context.command_limiter.step_towards(context.command, {"arm_pos": arm_pos}, step_scale=1)
            _check_joints_follow(context)


def _check_joints_follow(context: TaskContext) -> None:
    arm_joints = context.manifest.joints[LEG_JOINT_COUNT:-1]  # A gripper's servo may be far slower than the sweep.
    for sample in context.samples:
        errors = abs(sample.signals["target_pos"] - sample.signals["joint_pos"])[LEG_JOINT_COUNT:-1]
        if errors.max() > ARM_TRACKING_TOLERANCE:
            joint = arm_joints[errors.argmax()]
            raise TaskFailedError(f"{joint.joint} is {errors.max():.2f} rad from its target, so it may be obstructed")
