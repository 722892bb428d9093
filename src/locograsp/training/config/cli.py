"""The LightningCLI that checks a training request, and instantiates its stage and its trainer."""

import argparse
import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, override

from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from locograsp.errors import InputError
from locograsp.policies.paths import resolve_policy_path
from locograsp.policies.serialization import load_policy
from locograsp.robots import Robot, get_robot, is_robot_file
from locograsp.tasks.registry import get_stage_definition
from locograsp.training.checkpoints import RunCheckpointIO, RunHeader
from locograsp.training.config import hardware, options, resume, unused_options
from locograsp.training.config.composition import scale_config_sections
from locograsp.training.config.earlier_stages import find_default_policy
from locograsp.training.config.keys import flatten_config, get_flag_keys, is_under
from locograsp.training.config.request import TrainingRequest, make_training_request
from locograsp.training.config.value_ranges import check_value_ranges
from locograsp.training.stages.base import INIT_ARGUMENT, RolloutStage, Stage
from locograsp.utils import distributed

MAX_CAUSE_LENGTH = 300  # characters of the parser's error that a message repeats


class TrainingCli(LightningCLI):
    """Parses and checks a request. If `build` is set, it also instantiates `model`, `datamodule` and `trainer`.

    Attributes:
        config: The nested configuration.
        values: The same configuration, by dotted key.
        flag_keys: The keys that the flags name.
        changed_keys: The keys whose values differ from the base configuration's.
    """

    model: Stage

    def __init__(self, request: TrainingRequest, build: bool) -> None:
        """Run all of LightningCLI's steps on `request`. Nothing is written."""
        self.request = request
        self.definition = request.definition
        self.stage_class = options.load_stage_class(request.definition)
        self.build = build
        self.values: dict[str, Any] = {}
        self.flag_keys = get_flag_keys(request.flags)
        self.changed_keys: set[str] = set()
        program = f"locograsp fit stage={request.definition.name}"
        super().__init__(
            self.stage_class,
            self.stage_class.data_class,
            args=request.flags,
            run=False,  # Without a subcommand, LightningCLI never lets a checkpoint override the flags.
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={"prog": program, "exit_on_error": False, "allow_abbrev": False},
        )

    @property
    def process_count(self) -> int:
        """The number of processes that the configuration asks for on this computer."""
        return int(self.config.trainer.devices)

    @override
    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        options.add_stage_options(parser, self.definition, self.stage_class)
        options.add_run_options(parser)

    @override
    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        """Apply the flags to the base configuration, and reject invalid or ineffective values."""
        base_configs = self.request.base_configs
        if self._needs_robot():
            # The flags say which robot it is. They then override the values that are scaled to it.
            self._apply_flags(base_configs, [flag for flag in args if not flag.startswith("--print_config")])
            robot = self._load_robot()
            base_configs = [scale_config_sections(base_configs[0], self.definition.scaled_configs, robot)]
        self._apply_flags(base_configs, args)

    @override
    def instantiate_classes(self) -> None:
        if not self.build:
            return
        self._resolve_paths()
        if self.config.model.get(INIT_ARGUMENT):
            self._inherit_initial_policy_settings()
        config = self.config.clone()
        expert_config = options.pop_expert_config(config, self.definition)
        self.config_init = self.parser.instantiate_classes(config)
        self.model = options.build_stage(self.config_init, self.definition, self.stage_class, expert_config)
        self.datamodule = self.model.data
        self.trainer = self.instantiate_trainer(plugins=[RunCheckpointIO()], **hardware.make_distributed_arguments())
        if isinstance(self.model, RolloutStage):
            self.model.make_sample_task()  # The task checks its settings before a run directory exists.

    def build_run_header(self) -> RunHeader:
        """Return the header of this run's checkpoints."""
        return resume.build_run_header(self._dump_config_values(), self.request.choices)

    def list_class_flags(self) -> list[str]:
        """Return the flags that a resume must repeat, because a checkpoint does not store them."""
        flags = []
        for key, value in resume.select_class_options(self._dump_config_values()).items():
            text = value if isinstance(value, str) else json.dumps(value)
            flags.append(f"--{key}={text}")
        return flags

    def format_options(self, *suffixes: str) -> str:
        """Return the options whose keys end with one of `suffixes`, as flags with their values."""
        return ", ".join(f"--{key}={value}" for key, value in self.values.items() if key.endswith(suffixes))

    def _dump_config_values(self) -> dict[str, Any]:
        return json.loads(self.parser.dump(self.config, format="json", skip_none=False))

    def _apply_flags(self, base_configs: Sequence[dict[str, Any]], flags: Sequence[str]) -> None:
        base_arguments = [f"--config={json.dumps(config)}" for config in base_configs]
        try:
            self.config = self.parser.parse_args([*base_arguments, *flags])
            base_values = flatten_config(self.parser.parse_args(base_arguments).as_dict())
        except argparse.ArgumentError as error:
            cause = " ".join(str(error).split())[:MAX_CAUSE_LENGTH]
            raise InputError(f"{cause}; `{self.parser.prog} --help` lists the options") from error
        self.values = flatten_config(self.config.as_dict())
        self.changed_keys = {key for key, value in self.values.items() if value != base_values.get(key)}
        self._check_values()

    def _check_values(self) -> None:
        definition = self.definition
        if self.config.ckpt_path and "ckpt_path" not in self.flag_keys:
            raise InputError("ckpt_path cannot be set in a --config file; give --ckpt_path")
        hardware.check_process_count(self.config.trainer, self.flag_keys)
        rank_count = max(self.process_count, distributed.get_world_size())
        check_value_ranges(self.values, rank_count, definition.has_ranges_by_name)
        unused_options.check_trainer_options(self.changed_keys)
        unused = unused_options.find_unused_options(definition, self.stage_class, self.values, self.request.in_pipeline)
        unused_options.check_unused_options(unused, {key for key in self.changed_keys if is_under(key, self.flag_keys)})
        if self.config.trainer.max_epochs is None:
            raise InputError("--trainer.max_epochs counts iterations; it must be at least 1")
        definition.setup_class.check_options(definition.name, self.values)
        hardware.check_hardware(self.config)

    def _has_robot_choice(self) -> bool:
        return "robot" in self.request.choices and "robot" not in self.definition.ignored_groups

    def _needs_robot(self) -> bool:
        """Return whether the base configuration depends on the robot, and the robot can be known now."""
        if self.request.is_resume:
            return False
        if self.definition.earlier_stages and not self.build:  # The earlier stages may not be trained yet.
            return False
        return bool(self.definition.scaled_configs) or self._has_robot_choice()

    def _load_robot(self) -> Robot:
        """Return the robot of the first input policy, or else `--model.robot`. It must agree with `robot=`."""
        policy_paths = [path for path, _ in self._find_input_policies().values()]
        robot = load_policy(policy_paths[0]).robot if policy_paths else get_robot(self.config.model.robot)
        if not self._has_robot_choice():
            return robot
        choice = self.request.choices["robot"]
        expected_name = get_robot(choice).name
        if expected_name == robot.name:
            return robot
        if not self.definition.earlier_stages:
            raise InputError(f"robot={choice} and --model.robot conflict; give only one")
        raise InputError(
            f"the stage before is for {robot.name}; train {expected_name}'s first, or name it with its --model flag"
        )

    def _find_input_policies(self) -> dict[str, tuple[Path, str]]:
        """Return the policy file of each argument that names one, with a description of its origin."""
        model_config = self.config.model
        policies = {}
        earlier_stages = dict(self.definition.earlier_stages)
        if model_config.get(INIT_ARGUMENT):
            policies[INIT_ARGUMENT] = (resolve_policy_path(model_config[INIT_ARGUMENT]), "as given")
            for argument in self.stage_class.stages_included_in_init:
                del earlier_stages[argument]
        experiment = self.request.choices.get("experiment")
        for argument, stage_name in earlier_stages.items():
            if model_config[argument]:
                policies[argument] = (resolve_policy_path(model_config[argument]), "as given")
            else:
                policies[argument] = find_default_policy(
                    get_stage_definition(stage_name), Path(self.config.runs), experiment
                )
        return policies

    def _resolve_paths(self) -> None:
        """Make every path in the configuration absolute, so that the run can resume from another directory."""
        for argument, (path, origin) in self._find_input_policies().items():
            description = self.definition.earlier_stages.get(argument, "a start")
            distributed.print_on_rank_zero(f"Using {description} from {path} ({origin})")
            self.config.model[argument] = str(path.resolve())
        path_keys = [f"data.{name}" for name in self.definition.setup_class.path_fields]
        if is_robot_file(self.config.model.get("robot", "")):
            path_keys.append("model.robot")
        for key in path_keys:
            if self.config[key] and Path(self.config[key]).exists():
                self.config[key] = str(Path(self.config[key]).resolve())

    def _inherit_initial_policy_settings(self) -> None:
        """Copy the initial policy's settings into the configuration, so that the run records what it uses."""
        policy = load_policy(self.config.model[INIT_ARGUMENT], self.definition.name)
        inherited_values = unused_options.get_inherited_values(
            policy.config, self.stage_class.inherited_arguments, self.values, self.flag_keys | self.changed_keys
        )
        for key, value in inherited_values.items():
            self.config[key] = tuple(value) if isinstance(self.config[key], tuple) else value


def _silence_libraries() -> None:
    for logger_name in ("lightning.pytorch", "lightning.fabric", "torchrl"):
        logging.getLogger(logger_name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", "GPU available but not used")
    warnings.filterwarnings("ignore", r"Found \d+ module\(s\) in eval mode")  # Earlier stages are frozen.
    warnings.filterwarnings("ignore", ".*(LeafSpec|`broadcast_buffers` is deprecated).*")  # Lightning's use of torch


def build_training_cli(args: Sequence[str], build: bool = True, in_pipeline: bool = False) -> TrainingCli:
    """Check the arguments of `fit`. Nothing is written.

    Args:
        args: The `group=choice` arguments and the flags.
        build: Whether to instantiate the stage, its data and its trainer.
        in_pipeline: Whether the same arguments also go to the other stages, so that this one need not use them all.
    """
    distributed.join_process_group()
    _silence_libraries()
    return TrainingCli(make_training_request(args, in_pipeline), build)
