"""The registration of the reach task, which `pyproject.toml` names as an entry point."""

from pathlib import Path

from locograsp.tasks.definition import TaskDefinition
from locograsp.tasks.stages import StageDefinition
from reach_task.task import ReachConfig, ReachTask


class ReachDefinition(TaskDefinition[ReachConfig]):
    """The reach task, and the one stage of the system `reach`."""

    task_id = "reach"
    config_class = ReachConfig
    environment_class = ReachTask
    stages = (
        StageDefinition(
            name="reach/student",
            task_id="reach",
            module_class="reach_task.stage:ReachStage",
            earlier_stages={"low_level": "vbc/low_level"},
            config_directory=Path(__file__).parent / "configs",
        ),
    )


DEFINITION = ReachDefinition()
