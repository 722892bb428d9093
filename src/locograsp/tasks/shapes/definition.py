"""The registration of the shape encoder's task."""

from pathlib import Path
from typing import override

from locograsp.objects.dataset import load_object_directory
from locograsp.objects.procedural import generate_objects
from locograsp.policies.types.shape_encoder import ShapeEncoderPolicy
from locograsp.tasks.definition import EvaluationRequest, TaskDefinition
from locograsp.tasks.episodes import Metrics
from locograsp.tasks.shapes.evaluation import evaluate_shape_encoder
from locograsp.tasks.shapes.presentation import ShapesPresenter
from locograsp.tasks.shapes.training import STAGES


class ShapesDefinition(TaskDefinition[None]):
    """Scores a shape encoder. `--episodes` counts generated objects, up to the default."""

    task_id = "shapes"
    presenter = ShapesPresenter()
    stages = STAGES
    option_names = ("objects",)
    default_episode_count = 512

    @override
    def evaluate(self, request: EvaluationRequest) -> Metrics:
        policy = request.policy
        assert isinstance(policy, ShapeEncoderPolicy) and request.episode_count is not None
        if "objects" in request.options:
            objects = load_object_directory(Path(request.options["objects"]))
        else:
            object_count = min(request.episode_count, self.default_episode_count)
            objects = generate_objects(object_count, request.seed, policy.robot)
        return evaluate_shape_encoder(policy.shape_encoder, objects, request.seed)


DEFINITION = ShapesDefinition()
