"""The pick protocol's conditions of success and failure."""

from typing import override

import torch
from torch import Tensor

from locograsp.control.types import CONTROL_PERIOD
from locograsp.tasks.pick.scene import TABLE_HALF_SIZE
from locograsp.tasks.terminations import (
    DIVERGED,
    FIRST_TASK_REASON_CODE,
    ROBOT_FELL,
    SUCCESS,
    TIME_OUT,
    TerminationReason,
    TerminationTracker,
)
from locograsp.utils.devices import make_constant

OFF_TABLE = TerminationReason(FIRST_TASK_REASON_CODE, "off_table")

JAW_COUNT = 2
LIFT_HEIGHT = 0.35  # m of rise, which starts a hold
HOLD_HEIGHT = 0.3  # m of rise, below which a hold ends
TIME_LIMIT_STEPS = round(18 / CONTROL_PERIOD)
HOLD_STEPS = round(1 / CONTROL_PERIOD)
MIN_GRIPPED_FRACTION = 0.8  # of the hold, in which both jaws must touch the object
MAX_DROPPED_RISE = 0.02  # m


class PickTerminationTracker(TerminationTracker):
    """Ends an episode with success once the object has risen by `LIFT_HEIGHT` and has been held for `HOLD_STEPS`.

    A hold that starts within the time limit may finish after it.

    Attributes:
        hold_step_count: The control steps of the present hold, or 0 outside a hold, `(num_worlds,)`.
        gripped_step_count: The number of those steps in which both jaws touched the object, `(num_worlds,)`.
    """

    reasons = (SUCCESS, OFF_TABLE, ROBOT_FELL, TIME_OUT, DIVERGED)

    def __init__(self, num_worlds: int, device: torch.device) -> None:
        """Start with every episode running."""
        super().__init__(num_worlds, device, TIME_LIMIT_STEPS)
        self.hold_step_count = torch.zeros_like(self.step_count)
        self.gripped_step_count = torch.zeros_like(self.step_count)

    @override
    def reset(self, ids: Tensor) -> None:
        super().reset(ids)
        self.hold_step_count[ids] = 0
        self.gripped_step_count[ids] = 0

    def update_conditions(
        self, object_pos_w: Tensor, rise: Tensor, table_height: Tensor, touching_jaw_count: Tensor, has_fallen: Tensor
    ) -> None:
        """Count one control step, and end the episodes in which a condition holds.

        Args:
            object_pos_w: The object's center of mass, `(num_worlds, 3)`, in m.
            rise: The height of that center above its resting height, `(num_worlds,)`, in m.
            table_height: The height of the table's top, `(num_worlds,)`, in m.
            touching_jaw_count: The number of jaws that touch the object, `(num_worlds,)`.
            has_fallen: Whether the robot has fallen, `(num_worlds,)`.
        """
        self.increment_step_count()
        self._update_hold_counters(rise, touching_jaw_count == JAW_COUNT)
        is_hold_complete = self.hold_step_count > HOLD_STEPS
        was_gripped = self.gripped_step_count >= MIN_GRIPPED_FRACTION * HOLD_STEPS
        self.set_termination_reason(
            (TIME_OUT, (self.step_count >= self.time_limit_steps) & (self.hold_step_count == 0)),
            (SUCCESS, is_hold_complete & was_gripped),
            (OFF_TABLE, _is_off_table(object_pos_w, rise, table_height, touching_jaw_count)),
            (ROBOT_FELL, has_fallen),
        )

    def _update_hold_counters(self, rise: Tensor, is_gripped: Tensor) -> None:
        # The count is 1 in the step that reaches `LIFT_HEIGHT`, so a hold is complete at `HOLD_STEPS + 1`.
        is_continuing = (self.hold_step_count > 0) & (self.hold_step_count <= HOLD_STEPS) & (rise >= HOLD_HEIGHT)
        can_start = (rise >= LIFT_HEIGHT) & (self.step_count <= self.time_limit_steps)
        self.hold_step_count = torch.where(is_continuing, self.hold_step_count + 1, can_start.long())
        self.gripped_step_count = torch.where(is_continuing, self.gripped_step_count + is_gripped, 0)


def _is_off_table(object_pos_w: Tensor, rise: Tensor, table_height: Tensor, touching_jaw_count: Tensor) -> Tensor:
    is_beside_table = (object_pos_w[:, :2].abs() > make_constant(TABLE_HALF_SIZE[:2], object_pos_w)).any(-1)
    # The object must also be low, so that an intermittent contact in the air does not count as a drop.
    is_below_top = object_pos_w[:, 2] < table_height
    is_dropped = (touching_jaw_count == 0) & (rise < MAX_DROPPED_RISE)
    return is_beside_table & (touching_jaw_count < JAW_COUNT) & (is_below_top | is_dropped)
