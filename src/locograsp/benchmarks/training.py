"""The cases that are timed inside a training run with a stage's default configuration."""

import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import ClassVar, override

from lightning import Callback, LightningModule, Trainer
from tensordict import TensorDictBase
from torch import Tensor

from locograsp.benchmarks.physics_baseline import PhysicsRecorder
from locograsp.benchmarks.timing import ROUND_COUNT, BenchmarkOptions, Rates, measure_rate
from locograsp.benchmarks.torchrl_baseline import StockSacLearner
from locograsp.training.config.cli import build_training_cli
from locograsp.training.run import run_training
from locograsp.training.stages.low_level import LowLevelStage
from locograsp.training.stages.subtask_teacher import SubtaskTeacherStage

WARM_UP_STEPS = 480_000  # By then the robot walks, as it does for most of a run.
MIN_WARM_UP_ITERATIONS = 3
MAX_WARM_UP_ITERATIONS = 100
MIN_ROUND_COUNT = 3  # With many worlds, each round is long and steady, so fewer are enough.
SAC_UPDATES_PER_ROUND = 20


class TimingCallback(Callback):
    """Collects rounds of measurements during a run, and then stops it.

    Attributes:
        stage_name: The stage to train.
        rounds: The measurements so far.
    """

    stage_name: ClassVar[str]

    def __init__(self) -> None:
        """Start with no rounds."""
        self.rounds: list[Rates] = []

    def add_round_after_warm_up(self, trainer: Trainer, rates: Rates) -> None:
        """Store `rates` unless this iteration is part of the warm-up, and stop the run after the last round."""
        if trainer.current_epoch >= MIN_WARM_UP_ITERATIONS:
            self.rounds.append(rates)
        trainer.should_stop = len(self.rounds) == ROUND_COUNT


class IterationTimer(TimingCallback):
    """Times whole iterations against bare physics.

    Iterations alternate. One is recorded and then replayed as the baseline, and the next is timed without recording.
    """

    stage_name = "vbc/low_level"

    def __init__(self) -> None:
        """Start with no rounds."""
        super().__init__()
        self._recorder: PhysicsRecorder | None = None
        self._start_time: float | None = None
        self._baseline_rate = 0.0

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, LowLevelStage)
        data = pl_module.data
        step_count = data.num_worlds * data.horizon
        warm_up_iterations = min(max(WARM_UP_STEPS // step_count, MIN_WARM_UP_ITERATIONS), MAX_WARM_UP_ITERATIONS)
        if trainer.current_epoch < warm_up_iterations:
            return
        if self._recorder is not None:
            self._baseline_rate = step_count / self._recorder.measure_replay_time()
            self._recorder = None
            self._start_time = time.perf_counter()
            return
        if self._start_time is not None:
            rate = step_count / (time.perf_counter() - self._start_time)
            self.rounds.append({"rate": rate, "baseline_rate": self._baseline_rate})
        self._recorder = PhysicsRecorder(data.task.sim)
        round_count = len(self.rounds)
        has_enough_steps = round_count >= MIN_ROUND_COUNT and step_count * round_count > WARM_UP_STEPS
        trainer.should_stop = round_count == ROUND_COUNT or has_enough_steps


class PpoUpdateTimer(TimingCallback):
    """Repeats each iteration's PPO update, and has rsl-rl-lib make it in float32 and, if we use it, in bfloat16."""

    stage_name = "vbc/low_level"

    @override
    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: object, batch: TensorDictBase, batch_idx: int
    ) -> None:
        from locograsp.benchmarks.rsl_rl_baseline import make_rsl_rl_update  # optional dependency

        assert isinstance(pl_module, LowLevelStage)
        training_batch = pl_module.learner.build_training_batch(batch, ("estimated_latent",))
        updates: dict[str, Callable[[], object]] = {
            "rate": partial(pl_module.learner.update_policy, training_batch, pl_module.progress),
            "baseline_rate": make_rsl_rl_update(pl_module, batch, use_mixed_precision=False),
        }
        if pl_module.use_bfloat16:
            updates["baseline_bfloat16_rate"] = make_rsl_rl_update(pl_module, batch, use_mixed_precision=True)
        sample_count = batch.numel() * pl_module.ppo.epochs
        rates = {key: measure_rate(sample_count, update) for key, update in updates.items()}
        self.add_round_after_warm_up(trainer, rates)


class SacUpdateTimer(TimingCallback):
    """Makes additional updates of all subtasks after each iteration, from the replay buffers that hold any rows."""

    stage_name = "slim/teacher"

    @override
    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: object, batch: TensorDictBase, batch_idx: int
    ) -> None:
        assert isinstance(pl_module, SubtaskTeacherStage)
        replay = pl_module.data.replay
        buffer_names = list(islice(cycle(replay.buffers), pl_module.actor_network.task_count))
        batches = list(replay.sample_stacked_batches(buffer_names, SAC_UPDATES_PER_ROUND, pl_module.sac.batch_size))
        updates: dict[str, Callable[[dict[str, Tensor]], object]] = {
            "rate": pl_module.learner.update_networks,
            "baseline_rate": StockSacLearner(pl_module).update_networks,
        }
        rates = {
            key: measure_rate(len(batches), partial(_apply_updates, update, batches)) for key, update in updates.items()
        }
        self.add_round_after_warm_up(trainer, rates)


def _apply_updates(update: Callable[[dict[str, Tensor]], object], batches: Iterable[dict[str, Tensor]]) -> None:
    for batch in batches:
        update(batch)


def time_training(timer_class: type[TimingCallback], options: BenchmarkOptions) -> list[Rates]:
    """Train the stage of `timer_class` in a temporary directory, and return the rounds that the timer measured."""
    args = [f"stage={timer_class.stage_name}"]
    args += [f"--{feature}=false" for feature in options.disabled_features]
    if options.num_worlds:
        args.append(f"--data.num_worlds={options.num_worlds}")
    cli = build_training_cli(args)
    timer = timer_class()
    cli.trainer.callbacks.append(timer)  # type: ignore[attr-defined]
    with tempfile.TemporaryDirectory() as run_directory:
        run_training(cli, Path(run_directory))
    return timer.rounds
