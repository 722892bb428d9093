"""The training stages of the pick task, and the objects that they train on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, override

from locograsp.control.end_effector_action import EndEffectorActionConfig
from locograsp.objects.asset import ObjectAsset
from locograsp.objects.dataset import load_object_directory
from locograsp.objects.procedural import generate_objects
from locograsp.tasks.pick.config import PickConfig
from locograsp.tasks.pick.scripted_expert import GraspExpertConfig
from locograsp.tasks.stages import (
    ConfigOption,
    EnvironmentRequest,
    OptionValues,
    StageDefinition,
    TrainingSetup,
    UnusedOption,
)

EXPERT_OPTION = ConfigOption("model.warm_start.grasp", GraspExpertConfig)


@dataclass
class PickSetup(TrainingSetup):
    """The objects of the pick task.

    Args:
        num_objects: This many objects are generated for training.
        objects: This is a directory of your own objects, which are trained on in addition to the generated ones.
        objects_share: This fraction of the episodes uses one of your own objects. The other episodes keep the policy
            good at all shapes.
    """

    path_fields: ClassVar[tuple[str, ...]] = ("objects",)

    num_objects: int = 1024
    objects: str = ""
    objects_share: float = 0.5

    def __post_init__(self) -> None:
        """Load the user's objects. The others are generated once the robot is known."""
        self.user_objects = load_object_directory(Path(self.objects)) if self.objects else []
        self.generated_objects: list[ObjectAsset] = []

    @classmethod
    @override
    def find_unused_options(cls, values: OptionValues) -> Iterator[UnusedOption]:
        if not values["data.objects"]:
            yield UnusedOption("data.objects_share", "without --data.objects")
        if values.get("model.warm_start.share") == 0:
            yield UnusedOption(EXPERT_OPTION.key, "while --model.warm_start.share is 0")

    @override
    def make_environment_arguments(self, request: EnvironmentRequest) -> dict[str, Any]:
        if not self.generated_objects:
            self.generated_objects = generate_objects(self.num_objects, request.asset_seed, request.robot)
        arguments: dict[str, Any] = {"expert_config": request.expert_config if request.use_expert else None}
        if request.num_worlds == 1:
            # Compiling a scene with every object takes seconds, and a video or a sample shows only one.
            candidates = self.user_objects or self.generated_objects
            arguments["objects"] = [candidates[request.seed % len(candidates)]]
            return arguments
        arguments["objects"] = self.user_objects + self.generated_objects
        if self.user_objects:
            arguments["object_probabilities"] = self._compute_object_probabilities()
        return arguments

    def _compute_object_probabilities(self) -> list[float]:
        user_count = len(self.user_objects)
        user_probability = self.objects_share / user_count
        generated_probability = (1 - self.objects_share) / self.num_objects
        return [user_probability] * user_count + [generated_probability] * self.num_objects


STAGES = (
    StageDefinition(
        name="vbc/teacher",
        task_id="pick",
        module_class="locograsp.training.stages.shape_teacher:ShapeTeacherStage",
        earlier_stages={"low_level": "vbc/low_level", "shape_encoder": "vbc/shape_encoder"},
        setup_class=PickSetup,
        expert_option=EXPERT_OPTION,
        scaled_configs={
            "model.commander": EndEffectorActionConfig,
            EXPERT_OPTION.key: GraspExpertConfig,
            "data.task": PickConfig,
        },
        unused_options=(UnusedOption("data.task.sight", "on a teacher, which has no cameras"),),
        has_ranges_by_name=True,
    ),
    StageDefinition(
        name="vbc/student",
        task_id="pick",
        module_class="locograsp.training.stages.depth_student:DepthStudentStage",
        earlier_stages={"teacher": "vbc/teacher"},
        setup_class=PickSetup,
        scaled_configs={"data.task": PickConfig},
        has_ranges_by_name=True,
    ),
    StageDefinition(
        name="vbc/end_to_end",
        task_id="pick",
        module_class="locograsp.training.stages.end_to_end:EndToEndStage",
        is_in_pipeline=False,
        setup_class=PickSetup,
        unused_options=(
            UnusedOption("data.replay_size", "on vbc/end_to_end"),
            UnusedOption("model.commander.base", "on vbc/end_to_end"),
        ),
        ignored_groups=("robot", "machine"),
        has_ranges_by_name=True,
    ),
)
