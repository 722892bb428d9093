"""The cases that time a task's step or its renderer, while a shipped policy acts in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import torch

from locograsp.benchmarks.physics_baseline import PhysicsRecorder
from locograsp.benchmarks.timing import ROUND_COUNT, BenchmarkOptions, Rates, measure_rate
from locograsp.evaluation.environments import make_protocol_environment
from locograsp.objects.procedural import generate_objects
from locograsp.policies.serialization import load_policy
from locograsp.tasks.definition import Overrides
from locograsp.tasks.registry import get_task_definition
from locograsp.utils.compilation import compile_methods

SEED = 0
STEPS_PER_ROUND = 6
STEPS_BETWEEN_RENDERS = 10


@dataclass(frozen=True)
class Workload:
    """A shipped policy under its task's evaluation protocol.

    Attributes:
        stage_name: The stage whose shipped policy acts.
        default_num_worlds: The batch size, unless `--worlds` gives one.
        warm_up_steps: The number of steps before the first round, which is about the length of an episode.
        object_count: The number of objects to generate, or 0 if the task takes none.
        overrides: Changes to the protocol.
    """

    stage_name: str
    default_num_worlds: int
    warm_up_steps: int
    object_count: int = 0
    overrides: Overrides = field(default_factory=dict)


class WorkloadRunner:
    """Steps the task of a workload with its policy.

    Attributes:
        policy: The shipped policy.
        task: Its environment.
    """

    def __init__(self, workload: Workload, num_worlds: int | None, use_compiler: bool) -> None:
        """Build the task, and step it until its worlds are spread over all phases of an episode."""
        self.policy = load_policy(workload.stage_name)
        options = {"objects": generate_objects(workload.object_count, SEED)} if workload.object_count else {}
        self.task = make_protocol_environment(
            self.policy, num_worlds or workload.default_num_worlds, SEED, options=options, overrides=workload.overrides
        )
        self._actor = self.policy.actor()
        self._next_input = self.task.reset()
        self.task.randomize_episode_lengths()
        self.run_steps(1)
        if use_compiler:
            compile_methods(self.task)
        self.run_steps(workload.warm_up_steps)

    @torch.no_grad()
    def run_steps(self, step_count: int) -> None:
        """Step all worlds `step_count` times, and restart those that finish."""
        for _ in range(step_count):
            _, self._next_input = self.task.step_and_maybe_reset(self._actor(self._next_input))


def time_task_steps(workload: Workload, options: BenchmarkOptions) -> Iterator[Rates]:
    """Yield the rates of the task's steps and of the bare physics of such steps, in world steps per second."""
    runner = WorkloadRunner(workload, options.num_worlds, use_compiler="compile" not in options.disabled_features)
    step_count = runner.task.sim.num_worlds * STEPS_PER_ROUND
    for _ in range(ROUND_COUNT):
        recorder = PhysicsRecorder(runner.task.sim)
        runner.run_steps(STEPS_PER_ROUND)
        baseline_rate = step_count / recorder.measure_replay_time()
        rate = measure_rate(step_count, partial(runner.run_steps, STEPS_PER_ROUND))
        yield {"baseline_rate": baseline_rate, "rate": rate}


def time_renderer(workload: Workload, options: BenchmarkOptions) -> Iterator[Rates]:
    """Yield the rates of the task's renderer and of its baseline on the same scenes, in frames per second."""
    runner = WorkloadRunner(workload, options.num_worlds, use_compiler=False)
    benchmark = get_task_definition(runner.policy.task_id).create_render_benchmark(runner.task)
    for _ in range(ROUND_COUNT):
        runner.task.sim.forward()
        calls = benchmark.prepare_calls()
        rate = measure_rate(calls.frame_count, calls.render_frames)
        baseline_rate = measure_rate(calls.frame_count, calls.render_baseline_frames)
        yield {"rate": rate, "baseline_rate": baseline_rate}
        runner.run_steps(STEPS_BETWEEN_RENDERS)
