"""The training stages of the tracking task: the low level of each system."""

from typing import override

from locograsp.control.low_level_config import LowLevelConfig
from locograsp.errors import InputError
from locograsp.tasks.stages import OptionValues, StageDefinition, TrainingSetup, UnusedOption
from locograsp.tasks.tracking.config import TrackingConfig

JOINT_COMMAND_STAGE = "slim/low_level"
JOINT_COMMAND_ROBOT = "go1_wx250s"
_MODULE_CLASS = "locograsp.training.stages.low_level:LowLevelStage"
_UNUSED_REPLAY = UnusedOption("data.replay_size", "on a low level, which keeps no replay buffer")


class TrackingSetup(TrainingSetup):
    """Keeps each low level to the commands and the robot that its system's task is built for."""

    @classmethod
    @override
    def check_options(cls, stage_name: str, values: OptionValues) -> None:
        has_joint_commands = values["model.controller.joint_commands"]
        if has_joint_commands != (stage_name == JOINT_COMMAND_STAGE):
            raise InputError(
                f"--model.controller.joint_commands is {has_joint_commands}, but joint commands are SLIM's, "
                f"and this stage is {stage_name}; omit it"
            )
        if has_joint_commands and values["model.robot"] != JOINT_COMMAND_ROBOT:
            raise InputError(
                f"the robot is {values['model.robot']}, but joint commands are SLIM's, "
                f"whose task is sized for {JOINT_COMMAND_ROBOT}; leave out robot="
            )


STAGES = (
    StageDefinition(
        name="vbc/low_level",
        task_id="tracking",
        module_class=_MODULE_CLASS,
        setup_class=TrackingSetup,
        scaled_configs={"model.controller": LowLevelConfig, "data.task": TrackingConfig},
        unused_options=(_UNUSED_REPLAY,),
        has_ranges_by_name=True,
    ),
    StageDefinition(
        name=JOINT_COMMAND_STAGE,
        task_id="tracking",
        module_class=_MODULE_CLASS,
        setup_class=TrackingSetup,
        unused_options=(_UNUSED_REPLAY,),
        has_ranges_by_name=True,
    ),
)
