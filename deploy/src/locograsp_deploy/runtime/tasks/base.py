"""The base class of tasks. A task is a generator that yields one command per decision."""

from collections.abc import Generator
from typing import ClassVar

from msgspec import Struct

from locograsp_deploy.common.constants import DECISION_PERIOD_S, NamedArrays
from locograsp_deploy.control.command_limiter import make_standing_command
from locograsp_deploy.runtime.tasks.context import TaskContext

CommandGenerator = Generator[NamedArrays]
SETTLING_TIME_S = 0.5
DROP_CAUSE = "the object was dropped: the jaws that held it are now shut"


class TaskFailedError(Exception):
    """The task did not succeed. The robot has backed off, and is ready for another task."""


def count_decisions(duration_s: float) -> int:
    """Return the number of decisions in `duration_s`."""
    return round(duration_s / DECISION_PERIOD_S)


def stand_still(context: TaskContext, duration_s: float) -> CommandGenerator:
    """Keep the arm's command, at zero velocity, for `duration_s`."""
    for _ in range(count_decisions(duration_s)):
        yield make_standing_command(context.command)


class RobotTask(Struct, tag_field="task", forbid_unknown_fields=True):
    """A task's parameters, as they arrive over HTTP. Each subclass sets its `tag`, and implements `execute_task`."""

    fails_on_drop: ClassVar[bool] = True  # It is False for tasks that handle a dropped object themselves.

    @property
    def name(self) -> str:
        """The task's tag, which names it in requests and in the status."""
        return str(self.__struct_config__.tag)

    def check_preconditions(self, context: TaskContext) -> None:
        """Raise `InputError` if the task cannot start. Nothing has moved yet."""

    def execute_task(self, context: TaskContext) -> CommandGenerator:
        """Yield the task's commands. If its measured outcome is a failure, back off and raise `TaskFailedError`."""
        raise NotImplementedError

    def generate_commands(self, context: TaskContext) -> CommandGenerator:
        """Yield the commands of `execute_task`, and fail if a held object is dropped."""
        estimator = context.estimator
        for command in self.execute_task(context):
            yield command
            if self.fails_on_drop and estimator.has_dropped:
                estimator.has_dropped = False  # Each drop is reported once.
                yield from stand_still(context, SETTLING_TIME_S)
                raise TaskFailedError(DROP_CAUSE)
