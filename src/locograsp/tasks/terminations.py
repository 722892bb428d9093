"""Why an episode of a high-level task ended."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor


class TerminationReason(NamedTuple):
    """One way for an episode to end.

    Attributes:
        code: The value in `TerminationTracker.reason_code`. It is unique within a task.
        key: The name in JSON and in TensorBoard tags.
    """

    code: int
    key: str


RUNNING = TerminationReason(0, "running")
SUCCESS = TerminationReason(1, "success")
ROBOT_FELL = TerminationReason(2, "robot_fell")
TIME_OUT = TerminationReason(3, "time_out")
DIVERGED = TerminationReason(4, "diverged")
FIRST_TASK_REASON_CODE = 5  # a task numbers its own reasons from here


class TerminationTracker:
    """Keeps each world's termination reason. Conditions are checked at every control step, and the first one stands.

    A task's subclass adds the counters that its conditions need, and a method that calls `increment_step_count` and
    `set_termination_reason`.

    Attributes:
        reasons: Every reason for which an episode of the task can end.
        time_limit_steps: The time limit, in control steps.
        reason_code: The code of each world's reason, or 0 while its episode runs, `(num_worlds,)`.
        step_count: The control steps of each world's episode, up to its end, `(num_worlds,)`.
    """

    reasons: ClassVar[tuple[TerminationReason, ...]] = (SUCCESS, ROBOT_FELL, TIME_OUT, DIVERGED)

    def __init__(self, num_worlds: int, device: torch.device, time_limit_steps: int) -> None:
        """Start with every episode running."""
        self.time_limit_steps = time_limit_steps
        self.reason_code = torch.zeros(num_worlds, dtype=torch.long, device=device)
        self.step_count = torch.zeros_like(self.reason_code)

    def reset(self, ids: Tensor) -> None:
        """Clear the reason and the counters of the worlds `ids`."""
        self.reason_code[ids] = RUNNING.code
        self.step_count[ids] = 0

    def get_reason(self, code: int) -> TerminationReason:
        """Return the reason that has `code`."""
        return next(reason for reason in (RUNNING, *self.reasons) if reason.code == code)

    def has_reason(self, reason: TerminationReason) -> Tensor:
        """Return which worlds have `reason`, `(num_worlds,)`."""
        return self.reason_code == reason.code

    def increment_step_count(self) -> None:
        """Count one control step in each running episode."""
        self.step_count = self.step_count + self.has_reason(RUNNING)

    def set_termination_reason(self, *conditions: tuple[TerminationReason, Tensor]) -> None:
        """End each running episode in which a condition holds. If several hold, the last one gives the reason."""
        code = torch.zeros_like(self.reason_code)
        for reason, holds in conditions:
            code = code.masked_fill(holds, reason.code)
        self.reason_code = code.where(self.has_reason(RUNNING), self.reason_code)
