"""The training stages of the place task, and what they need to know of its subtasks and its camera."""

from typing import Any, ClassVar, override

import torch
from torch import Tensor

from locograsp.control.joint_action import ARM_ACTIONS, JointDeltaAction
from locograsp.tasks.place.subtasks import Subtask, make_behavior_priors
from locograsp.tasks.place.task import PlaceTask
from locograsp.tasks.stages import EnvironmentRequest, StageDefinition, TrainingSetup, UnusedOption
from locograsp.tasks.task import Task

CARRYING_SUBTASKS = (Subtask.SEARCH_WITH_OBJECT, Subtask.MOVE_TO_WITH_OBJECT)


class PlaceSetup(TrainingSetup):
    """Implements the `SubtaskSetup` and `SegmentationSetup` protocols of the two stages."""

    subtask_keys: ClassVar[tuple[str, ...]] = tuple(subtask.key for subtask in Subtask)

    @override
    def make_environment_arguments(self, request: EnvironmentRequest) -> dict[str, Any]:
        return {"use_scripted_expert": request.use_expert, "use_bfloat16": request.use_bfloat16}

    def make_behavior_priors(self) -> Tensor:
        """Return the actions that each subtask fixes, `(subtask_count, action_size)`, with NaN for those it learns."""
        return make_behavior_priors()

    def make_imitation_mask(self, imitate_retraction: bool) -> Tensor:
        """Return 1 for each action that follows the scripted expert, else 0, `(subtask_count, action_size)`."""
        mask = torch.ones(len(Subtask), JointDeltaAction.action_size)
        if not imitate_retraction:
            for subtask in CARRYING_SUBTASKS:
                mask[subtask, ARM_ACTIONS] = 0
        return mask

    def is_before_lift(self, subtask: Tensor) -> Tensor:
        """Return where the `Subtask` values in `subtask` come before the cube is lifted."""
        return subtask <= Subtask.GRASP

    def render_training_batch(
        self, task: Task, body_poses: Tensor, max_shift: float, max_turn: float, max_zoom: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the images, class ids and depth of stored poses; see `RgbCameraSensor.render_training_batch`."""
        assert isinstance(task, PlaceTask) and task.rgb_sensor is not None
        return task.rgb_sensor.render_training_batch(body_poses.to(task.device), max_shift, max_turn, max_zoom)


STAGES = (
    StageDefinition(
        name="slim/teacher",
        task_id="place",
        module_class="locograsp.training.stages.subtask_teacher:SubtaskTeacherStage",
        earlier_stages={"low_level": "slim/low_level"},
        setup_class=PlaceSetup,
        unused_options=(
            UnusedOption("data.task.looks", "on a teacher, which sees no images"),
            UnusedOption("data.task.renderer", "on a teacher, which sees no images"),
        ),
        has_ranges_by_name=True,
    ),
    StageDefinition(
        name="slim/student",
        task_id="place",
        module_class="locograsp.training.stages.segmentation_student:SegmentationStudentStage",
        earlier_stages={"teacher": "slim/teacher"},
        setup_class=PlaceSetup,
        has_ranges_by_name=True,
    ),
)
