"""Stores a run's configuration in its checkpoint, restores it, and checks that the checkpoint can be continued."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import torch

from locograsp.errors import InputError
from locograsp.training.checkpoints import RUN_FORMAT, RunHeader, load_run_checkpoint
from locograsp.training.config.keys import is_under
from locograsp.training.config.options import RUN_OPTIONS, TRAINER_CLASS_OPTIONS, TRAINER_VALUE_OPTIONS
from locograsp.training.run_directory import find_runs_directory
from locograsp.training.stages.base import INIT_ARGUMENT, Stage

RECIPE_SECTIONS = ("seed_everything", "model", "data")
POLICY_PREFIXES = ("policy.", "teacher.")  # of the parameters that a stage loads from policy files


def select_class_options(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of `config` that name classes, by dotted key. A resume must give them again."""
    trainer = config["trainer"]
    return {f"trainer.{name}": trainer[name] for name in TRAINER_CLASS_OPTIONS if trainer[name]}


def build_run_header(config: Mapping[str, Any], choices: Mapping[str, str]) -> RunHeader:
    """Return the header of the checkpoints of a run with this plain, nested `config`."""
    recipe = {key: config[key] for key in RECIPE_SECTIONS}
    recipe["trainer"] = {"max_epochs": config["trainer"]["max_epochs"]}
    options = {key: config[key] for key in RUN_OPTIONS}
    options["runs"] = str(Path(config["runs"]).resolve())
    options["trainer"] = {key: config["trainer"][key] for key in TRAINER_VALUE_OPTIONS}
    return RunHeader(
        format=RUN_FORMAT,
        stage=choices["stage"],
        recipe=recipe,
        options=options,
        choices=dict(choices),
        class_options=list(select_class_options(config)),
    )


def check_resume_choices(checkpoint_path: Path, header: RunHeader, choices: Mapping[str, str]) -> None:
    """Reject `group=choice` arguments that differ from the run's. Only `sim=` can change on a resume."""
    if choices.get("stage", header["stage"]) != header["stage"]:
        raise InputError(f"{checkpoint_path} is a {header['stage']} run, not {choices['stage']}; leave out stage=")
    for group, choice in choices.items():
        if group not in ("stage", "sim") and choice != header["choices"].get(group):
            raise InputError(
                f"{group}={choice} cannot change the saved recipe of a resumed run; omit it, and set values with flags"
            )


def check_class_options(header: RunHeader, flag_keys: Collection[str]) -> None:
    """Require the options that name classes to be given again, because they are never loaded from a checkpoint."""
    for name in TRAINER_CLASS_OPTIONS:
        key = f"trainer.{name}"
        if key in header["class_options"] and not any(is_under(flag_key, [key]) for flag_key in flag_keys):
            raise InputError(f"the run used --{key}, which a checkpoint does not store; give it again")


def get_saved_config(checkpoint_path: Path, header: RunHeader, engine: str | None) -> dict[str, Any]:
    """Return the configuration that the run was saved with. Only keys that cannot name a class are read.

    Args:
        checkpoint_path: The path of the checkpoint.
        header: The checkpoint's header.
        engine: The choice of `sim=`, if any. It moves the run to other hardware, so it also resets the accelerator.
    """
    recipe = header["recipe"]
    options = header["options"]
    trainer = recipe["trainer"] | options.get("trainer", {})
    config = {key: recipe[key] for key in RECIPE_SECTIONS}
    config |= {key: options[key] for key in (*RUN_OPTIONS, "runs") if key in options}
    config["trainer"] = {key: trainer[key] for key in TRAINER_VALUE_OPTIONS if key in trainer}
    runs_directory = find_runs_directory(checkpoint_path, header["stage"])
    if runs_directory is not None:
        config["runs"] = str(runs_directory)
    if engine and "sim" in config["data"]:
        config["data"]["sim"]["engine"] = engine
        config["trainer"].pop("accelerator", None)
    return config


def check_resumable(checkpoint_path: Path, stage: Stage, max_epochs: int, changed_keys: Collection[str]) -> None:
    """Raise an InputError unless the checkpoint fits `stage` and has iterations left."""
    checkpoint = load_run_checkpoint(checkpoint_path)
    saved_state = checkpoint["state_dict"]
    saved_shapes = {name: tensor.shape for name, tensor in saved_state.items()}
    if saved_shapes != {name: tensor.shape for name, tensor in stage.state_dict().items()}:
        raise InputError(f"{checkpoint_path} holds networks of other sizes; leave out the flags that change them")

    # The checkpoint overwrites the weights of earlier stages, so their paths may change only if the files were moved.
    path_keys = [f"model.{argument}" for argument in (*stage.definition.earlier_stages, INIT_ARGUMENT)]
    changed_path_keys = [key for key in path_keys if key in changed_keys]
    for name, parameter in stage.named_parameters():
        is_frozen = not parameter.requires_grad and name.startswith(POLICY_PREFIXES)
        if changed_path_keys and is_frozen and not torch.equal(parameter, saved_state[name]):
            raise InputError(
                f"--{changed_path_keys[0]} is not the policy that {checkpoint_path} was trained on; omit it"
            )

    iteration_count = checkpoint["epoch"] + 1
    if iteration_count >= max_epochs:
        raise InputError(
            f"{checkpoint_path} has done {iteration_count} iterations; raise --trainer.max_epochs to go on"
        )
