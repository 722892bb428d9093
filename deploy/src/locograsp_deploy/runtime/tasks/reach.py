"""Moving the arm to a goal, verified by the encoders and forward kinematics."""

import math
from typing import override

import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.geometry import make_transform
from locograsp_deploy.runtime.estimator import ARM_JOINTS, StateEstimator
from locograsp_deploy.runtime.tasks.arm_motions import get_arm_fields, move_arm_until_obstructed, retract_arm
from locograsp_deploy.runtime.tasks.base import CommandGenerator, RobotTask, TaskFailedError, stand_still
from locograsp_deploy.runtime.tasks.context import TaskContext

POSITION_TOLERANCE_M = 0.05
ORIENTATION_TOLERANCE_RAD = 0.3
JOINT_TOLERANCE_RAD = 0.08
CONVERGENCE_TIMEOUT_S = 1.5
BOUND_TOLERANCE = 1e-6  # A goal may exceed a bound by this rounding error.
MAX_QUOTED_NAME_LENGTH = 40


def describe_goal_error(estimator: StateEstimator, goal: NamedArrays) -> str | None:
    """Describe the first field of `goal` that the measured arm misses, or return None if it meets them all."""
    gripper_h = estimator.compute_gripper_h()
    if "goal_pos_h" in goal:
        distance = np.linalg.norm(gripper_h[:3, 3] - goal["goal_pos_h"])
        if distance > POSITION_TOLERANCE_M:
            return f"the gripper stopped {distance:.2f} m from its goal (tolerance {POSITION_TOLERANCE_M} m)"
    if "goal_rpy_h" in goal:
        rotation = make_transform(np.zeros(3), goal["goal_rpy_h"])[:3, :3].T @ gripper_h[:3, :3]
        angle = math.acos(np.clip((np.trace(rotation) - 1) / 2, -1, 1))
        if angle > ORIENTATION_TOLERANCE_RAD:
            return f"the gripper's orientation is {angle:.2f} rad from its goal (tolerance {ORIENTATION_TOLERANCE_RAD})"
    if "arm_pos" in goal:
        errors = abs(estimator.joint_pos[ARM_JOINTS] - goal["arm_pos"])
        if errors.max() > JOINT_TOLERANCE_RAD:
            joint_name = f"arm joint {errors.argmax() + 1}"
            return f"{joint_name} stopped {errors.max():.2f} rad from its goal (tolerance {JOINT_TOLERANCE_RAD})"
    return None


def _approach_goal(context: TaskContext, goal: NamedArrays) -> CommandGenerator:
    yield from move_arm_until_obstructed(context, goal)
    for command in stand_still(context, CONVERGENCE_TIMEOUT_S):
        goal_error = describe_goal_error(context.estimator, goal)
        if goal_error is None:
            return
        yield command
    raise TaskFailedError(f"{goal_error}; the goal is out of reach or obstructed")


class ReachRequest(RobotTask, tag="reach"):
    """Sets VBC's `goal_pos_h` and `goal_rpy_h`, or SLIM's `arm_pos`, within the trained range.

    If the arm is obstructed or stops short, it returns to the command at which it started.
    """

    fields: dict[str, list[float]]

    @override
    def check_preconditions(self, context: TaskContext) -> None:
        # Only the arm's fields have a rate limit.
        arm_bounds = {name: bounds for name, bounds in context.command_limiter.bounds.items() if bounds.step < math.inf}
        for name, value in self.fields.items():
            if name not in arm_bounds:
                accepted_names = " and ".join(arm_bounds)
                raise InputError(f"this policy's arm takes {accepted_names}, and no {name[:MAX_QUOTED_NAME_LENGTH]}")
            low = list(arm_bounds[name].low)
            high = list(arm_bounds[name].high)
            requirement = f"{name} must be {len(low)} numbers from {low} to {high}"
            if len(value) != len(low):
                raise InputError(f"{requirement}, and has {len(value)}")
            if not np.allclose(value, np.clip(value, low, high), rtol=0, atol=BOUND_TOLERANCE):
                raise InputError(f"{requirement}, and is {value}")

    @override
    def execute_task(self, context: TaskContext) -> CommandGenerator:
        start_fields = get_arm_fields(context.command)
        goal = {name: np.array(value) for name, value in self.fields.items()}
        try:
            yield from _approach_goal(context, goal)
        except TaskFailedError:
            yield from retract_arm(context, start_fields)
            raise
