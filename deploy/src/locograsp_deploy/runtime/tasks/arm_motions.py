"""The arm motions that tasks share, and the detection of an obstructed arm."""

import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.control.command_limiter import are_commands_equal, make_standing_command
from locograsp_deploy.perception.geometry import compute_rpy
from locograsp_deploy.runtime.estimator import ARM_JOINTS, StateEstimator
from locograsp_deploy.runtime.tasks.base import SETTLING_TIME_S, CommandGenerator, TaskFailedError, stand_still
from locograsp_deploy.runtime.tasks.context import TaskContext

DEFAULT_STEP_SCALE = 0.7  # fraction of the greatest trained step per decision
MAX_DEFLECTION_M = 0.04
DEFLECTION_MARGIN_M = 0.02
MAX_RETRACTION_DEFLECTION_M = 0.15
WITHDRAWAL_HEIGHT_M = 0.15
IK_MAX_ITERATIONS = 20
IK_TOLERANCE_M = 0.001
IK_DAMPING = 0.05
IK_MAX_STEP_M = 0.05
IK_FINITE_DIFFERENCE_RAD = 1e-3


def get_arm_fields(command: NamedArrays) -> NamedArrays:
    """Return the fields of `command` that position the arm."""
    return {name: value for name, value in command.items() if name not in ("velocity", "close")}


def make_gripper_goal(gripper_h: np.ndarray) -> NamedArrays:
    """Return the command fields `goal_pos_h` and `goal_rpy_h` of the 4x4 transform `gripper_h`."""
    return {"goal_pos_h": gripper_h[:3, 3], "goal_rpy_h": np.array(compute_rpy(gripper_h))}


def solve_arm_fields(context: TaskContext, position_h: np.ndarray) -> NamedArrays:
    """Return the command fields that put the gripper at `position_h`, or as near as the trained range allows.

    For a policy with joint commands, this is damped least-squares inverse kinematics from the current command.
    """
    if "goal_pos_h" in context.command:
        return {"goal_pos_h": position_h}
    estimator = context.estimator
    bounds = context.command_limiter.bounds["arm_pos"]
    joint_pos = estimator.joint_pos.copy()
    joint_pos[ARM_JOINTS] = context.command["arm_pos"]
    perturbations = IK_FINITE_DIFFERENCE_RAD * np.eye(len(joint_pos))[ARM_JOINTS]
    for _ in range(IK_MAX_ITERATIONS):
        current_h = estimator.compute_gripper_h(joint_pos)[:3, 3]
        error = (position_h - current_h).clip(-IK_MAX_STEP_M, IK_MAX_STEP_M)
        if abs(error).max() < IK_TOLERANCE_M:
            break
        perturbed_h = np.array([estimator.compute_gripper_h(joint_pos + offset)[:3, 3] for offset in perturbations])
        jacobian = (perturbed_h - current_h).T / IK_FINITE_DIFFERENCE_RAD
        step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + IK_DAMPING**2 * np.eye(3), error)
        joint_pos[ARM_JOINTS] = np.clip(joint_pos[ARM_JOINTS] + step, bounds.low, bounds.high)
    return {"arm_pos": joint_pos[ARM_JOINTS]}


def _measure_deflection(estimator: StateEstimator) -> float:
    return float(np.linalg.norm(estimator.compute_deflection_h()))


class ObstructionDetector:
    """Detects that an obstacle displaces the gripper from its servo targets."""

    def __init__(self, estimator: StateEstimator) -> None:
        """Allow the present deflection too, so that an arm that is already deflected can be moved clear."""
        self._estimator = estimator
        self._max_deflection_m = max(MAX_DEFLECTION_M, _measure_deflection(estimator) + DEFLECTION_MARGIN_M)

    def check_arm_clear(self) -> None:
        """Raise `TaskFailedError` if the arm is obstructed."""
        deflection = _measure_deflection(self._estimator)
        if deflection > self._max_deflection_m:
            raise TaskFailedError(f"the arm is obstructed: the gripper was pushed {deflection:.2f} m off its path")


def move_arm(context: TaskContext, target: NamedArrays, step_scale: float = DEFAULT_STEP_SCALE) -> CommandGenerator:
    """Stand, bring the command fields in `target` to their values along a straight line, and let the arm settle."""
    while True:
        command = context.command_limiter.step_towards(make_standing_command(context.command), target, step_scale)
        if are_commands_equal(command, context.command):
            break
        yield command
    yield from stand_still(context, SETTLING_TIME_S)


def move_arm_until_obstructed(context: TaskContext, target: NamedArrays) -> CommandGenerator:
    """Move like `move_arm`, but raise `TaskFailedError` as soon as the arm is obstructed."""
    obstruction_detector = ObstructionDetector(context.estimator)
    for command in move_arm(context, target):
        yield command
        obstruction_detector.check_arm_clear()


def retract_arm(context: TaskContext, target: NamedArrays) -> CommandGenerator:
    """Back the arm off to `target`. If it is wedged, command its measured pose to unload it, and fail."""
    estimator = context.estimator
    for command in move_arm(context, target):
        yield command
        if _measure_deflection(estimator) > MAX_RETRACTION_DEFLECTION_M:
            measured = make_gripper_goal(estimator.compute_gripper_h()) | {"arm_pos": estimator.joint_pos[ARM_JOINTS]}
            yield from move_arm(context, {name: measured[name] for name in measured if name in target}, step_scale=1)
            raise TaskFailedError(
                "the arm is obstructed and cannot back off, so it holds where it is; free it by teleoperation"
            )


def raise_gripper(context: TaskContext, height_m: float) -> CommandGenerator:
    """Move the gripper to `height_m` above its measured position."""
    position_h = context.estimator.compute_gripper_h()[:3, 3] + (0, 0, height_m)
    yield from move_arm(context, solve_arm_fields(context, position_h))


def withdraw_arm(context: TaskContext) -> CommandGenerator:
    """Raise the gripper clear of what is around it, and return the arm to its default pose."""
    yield from raise_gripper(context, WITHDRAWAL_HEIGHT_M)
    yield from move_arm(context, get_arm_fields(context.command_limiter.default_command))
