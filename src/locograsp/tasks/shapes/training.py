"""The training stage of the shape encoder."""

from locograsp.tasks.stages import StageDefinition

STAGES = (
    StageDefinition(
        name="vbc/shape_encoder",
        task_id="shapes",
        module_class="locograsp.training.stages.shape_encoder:ShapeEncoderStage",
        ignored_groups=("robot", "sim", "machine"),
        has_ranges_by_name=True,
    ),
)
