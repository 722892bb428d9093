"""Closing and opening the gripper, verified by its encoder."""

from typing import ClassVar, override

import numpy as np

from locograsp_deploy.control.command_limiter import make_standing_command
from locograsp_deploy.runtime.tasks.base import (
    DROP_CAUSE,
    CommandGenerator,
    RobotTask,
    TaskFailedError,
    count_decisions,
)
from locograsp_deploy.runtime.tasks.context import TaskContext

STROKE_TIMEOUT_S = 3.0
MIN_RELEASED_OPENING = 0.8  # fraction of the gripper's travel
MAX_GRIPPING_OPENING = 0.95  # fraction of the gripper's travel


def open_gripper(context: TaskContext) -> CommandGenerator:
    """Open the gripper, and raise `TaskFailedError` if its encoder does not follow."""
    estimator = context.estimator
    for _ in range(count_decisions(STROKE_TIMEOUT_S)):
        yield make_standing_command(context.command) | {"close": np.zeros(1)}
        if estimator.grasp_h is None and estimator.opening >= MIN_RELEASED_OPENING:
            return
    raise TaskFailedError(
        f"the gripper opened to only {estimator.opening:.0%} of its travel; clear what blocks its jaws"
    )


def close_gripper(context: TaskContext) -> CommandGenerator:
    """Close the gripper until it stops. If it does not move, open it again and raise `TaskFailedError`."""
    estimator = context.estimator
    for _ in range(count_decisions(STROKE_TIMEOUT_S)):
        yield make_standing_command(context.command) | {"close": np.ones(1)}
        if estimator.has_settled and estimator.opening <= MAX_GRIPPING_OPENING:
            return
    opening = estimator.opening
    yield from open_gripper(context)
    raise TaskFailedError(
        f"the gripper did not close: it was at {opening:.0%} of its travel after {STROKE_TIMEOUT_S:.0f} s"
    )


class GripRequest(RobotTask, tag="grip"):
    """Closes or opens the gripper. The result's `holding` says whether an object keeps the jaws apart."""

    fails_on_drop: ClassVar[bool] = False  # An earlier drop is reported only after the gripper has moved.

    close: bool

    @override
    def execute_task(self, context: TaskContext) -> CommandGenerator:
        estimator = context.estimator
        has_dropped = estimator.has_dropped
        estimator.has_dropped = False
        if self.close:
            yield from close_gripper(context)
        else:
            yield from open_gripper(context)
        if has_dropped:
            raise TaskFailedError(DROP_CAUSE)
        context.result = {"holding": estimator.is_holding}
