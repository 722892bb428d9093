"""How a task declares its training stages. `tasks.registry` finds them, and `locograsp.training` runs them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from locograsp.robots import Robot

OptionValues = Mapping[str, Any]  # a training configuration by dotted key, such as `model.ppo.clip`


class UnusedOption(NamedTuple):
    """An option of `fit` that would have no effect, and that is therefore rejected.

    Attributes:
        key: The dotted key of the option, or of a group of options.
        reason: The end of the sentence "--KEY has no effect ...".
    """

    key: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class EnvironmentRequest:
    """What a stage asks of one training environment.

    Attributes:
        robot: The robot of the policy that is trained.
        num_worlds: The batch size. It is 1 for a video and for the sample that gives the observation sizes.
        seed: The seed of this environment's episodes.
        asset_seed: The seed of generated assets. It is the same for all environments and ranks of a run.
        use_expert: Whether the stage reads the scripted expert's action from the `script` observation group.
        expert_config: The value of `StageDefinition.expert_option`, or None if the stage has none.
        use_bfloat16: Whether networks inside the environment may run in bfloat16.
    """

    robot: Robot
    num_worlds: int
    seed: int
    asset_seed: int
    use_expert: bool
    expert_config: Any
    use_bfloat16: bool


@dataclass
class TrainingSetup:
    """The task-specific part of a stage. Each field of a subclass becomes a `--data.*` option of `fit`."""

    path_fields: ClassVar[tuple[str, ...]] = ()  # A run stores these as absolute paths, and its policy omits them.

    @classmethod
    def check_options(cls, stage_name: str, values: OptionValues) -> None:
        """Raise InputError if the task cannot be trained with these `values`."""

    @classmethod
    def find_unused_options(cls, values: OptionValues) -> Iterator[UnusedOption]:
        """Yield the task's options that have no effect, given the other `values`."""
        yield from ()

    def make_environment_arguments(self, request: EnvironmentRequest) -> dict[str, Any]:
        """Return the task-specific keyword arguments of the environment's constructor."""
        return {}


class ConfigOption(NamedTuple):
    """A group of `fit` options that a task adds.

    Attributes:
        key: The dotted key of the group.
        config_class: The dataclass whose fields are the options.
    """

    key: str
    config_class: type


@dataclass(frozen=True, kw_only=True)
class StageDefinition:
    """Registers one training stage of a task.

    Attributes:
        name: The stage's name, as `system/name`. `train --system` runs the stages that share a system.
        task_id: The task that lists the stage.
        module_class: The LightningModule, as `module:Class`. It is imported only when the stage is trained.
        earlier_stages: For each argument of that class that names a policy, the stage that the policy comes from. It
            may belong to another system, whose latest run or shipped policy is then the default.
        is_in_pipeline: Whether `train` runs the stage. A baseline is run only by `fit`.
        setup_class: The task-specific options and environment arguments.
        expert_option: The options of the task's scripted expert, if the stage exposes them.
        scaled_configs: The config classes that are scaled to the robot, by their dotted keys.
        unused_options: The options that never have an effect on this stage.
        ignored_groups: The config groups, such as `robot`, that only the other stages of a pipeline take.
        has_ranges_by_name: If true, the accepted range of every numeric option follows from its name; see
            `training.config.value_ranges`. Otherwise the options that the task adds need only be finite.
        config_directory: A directory of further YAML files, laid out as the built-in `configs`. The stage's defaults
            are in `stage/<name>.yaml` there. Every file is optional.
    """

    name: str
    task_id: str
    module_class: str
    earlier_stages: Mapping[str, str] = field(default_factory=dict)
    is_in_pipeline: bool = True
    setup_class: type[TrainingSetup] = TrainingSetup
    expert_option: ConfigOption | None = None
    scaled_configs: Mapping[str, type] = field(default_factory=dict)
    unused_options: tuple[UnusedOption, ...] = ()
    ignored_groups: tuple[str, ...] = ()
    has_ranges_by_name: bool = False
    config_directory: Path | None = None

    @property
    def system(self) -> str:
        """The system that the stage belongs to."""
        return self.name.partition("/")[0]
