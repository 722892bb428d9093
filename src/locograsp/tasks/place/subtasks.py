"""SLIM's decomposition of pick-and-place into subtasks, and the behavior prior of each."""

from enum import IntEnum

import torch
from torch import Tensor

from locograsp.control.joint_action import SPEED_INDEX, STAND_INDEX, YAW_RATE_INDEX, JointDeltaAction


class Subtask(IntEnum):
    """The subtasks in the order in which an episode completes them. Each value indexes the teacher's actors."""

    SEARCH = 0
    MOVE_TO = 1
    GRASP = 2
    SEARCH_WITH_OBJECT = 3
    MOVE_TO_WITH_OBJECT = 4
    MOVE_GRIPPER_TO = 5
    DROP_INTO = 6

    @property
    def key(self) -> str:
        """The subtask's name in JSON results, TensorBoard tags and stored replay buffers."""
        return SUBTASK_KEYS[self]


SUBTASK_KEYS = {
    Subtask.SEARCH: "search",
    Subtask.MOVE_TO: "move_to",
    Subtask.GRASP: "grasp",
    Subtask.SEARCH_WITH_OBJECT: "search_with_object",
    Subtask.MOVE_TO_WITH_OBJECT: "move_to_with_object",
    Subtask.MOVE_GRIPPER_TO: "move_gripper_to",
    Subtask.DROP_INTO: "drop_into",
}
SEARCH_SUBTASKS = (Subtask.SEARCH, Subtask.SEARCH_WITH_OBJECT)
MANIPULATION_SUBTASKS = (Subtask.GRASP, Subtask.MOVE_GRIPPER_TO, Subtask.DROP_INTO)


def make_behavior_priors() -> Tensor:
    """Return the actions that each subtask fixes, `(subtask_count, action_size)`, with NaN for those it learns.

    The robot turns in place while it searches, and stands while it manipulates.
    """
    priors = torch.full((len(Subtask), JointDeltaAction.action_size), torch.nan)
    priors[:, STAND_INDEX] = -1.0
    for subtask in SEARCH_SUBTASKS:
        priors[subtask, SPEED_INDEX] = 0.0
    for subtask in MANIPULATION_SUBTASKS:
        priors[subtask, SPEED_INDEX] = 0.0
        priors[subtask, YAW_RATE_INDEX] = 0.0
        priors[subtask, STAND_INDEX] = 1.0
    return priors
