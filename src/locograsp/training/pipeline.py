"""A pipeline: every stage of a system, in order. Its runs share one directory name, by which it is continued."""

import json
import shlex
from pathlib import Path

from locograsp.errors import InputError
from locograsp.policies.paths import CHECKPOINT_FILE, POLICY_FILE, RUNS_DIRECTORY
from locograsp.tasks.registry import get_stage_definition, list_system_stages
from locograsp.training.config.arguments import split_arguments
from locograsp.training.config.cli import build_training_cli
from locograsp.training.config.keys import get_flag_keys
from locograsp.training.launcher import launch_ranks
from locograsp.training.run import train_stage
from locograsp.training.run_directory import PIPELINE_LOCK_FILE, create_run_directory, hold_lock
from locograsp.utils import distributed
from locograsp_deploy.common.files import write_atomically

DIRECTORY_PREFIX = "pipeline-"
ARGUMENTS_FILE = "arguments.json"
DEVICES_FILE = "devices.json"


def train_system(system: str, runs_directory: Path, restart: bool, args: list[str], process_count: int | None) -> None:
    """Train every stage of `system`, or continue its latest pipeline. If a run stops early, exit the process.

    Args:
        system: The name of a built-in or installed system.
        runs_directory: The directory of all runs.
        restart: Whether to start a new pipeline even if the latest one is unfinished.
        args: The arguments that go to each stage. To continue a pipeline, they must be empty or unchanged.
        process_count: The number of processes on this computer, or None for as many as the pipeline last had.
    """
    stage_names = list_system_stages(system)
    distributed.join_process_group()
    unfinished_directory = None if restart else _find_unfinished_pipeline(runs_directory, stage_names)
    process_count = process_count or _get_default_process_count(unfinished_directory)
    devices_flag = f"--trainer.devices={process_count}"
    if unfinished_directory:
        args = _load_arguments(unfinished_directory, args)
    else:
        _check_arguments(stage_names, [*args, devices_flag])

    command = ["train", "--system", system]
    if runs_directory != RUNS_DIRECTORY:
        command += ["--runs", str(runs_directory)]
    if process_count > 1:
        command.append(devices_flag)
    command += args
    if process_count > 1 and distributed.get_world_size() == 1:
        launch_ranks(process_count, [*command, "--restart"] if restart else command)

    directory = unfinished_directory or create_run_directory(runs_directory / stage_names[0], DIRECTORY_PREFIX)
    conflict_message = f"{directory.name} is being trained by another process; wait for it, or add --restart"
    with hold_lock(directory / PIPELINE_LOCK_FILE, conflict_message):
        if unfinished_directory:
            distributed.print_on_rank_zero(f"Continuing {directory.name} (arguments: {shlex.join(args) or 'none'})")
        distributed.run_on_rank_zero(lambda: _save_arguments(directory, args, process_count))
        continue_command = shlex.join(["locograsp", *command])
        _train_stages(stage_names, runs_directory, directory.name, [*args, devices_flag], continue_command)


def _save_arguments(directory: Path, args: list[str], process_count: int) -> None:
    for file_name, value in ((DEVICES_FILE, process_count), (ARGUMENTS_FILE, args)):
        with write_atomically(directory / file_name) as temporary_path:
            temporary_path.write_text(json.dumps(value))


def _find_unfinished_pipeline(runs_directory: Path, stage_names: list[str]) -> Path | None:
    """Return the first stage's directory of the latest pipeline, unless that pipeline is finished."""
    argument_paths = (runs_directory / stage_names[0]).glob(f"{DIRECTORY_PREFIX}*/{ARGUMENTS_FILE}")
    latest_directory = max((path.parent for path in argument_paths), default=None)
    if latest_directory is None or (runs_directory / stage_names[-1] / latest_directory.name / POLICY_FILE).exists():
        return None
    return latest_directory


def _load_arguments(directory: Path, args: list[str]) -> list[str]:
    """Return the arguments that the pipeline began with, and reject `args` that differ."""
    saved_args: list[str] = json.loads((directory / ARGUMENTS_FILE).read_text())
    if args and args != saved_args:
        raise InputError(
            f"{directory.name} is unfinished and began with other arguments ({shlex.join(saved_args) or 'none'}); "
            "give none to continue it, or add --restart"
        )
    return saved_args


def _get_default_process_count(directory: Path | None) -> int:
    if distributed.get_world_size() == 1 and directory and (directory / DEVICES_FILE).is_file():
        return int(json.loads((directory / DEVICES_FILE).read_text()))
    return distributed.get_local_count()


def _check_arguments(stage_names: list[str], args: list[str]) -> None:
    """Check the arguments against every stage, so that a later stage cannot reject them after hours of training."""
    if "stage" in split_arguments(args).choices or "ckpt_path" in get_flag_keys(args):
        raise InputError("`train` runs every stage and continues by itself; use `fit` for stage= or --ckpt_path")
    for stage_name in stage_names:
        build_training_cli([f"stage={stage_name}", *args], build=False, in_pipeline=True)


def _train_stages(
    stage_names: list[str], runs_directory: Path, run_name: str, args: list[str], continue_command: str
) -> None:
    for stage_name in stage_names:
        directory = runs_directory / stage_name / run_name
        if (directory / POLICY_FILE).exists():
            distributed.print_on_rank_zero(f"{stage_name} is finished in {directory}")
            continue
        stage_args = [f"stage={stage_name}", *args, f"--runs={runs_directory}"]
        for argument, earlier_name in get_stage_definition(stage_name).earlier_stages.items():
            if earlier_name in stage_names:  # A stage of another system is found as `fit` finds it.
                stage_args.append(f"--model.{argument}={runs_directory / earlier_name / run_name}")
        if (directory / CHECKPOINT_FILE).exists():
            stage_args.append(f"--ckpt_path={directory / CHECKPOINT_FILE}")
        train_stage(stage_args, directory, continue_command)
