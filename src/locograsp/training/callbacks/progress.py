"""The progress bar and the TensorBoard scalars of a run."""

import statistics
import sys
import time
from collections import deque
from typing import Any, override

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor
from tqdm import tqdm

from locograsp.training.algorithms.optimization import get_valid_mask
from locograsp.training.stages.base import RolloutStage, Stage

TERMINAL_REFRESH_INTERVAL_S = 0.5
LOG_REFRESH_INTERVAL_S = 30.0


class RemainingTimeEstimator:
    """Estimates the remaining time from recent iterations, without one-off costs such as compilation."""

    WARM_UP_COUNT = 2  # The first iteration builds the worlds, and the second compiles kernels.
    MIN_SAMPLE_COUNT = 5
    WINDOW_SIZE = 40
    OUTLIER_FACTOR = 4  # times the median

    def __init__(self) -> None:
        """Start with no samples."""
        self._iteration_count = 0
        self._durations: deque[float] = deque(maxlen=self.WINDOW_SIZE)

    def add_iteration(self, duration: float) -> None:
        """Record an iteration that took `duration` seconds."""
        self._iteration_count += 1
        if self._iteration_count > self.WARM_UP_COUNT:
            self._durations.append(duration)

    def estimate_seconds(self, remaining_iterations: int) -> float | None:
        """Return the time that `remaining_iterations` will take, or None while there are too few samples."""
        if not remaining_iterations:
            return 0.0
        if len(self._durations) < self.MIN_SAMPLE_COUNT:
            return None
        limit = self.OUTLIER_FACTOR * statistics.median(self._durations)
        return remaining_iterations * statistics.fmean(value for value in self._durations if value <= limit)


class SuccessEstimator:
    """Pools the success rate over recent episodes that ran in full under the learner's control.

    The first episodes are cut short to stagger the worlds, and an expert acts early in some stages. Neither says
    how good the policy is, so counting starts once every world has begun a new episode after both.
    """

    MIN_EPISODE_COUNT = 30
    WINDOW_EPISODE_COUNT = 300
    MAX_EXPERT_SHARE = 0.2

    def __init__(self) -> None:
        """Start with no samples."""
        self._has_restarted = torch.tensor(False)
        self._samples: deque[tuple[float, int]] = deque()

    def add_rollout(self, success_rate: float | None, episode_ends: Tensor, expert_share: float) -> None:
        """Record a rollout.

        Args:
            success_rate: The mean over the episodes that ended in it, or None if none did.
            episode_ends: Whether each step ended an episode, `(num_worlds, horizon)`.
            expert_share: The fraction of the worlds that a scripted expert or a teacher controlled.
        """
        if expert_share > self.MAX_EXPERT_SHARE:
            self._has_restarted = torch.tensor(False)
            self._samples.clear()
            return
        if success_rate is not None and self._has_restarted.all():
            self.add_samples(success_rate, int(episode_ends.sum()))
        self._has_restarted = self._has_restarted | episode_ends.any(-1).cpu()

    def add_samples(self, success_rate: float, count: int) -> None:
        """Record `count` outcomes with the mean `success_rate`."""
        self._samples.append((success_rate, count))
        while self._count_samples() - self._samples[0][1] >= self.WINDOW_EPISODE_COUNT:
            self._samples.popleft()

    def _count_samples(self) -> int:
        return sum(count for _, count in self._samples)

    def estimate_rate(self) -> float | None:
        """Return the pooled success rate, or None while there are too few episodes."""
        total = self._count_samples()
        if total < self.MIN_EPISODE_COUNT:
            return None
        return sum(rate * count for rate, count in self._samples) / total


class MetricsCallback(Callback):
    """Sends each iteration's metrics to TensorBoard, and shows speed, success and remaining time."""

    def __init__(self, stage: Stage) -> None:
        """Report on `stage`."""
        self.stage = stage
        self._time_estimator = RemainingTimeEstimator()
        self._success_estimator = SuccessEstimator()
        self._progress_bar: tqdm | None = None
        self._start_time = 0.0
        self._start_step_count = 0

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._progress_bar = tqdm(
            desc=self.stage.name,
            initial=trainer.current_epoch,
            total=trainer.max_epochs,
            bar_format="{desc} {percentage:3.0f}% |{bar}| {n}/{total}{postfix}",
            mininterval=TERMINAL_REFRESH_INTERVAL_S if sys.stderr.isatty() else LOG_REFRESH_INTERVAL_S,
            miniters=1,
        )

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start_time = time.perf_counter()
        self._start_step_count = self.stage.data.step_count

    @override
    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        data = self.stage.data
        duration = time.perf_counter() - self._start_time
        step_rate = (data.step_count - self._start_step_count) / duration
        timings = {
            "time/steps_per_s": step_rate,
            "time/collect_s": data.collection_time_s,
            "time/learn_s": duration - data.collection_time_s,
        }
        metrics = {name: float(value) for name, value in (outputs | data.pop_metrics() | timings).items()}
        for logger in trainer.loggers:
            logger.log_metrics(metrics, data.step_count)  # This costs a tenth of `log_dict`.

        self._time_estimator.add_iteration(duration)
        if isinstance(self.stage, RolloutStage):
            episode_ends = batch["next", "done"].squeeze(-1) & get_valid_mask(batch)
            self._success_estimator.add_rollout(metrics.get("episode/success"), episode_ends, self.stage.expert_share)
        elif "episode/success" in metrics:
            self._success_estimator.add_samples(metrics["episode/success"], len(batch))
        assert self._progress_bar is not None and trainer.max_epochs is not None
        remaining_time = self._format_remaining_time(trainer.max_epochs - trainer.current_epoch - 1)
        status = f"{step_rate:,.0f} steps/s, {self._format_success()}, {remaining_time}"
        self._progress_bar.set_postfix_str(status, refresh=False)
        self._progress_bar.update()

    @override
    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._progress_bar is not None:
            self._progress_bar.close()

    @override
    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        """Close the progress bar, so that the error starts on a line of its own."""
        self.on_train_end(trainer, pl_module)

    def _format_success(self) -> str:
        rate = self._success_estimator.estimate_rate()
        rate_text = "-" if rate is None else f"{rate:.0%}"
        text = f"{self.stage.success_label} {rate_text}"
        expert_share = self.stage.expert_share
        return f"{text} (expert drives {expert_share:.0%})" if expert_share else text

    def _format_remaining_time(self, remaining_iterations: int) -> str:
        seconds = self._time_estimator.estimate_seconds(remaining_iterations)
        return "estimating time left" if seconds is None else f"{tqdm.format_interval(seconds)} left"
