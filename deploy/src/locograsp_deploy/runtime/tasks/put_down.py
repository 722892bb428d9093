"""Lowering a held object onto a surface, which the arm's deflection detects."""

from collections.abc import Generator
from typing import ClassVar, override

import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.control.command_limiter import make_standing_command
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.geometry import compute_rpy
from locograsp_deploy.runtime.tasks.arm_motions import (
    get_arm_fields,
    move_arm,
    move_arm_until_obstructed,
    raise_gripper,
    retract_arm,
    solve_arm_fields,
    withdraw_arm,
)
from locograsp_deploy.runtime.tasks.base import (
    DROP_CAUSE,
    SETTLING_TIME_S,
    CommandGenerator,
    RobotTask,
    TaskFailedError,
    stand_still,
)
from locograsp_deploy.runtime.tasks.context import TaskContext
from locograsp_deploy.runtime.tasks.grip import open_gripper

DESCENT_STEP_M = 0.01  # per decision
CONTACT_DEFLECTION_M = 0.012
BASELINE_TIME_S = 1.0
CONFIRMATION_TIME_S = 0.5
UNLOADING_HEIGHT_M = 0.005
JAW_CLEARANCE_M = 0.015
GRIPPER_SETTLING_TIME_S = 1.0  # A gripper that has just closed needs this long to show whether it holds an object.
MAX_FLOOR_CLEARANCE_M = 0.06
MIN_JOINT_COMMAND_REACH_M = 0.48  # ahead of the trunk's origin, so that SLIM's gripper descends clear of the head


def _move_above_grasp(context: TaskContext, grasp_h: np.ndarray, position_h: np.ndarray) -> CommandGenerator:
    fields = solve_arm_fields(context, position_h)
    if "goal_rpy_h" in context.command:
        fields["goal_rpy_h"] = np.array(compute_rpy(grasp_h))
    yield from move_arm_until_obstructed(context, fields)


def _measure_vertical_deflection(context: TaskContext, duration_s: float) -> Generator[NamedArrays, None, float]:
    """Hold still for `duration_s`, and return the gripper's mean upward deflection in m."""
    deflections = []
    for command in stand_still(context, duration_s):
        yield command
        deflections.append(context.estimator.compute_deflection_h()[2])
    return float(np.mean(deflections))


def _lower_object(context: TaskContext, grasp_h: np.ndarray) -> CommandGenerator:
    """Descend over the grasp's position until a surface carries the object. Raise `TaskFailedError` if none does."""
    estimator = context.estimator
    x, y = grasp_h[:2, 3]
    if "arm_pos" in context.command:
        x = max(x, MIN_JOINT_COMMAND_REACH_M)
    start_height = estimator.compute_gripper_h()[2, 3]
    yield from _move_above_grasp(context, grasp_h, np.array((x, y, start_height)))

    # A standing robot drifts, so not even the grasp's height is known to be a surface. Only contact ends the descent.
    free_deflection = yield from _measure_vertical_deflection(context, BASELINE_TIME_S)
    contact_deflection = free_deflection + CONTACT_DEFLECTION_M
    for height in np.arange(start_height, 0.0, -DESCENT_STEP_M):
        yield make_standing_command(context.command) | solve_arm_fields(context, np.array((x, y, height)))
        if estimator.has_dropped:
            return
        if estimator.compute_deflection_h()[2] < contact_deflection:
            continue
        # One decision's reading has several mm of noise, and a false contact would drop the object.
        deflection = yield from _measure_vertical_deflection(context, CONFIRMATION_TIME_S)
        if deflection > contact_deflection:
            # The command has run ahead of the gripper, and would go on pressing the object into the surface.
            unloaded_height = estimator.compute_gripper_h()[2, 3] + UNLOADING_HEIGHT_M
            yield from move_arm(context, solve_arm_fields(context, np.array((x, y, unloaded_height))))
            return
    yield from stand_still(context, SETTLING_TIME_S)
    measured_height = estimator.compute_gripper_h()[2, 3]
    if measured_height > MAX_FLOOR_CLEARANCE_M:
        raise TaskFailedError(
            f"the gripper met no surface, and cannot go below {measured_height:.2f} m; it keeps the object"
        )


def _release_object(context: TaskContext) -> CommandGenerator:
    try:
        yield from open_gripper(context)
    except TaskFailedError:
        yield from raise_gripper(context, JAW_CLEARANCE_M)  # Friction on the surface can stall the jaws.
        yield from open_gripper(context)


class PutDownRequest(RobotTask, tag="put_down"):
    """Lowers the held object, releases it, and withdraws the arm. An empty gripper only opens and withdraws."""

    fails_on_drop: ClassVar[bool] = False  # A drop is reported only after the arm has withdrawn.

    @override
    def check_preconditions(self, context: TaskContext) -> None:
        if not context.is_gripper_closed:
            raise InputError("the gripper is open, so there is nothing to put down; pick an object first")

    @override
    def execute_task(self, context: TaskContext) -> CommandGenerator:
        estimator = context.estimator
        yield from stand_still(context, GRIPPER_SETTLING_TIME_S)
        if estimator.grasp_h is not None and estimator.is_holding:
            start_fields = get_arm_fields(context.command)
            try:
                yield from _lower_object(context, estimator.grasp_h)
            except TaskFailedError:
                yield from retract_arm(context, start_fields)
                raise
        has_dropped = estimator.has_dropped
        yield from _release_object(context)
        yield from withdraw_arm(context)
        if has_dropped:
            raise TaskFailedError(DROP_CAUSE)
