"""The state and the services through which a task observes the robot."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.control.command_limiter import CommandLimiter
from locograsp_deploy.perception.extrinsics import CameraExtrinsics
from locograsp_deploy.runtime.camera_feed import CameraFeed
from locograsp_deploy.runtime.estimator import StateEstimator
from locograsp_deploy.runtime.service_clients import ServiceClients
from locograsp_deploy.transport.messages import ControlSample, StatusMessage


class InstructionSeries(NamedTuple):
    """Where consecutive instructions began, and where the latest one left the robot, as `base_position`s in m."""

    origin: np.ndarray
    end_position: np.ndarray


class TaskContext:
    """What the tasks of one run share. It is updated before each decision.

    Attributes:
        manifest: The export's description of the robot and the policy.
        services: The clients of the cameras, the tracker and the student.
        command_limiter: The trained range and rate of commands.
        extrinsics: Each camera's pose on its body.
        uses_tracker: Whether masks come from the tracker, rather than with the frames.
        camera_feed: The source of frames, which also shows them and their masks on the page.
        estimator: The measurements that decide a task's outcome.
        command: The command that is in force.
        signals: The latest `joint_pos`, `joint_vel` and `feedback`.
        samples: The control steps since the previous decision.
        result: The current task's result, as JSON values. The task sets it, and its client receives it.
        instruction_series: The series to which the latest instruction belonged, or None before the first.
    """

    def __init__(
        self,
        export_directory: Path,
        services: ServiceClients,
        command_limiter: CommandLimiter,
        extrinsics: dict[str, CameraExtrinsics],
        uses_tracker: bool,
    ) -> None:
        """Start at the default command of `command_limiter`, for the export in `export_directory`."""
        self.manifest = services.manifest
        self.services = services
        self.command_limiter = command_limiter
        self.extrinsics = extrinsics
        self.uses_tracker = uses_tracker
        self.camera_feed = CameraFeed(services)
        self.estimator = StateEstimator(export_directory, services.frames_model)
        self.command = command_limiter.default_command
        self.signals: NamedArrays = {}
        self.samples: list[ControlSample] = []
        self.result: dict[str, object] = {}
        self.instruction_series: InstructionSeries | None = None

    @property
    def is_gripper_closed(self) -> bool:
        """Whether the gripper is commanded closed."""
        return bool(self.command["close"][0])

    def apply_status(self, status: StatusMessage) -> None:
        """Take the command and the measurements of one decision from `status`."""
        self.command = status.command or self.command
        self.signals = status.signals
        self.samples = status.samples
        self.estimator.update_estimates(status)
