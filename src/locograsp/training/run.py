"""A run: one stage, trained in one directory."""

import json
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
import yaml
from lightning import Callback
from lightning.pytorch.loggers import TensorBoardLogger

from locograsp.errors import InputError
from locograsp.policies.paths import CHECKPOINT_FILE, CONFIG_FILE, POLICY_FILE
from locograsp.training.algorithms.optimization import DivergenceError
from locograsp.training.callbacks.checkpoint import CheckpointCallback
from locograsp.training.callbacks.compilation import CompileCallback
from locograsp.training.callbacks.divergence import DivergenceCallback
from locograsp.training.callbacks.progress import MetricsCallback
from locograsp.training.callbacks.video import VideoCallback
from locograsp.training.checkpoints import RunHeader
from locograsp.training.config.cli import TrainingCli, build_training_cli
from locograsp.training.config.options import RUN_OPTIONS
from locograsp.training.config.resume import check_resumable
from locograsp.training.launcher import SIGNAL_STATUS_OFFSET, launch_ranks
from locograsp.training.run_directory import (
    CHOICES_FILE,
    RUN_LOCK_FILE,
    create_run_directory,
    find_runs_directory,
    hold_lock,
    is_in_run_directory,
)
from locograsp.training.stages.base import RolloutStage
from locograsp.utils import distributed
from locograsp.utils.compilation import has_bfloat16
from locograsp_deploy.common.files import write_atomically


def train_stage(args: Sequence[str], pipeline_directory: Path | None = None, continue_command: str = "") -> None:
    """Train one stage, as `locograsp fit` does. If the run stops early, exit the process.

    Args:
        args: The `group=choice` arguments and the flags.
        pipeline_directory: The run directory that a pipeline assigned to this stage.
        continue_command: The command that continues that pipeline.
    """
    cli = build_training_cli(args, in_pipeline=pipeline_directory is not None)
    if cli.config.ckpt_path:
        check_resumable(Path(cli.config.ckpt_path), cli.model, cli.config.trainer.max_epochs, cli.changed_keys)
    if cli.process_count > 1 and distributed.get_world_size() == 1:
        launch_ranks(cli.process_count, ["fit", *args])

    existing_directory = pipeline_directory or _find_directory_to_resume(cli)
    directory = existing_directory or create_run_directory(Path(cli.config.runs) / cli.model.name)
    checkpoint_path = directory / CHECKPOINT_FILE
    try:
        stop_signal = _train_with_lock(cli, directory)
    except InputError:
        if existing_directory is None and distributed.get_rank() == 0 and not checkpoint_path.exists():
            shutil.rmtree(directory, ignore_errors=True)
        raise

    exit_status = SIGNAL_STATUS_OFFSET + stop_signal if stop_signal else 0
    if not (directory / POLICY_FILE).exists():
        fit_command = shlex.join(["locograsp", "fit", "--ckpt_path", str(checkpoint_path), *cli.list_class_flags()])
        distributed.print_on_rank_zero(f"Stopped. Continue with: {continue_command or fit_command}")
        raise SystemExit(exit_status)
    distributed.print_on_rank_zero(f"Wrote {directory / POLICY_FILE}")
    if stop_signal:
        raise SystemExit(exit_status)


def run_training(cli: TrainingCli, directory: Path) -> int | None:
    """Run the trainer of `cli` in `directory`, and return the signal that stopped it, if one did."""
    config = cli.config
    trainer = cli.trainer
    stage = cli.model
    header = cli.build_run_header()
    logger = TensorBoardLogger(directory, name="", version="", default_hp_metric=False)
    checkpoint_callback = CheckpointCallback(stage, directory, header, config.save_every)
    if distributed.get_rank() == 0:
        _write_config_files(directory, header)
    trainer.callbacks += [*_make_callbacks(cli, logger), checkpoint_callback]  # type: ignore[attr-defined]
    trainer.loggers = [*trainer.loggers, logger]
    stage.use_bfloat16 = config.bfloat16 and has_bfloat16(trainer.strategy.root_device)
    try:
        trainer.fit(stage, stage.data, ckpt_path=config.ckpt_path)
    except DivergenceError as error:
        learning_rates = cli.format_options(".lr", "_lr")
        iteration = trainer.current_epoch + 1
        raise InputError(
            f"training diverged in iteration {iteration}: {error}; lower a learning rate: {learning_rates}"
        ) from error
    except (MemoryError, RuntimeError) as error:
        if not _is_out_of_memory(error):
            raise
        sizes = cli.format_options(".num_worlds", ".horizon", ".replay_size", ".batch_size")
        raise InputError(f"training ran out of memory; lower a size: {sizes}") from error
    return checkpoint_callback.stop_signal


def _find_directory_to_resume(cli: TrainingCli) -> Path | None:
    """Return the checkpoint's own directory, unless its run is finished, it is a copy, or `--runs` is elsewhere."""
    if not cli.config.ckpt_path:
        return None
    checkpoint_path = Path(cli.config.ckpt_path)
    if not is_in_run_directory(checkpoint_path) or (checkpoint_path.parent / POLICY_FILE).exists():
        return None
    runs_directory = find_runs_directory(checkpoint_path, cli.model.name)
    is_in_runs = runs_directory is not None and runs_directory.resolve() == Path(cli.config.runs).resolve()
    if "runs" in cli.changed_keys and not is_in_runs:
        return None
    return checkpoint_path.parent


def _train_with_lock(cli: TrainingCli, directory: Path) -> int | None:
    conflict_message = f"{directory} is in use by another training process; stop that process, or wait for it"
    with hold_lock(directory / RUN_LOCK_FILE, conflict_message):
        if (directory / POLICY_FILE).exists():
            error = InputError(f"another training process has just finished {directory}; nothing was changed")
            distributed.raise_once(error)
        distributed.print_on_rank_zero(f"Training {cli.model.name} in {directory}")
        return run_training(cli, directory)


def _make_callbacks(cli: TrainingCli, logger: TensorBoardLogger) -> list[Callback]:
    stage = cli.model
    callbacks: list[Callback] = [DivergenceCallback()]
    if isinstance(stage, RolloutStage) and cli.config.compile:
        callbacks.append(CompileCallback(stage))
    if distributed.get_rank() == 0:
        callbacks.append(MetricsCallback(stage))
        if isinstance(stage, RolloutStage):
            callbacks.append(VideoCallback(stage, logger.experiment, cli.config.videos))
    return callbacks


def _write_config_files(directory: Path, header: RunHeader) -> None:
    config = header["recipe"] | {name: header["options"][name] for name in RUN_OPTIONS}
    with write_atomically(directory / CONFIG_FILE) as temporary_path:
        temporary_path.write_text(yaml.safe_dump(config))
    with write_atomically(directory / CHOICES_FILE) as temporary_path:
        temporary_path.write_text(json.dumps(header["choices"]))


def _is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)
