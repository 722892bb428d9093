"""Declares the options of `fit` for one stage, and builds the stage from their values."""

import argparse
from dataclasses import fields
from pkgutil import resolve_name
from typing import Any

from jsonargparse import Namespace
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser

from locograsp.errors import InputError
from locograsp.policies.paths import RUNS_DIRECTORY
from locograsp.tasks.registry import get_task_definition
from locograsp.tasks.stages import StageDefinition
from locograsp.training.config.keys import is_under
from locograsp.training.data.rollouts import TaskSettings
from locograsp.training.stages.base import RolloutStage, Stage
from locograsp.utils.config import build_config

RUN_OPTIONS = ("save_every", "videos", "compile", "bfloat16")
# Lightning's other options concern validation, automatic optimization, or the callbacks that a run replaces.
TRAINER_VALUE_OPTIONS = (
    "accelerator",
    "devices",
    "max_epochs",
    "max_time",
    "deterministic",
    "benchmark",
    "detect_anomaly",
)
TRAINER_CLASS_OPTIONS = ("logger", "callbacks", "profiler")  # These can name classes, so no checkpoint stores them.
TRAINER_KEYS = tuple(f"trainer.{name}" for name in (*TRAINER_VALUE_OPTIONS, *TRAINER_CLASS_OPTIONS, "num_nodes"))


def load_stage_class(definition: StageDefinition) -> type[Stage]:
    """Import the LightningModule that `definition` names."""
    stage_class = resolve_name(definition.module_class)
    if not (isinstance(stage_class, type) and issubclass(stage_class, Stage)):
        raise InputError(f"module_class of {definition.name} is {definition.module_class}; name a subclass of Stage")
    return stage_class


def add_stage_options(parser: LightningArgumentParser, definition: StageDefinition, stage_class: type[Stage]) -> None:
    """Add `--trainer.*`, `--model.*` and `--data.*`. The parser instantiates only the config dataclasses."""
    parser.add_lightning_class_args(Trainer, "trainer")
    for action in parser._actions:  # argparse has no public way to list its actions.
        if action.dest.startswith("trainer.") and not is_under(action.dest, TRAINER_KEYS):
            action.help = argparse.SUPPRESS

    parser.add_class_arguments(stage_class, "model", skip={"data"}, instantiate=False, sub_configs=True)
    if definition.expert_option is not None:
        key, config_class = definition.expert_option
        parser.add_class_arguments(config_class, key, instantiate=False, sub_configs=True)

    skipped_arguments = {"definition", "task_settings"}
    data_class = stage_class.data_class
    parser.add_class_arguments(data_class, "data", skip=skipped_arguments, instantiate=False, sub_configs=True)
    parser.link_arguments("seed_everything", "data.seed")
    if issubclass(stage_class, RolloutStage):
        parser.add_class_arguments(definition.setup_class, "data", as_group=False, instantiate=False)
        parser.add_class_arguments(get_task_definition(definition.task_id).config_class, "data.task", sub_configs=True)


def add_run_options(parser: LightningArgumentParser) -> None:
    """Add the options that every stage has at the top level."""
    parser.add_argument("--ckpt_path", type=str | None, help="Continue the run that saved this checkpoint.")
    parser.add_argument(
        "--runs", type=str, default=str(RUNS_DIRECTORY), help="Runs are written to and looked for in this directory."
    )
    parser.add_argument("--save_every", type=float, default=60.0, help="Save a checkpoint after this many seconds.")
    parser.add_argument("--videos", type=int, default=8, help="Send this many videos to TensorBoard over the run.")
    parser.add_argument("--compile", type=bool, default=True, help="Use torch.compile, if there is a C++ compiler.")
    parser.add_argument("--bfloat16", type=bool, default=True, help="Run hidden layers in bfloat16, if the device can.")


def pop_expert_config(config: Namespace, definition: StageDefinition) -> Any:
    """Remove the stage's `expert_option` from `config`, and return it as its dataclass, or None if there is none.

    It is nested in a config class of the stage, which has no such field because it knows no task.
    """
    if definition.expert_option is None:
        return None
    key, config_class = definition.expert_option
    return build_config(config_class, config.pop(key).as_dict())


def build_stage(config: Namespace, definition: StageDefinition, stage_class: type[Stage], expert_config: Any) -> Stage:
    """Build the DataModule and the stage from a `config` whose dataclasses are instantiated."""
    data_arguments = config.data.as_dict()
    if issubclass(stage_class, RolloutStage):
        setup_class = definition.setup_class
        setup = setup_class(**{field.name: data_arguments.pop(field.name) for field in fields(setup_class)})
        data_arguments["task_settings"] = TaskSettings(data_arguments.pop("task"), setup, expert_config)
    data = stage_class.data_class(definition, **data_arguments)
    return stage_class(data, **config.model.as_dict())
