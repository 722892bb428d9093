"""One episode of a student policy, for the pick and instruct tasks."""

import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.errors import InputError
from locograsp_deploy.runtime.tasks.context import TaskContext

PROPRIOCEPTIVE_INPUTS = ("joint_pos", "joint_vel", "feedback")


def check_gripper_open(context: TaskContext) -> None:
    """Raise `InputError` if the gripper is closed, because a student's episode begins by opening it."""
    if context.is_gripper_closed:
        raise InputError("the gripper is closed, and may hold something; put it down, or release it first")


class StudentSession:
    """Carries the student's state from one decision to the next."""

    def __init__(self, context: TaskContext) -> None:
        """Begin an episode. As in training, the robot must be at the default command."""
        self._context = context
        self._state: np.ndarray | None = None

    def compute_command(self, observation: NamedArrays) -> NamedArrays:
        """Advance the student by one decision. `observation` has its inputs from the cameras and the operator."""
        inputs = {name: self._context.signals[name] for name in PROPRIOCEPTIVE_INPUTS} | observation
        if self._state is not None:
            inputs["state"] = self._state
        command = self._context.services.run_student(inputs)
        self._state = command.pop("next_state", np.zeros(0))
        return command

    def get_state(self, name: str) -> np.ndarray:
        """Return the part of the student's latest state that the export's `state_layout` calls `name`."""
        assert self._state is not None, "compute_command must be called first"
        start = 0
        for part_name, size in self._context.services.student_state_layout.items():
            if part_name == name:
                return self._state[start : start + size]
            start += size
        raise KeyError(f"the student's state_layout has no part {name!r}")
