"""The task that captures the calibration board from each of the export's viewing poses."""

from typing import NamedTuple, override

import msgspec
import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.runtime.tasks.arm_motions import move_arm
from locograsp_deploy.runtime.tasks.base import CommandGenerator, RobotTask, count_decisions, stand_still
from locograsp_deploy.runtime.tasks.context import TaskContext
from locograsp_deploy.transport.messages import CameraFrame

VIBRATION_DECAY_TIME_S = 0.5
ENCODER_AVERAGING_TIME_S = 1.0


class CalibrationCapture(NamedTuple):
    """Each camera's frame at one viewing pose, and the 4x4 transform of its body in the trunk's frame."""

    frames: dict[str, CameraFrame]
    bodies_b: NamedArrays


class CalibrationCaptureTask(RobotTask, tag="calibration_capture"):
    """Visits each viewing pose from the default pose, and appends to `captures`. It cannot be requested over HTTP."""

    captures: list[CalibrationCapture] = msgspec.field(default_factory=list)

    @override
    def execute_task(self, context: TaskContext) -> CommandGenerator:
        for arm_pos in context.manifest.viewing_poses:
            yield from move_arm(context, {"arm_pos": np.array(arm_pos)}, step_scale=1)
            yield from stand_still(context, VIBRATION_DECAY_TIME_S)
            joint_readings = []
            for _ in range(count_decisions(ENCODER_AVERAGING_TIME_S)):
                joint_readings += [sample.signals["joint_pos"] for sample in context.samples]
                yield context.command
            frames = context.camera_feed.capture_frames()
            bodies_b = context.services.compute_bodies_b(np.mean(joint_readings, axis=0))
            self.captures.append(CalibrationCapture(frames, bodies_b))
            yield from move_arm(context, context.command_limiter.default_command, step_scale=1)
