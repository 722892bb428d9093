"""Resolves the arguments of `fit` to a stage and the base configuration that its flags override."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from locograsp.errors import InputError
from locograsp.tasks.registry import get_stage_definition
from locograsp.tasks.stages import StageDefinition
from locograsp.training.checkpoints import HEADER_KEY, load_run_checkpoint
from locograsp.training.config.arguments import FitArguments, split_arguments
from locograsp.training.config.composition import compose_config, list_choices, list_stages_with_choice
from locograsp.training.config.keys import get_flag_keys
from locograsp.training.config.resume import check_class_options, check_resume_choices, get_saved_config


@dataclass(frozen=True)
class TrainingRequest:
    """A request to train one stage.

    Attributes:
        definition: The stage's registration.
        choices: The `group=choice` arguments, including `stage`. A resume adds those that the run began with.
        flags: The other arguments.
        base_configs: The nested configurations that the flags override, in the order in which they apply.
        is_resume: Whether the base is a checkpoint's configuration, which is already scaled to the robot.
        in_pipeline: Whether the same arguments also go to the other stages, so that this one need not use them all.
    """

    definition: StageDefinition
    choices: dict[str, str]
    flags: list[str]
    base_configs: list[dict[str, Any]]
    is_resume: bool
    in_pipeline: bool


def make_training_request(args: Sequence[str], in_pipeline: bool) -> TrainingRequest:
    """Return the request that the arguments of `fit` describe."""
    arguments = split_arguments(args)
    checkpoint_path = arguments.find_checkpoint_path()
    if checkpoint_path is None:
        request = _make_new_request(arguments, in_pipeline)
    else:
        request = _make_resume_request(arguments, checkpoint_path, in_pipeline)
    for group in request.definition.ignored_groups:
        if group in arguments.choices and not in_pipeline:
            raise InputError(f"{group}={arguments.choices[group]} has no effect on {request.definition.name}; omit it")
    return request


def _make_new_request(arguments: FitArguments, in_pipeline: bool) -> TrainingRequest:
    choices = dict(arguments.choices)
    if "stage" not in choices:
        stage_names = list_stages_with_choice("experiment", choices.get("experiment", ""))
        if len(stage_names) != 1:
            raise InputError(f"name a stage: stage={' or stage='.join(list_choices('stage'))}")
        choices["stage"] = stage_names[0]
    definition = get_stage_definition(choices["stage"])
    base_configs = [compose_config(choices)]
    return TrainingRequest(definition, choices, arguments.flags, base_configs, is_resume=False, in_pipeline=in_pipeline)


def _make_resume_request(arguments: FitArguments, checkpoint_path: Path, in_pipeline: bool) -> TrainingRequest:
    header = load_run_checkpoint(checkpoint_path)[HEADER_KEY]
    if not in_pipeline:  # A pipeline repeats the arguments that it began with.
        check_resume_choices(checkpoint_path, header, arguments.choices)
    check_class_options(header, get_flag_keys(arguments.flags))
    given_choices = arguments.choices | {"stage": header["stage"]}
    composed_config = compose_config(given_choices)
    # An option that is newer than the run takes its constructor's default, which changes nothing, and not the YAML's.
    run_config = {key: section for key, section in composed_config.items() if key not in ("model", "data")}
    saved_config = get_saved_config(checkpoint_path, header, arguments.choices.get("sim"))
    return TrainingRequest(
        get_stage_definition(header["stage"]),
        header["choices"] | given_choices,
        arguments.flags,
        [run_config, saved_config],
        is_resume=True,
        in_pipeline=in_pipeline,
    )
