"""The tasks that the page and the client can request. docs/task_outcomes.md says how each is verified."""

from locograsp_deploy.runtime.tasks.base import RobotTask, TaskFailedError
from locograsp_deploy.runtime.tasks.context import TaskContext
from locograsp_deploy.runtime.tasks.grip import GripRequest
from locograsp_deploy.runtime.tasks.instruct import InstructRequest
from locograsp_deploy.runtime.tasks.pick import PickRequest
from locograsp_deploy.runtime.tasks.put_down import PutDownRequest
from locograsp_deploy.runtime.tasks.reach import ReachRequest
from locograsp_deploy.runtime.tasks.walk import WalkRequest

TaskRequest = PickRequest | InstructRequest | WalkRequest | ReachRequest | GripRequest | PutDownRequest

__all__ = [
    "GripRequest",
    "InstructRequest",
    "PickRequest",
    "PutDownRequest",
    "ReachRequest",
    "RobotTask",
    "TaskContext",
    "TaskFailedError",
    "TaskRequest",
    "WalkRequest",
]
