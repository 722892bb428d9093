"""The table of cases, and the summary of a case's rounds."""

import resource
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from statistics import median

from locograsp.benchmarks.environments import Workload, time_renderer, time_task_steps
from locograsp.benchmarks.inference import time_exported_graph
from locograsp.benchmarks.timing import BenchmarkOptions, Rates
from locograsp.benchmarks.training import IterationTimer, PpoUpdateTimer, SacUpdateTimer, time_training
from locograsp_deploy.common.onnx_model import LOW_LEVEL_GRAPH, STUDENT_GRAPH

CaseResult = dict[str, float | str]  # as JSON
RSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10  # macOS reports bytes, and Linux kilobytes.
PHYSICS_BASELINE = "bare mujoco.batch"

OBJECT_COUNT = 256
SHORT_EPISODES = {"time_limit": 20}  # s
PICK_STEP_WORKLOAD = Workload("vbc/teacher", default_num_worlds=384, warm_up_steps=80, object_count=OBJECT_COUNT)
DEPTH_WORKLOAD = Workload("vbc/student", default_num_worlds=128, warm_up_steps=90, object_count=OBJECT_COUNT)
PLACE_STEP_WORKLOAD = Workload("slim/teacher", default_num_worlds=256, warm_up_steps=160, overrides=SHORT_EPISODES)
RGB_WORKLOAD = Workload("slim/teacher", default_num_worlds=64, warm_up_steps=160, overrides=SHORT_EPISODES)


@dataclass(frozen=True)
class BenchmarkCase:
    """One comparison of the shipped code with a baseline.

    Attributes:
        measure_rounds: Times both, and gives one set of rates per round.
        unit: The unit of both rates.
        baseline: The name of the baseline.
    """

    measure_rounds: Callable[[BenchmarkOptions], Iterable[Rates]]
    unit: str
    baseline: str


CASES = {
    "low_level_train": BenchmarkCase(partial(time_training, IterationTimer), "steps/s", PHYSICS_BASELINE),
    "ppo_update": BenchmarkCase(partial(time_training, PpoUpdateTimer), "samples/s", "rsl-rl-lib"),
    "pick_step": BenchmarkCase(partial(time_task_steps, PICK_STEP_WORKLOAD), "high-level steps/s", PHYSICS_BASELINE),
    "masked_depth": BenchmarkCase(partial(time_renderer, DEPTH_WORKLOAD), "frames/s", "Batch.ray"),
    "pick_place_step": BenchmarkCase(
        partial(time_task_steps, PLACE_STEP_WORKLOAD), "high-level steps/s", PHYSICS_BASELINE
    ),
    "rgb": BenchmarkCase(partial(time_renderer, RGB_WORKLOAD), "frames/s", "mujoco.Renderer"),
    "sac_update": BenchmarkCase(partial(time_training, SacUpdateTimer), "updates/s", "TorchRL's SACLoss"),
    "deploy_low_level": BenchmarkCase(partial(time_exported_graph, LOW_LEVEL_GRAPH), "calls/s", "eager torch"),
    "deploy_student": BenchmarkCase(partial(time_exported_graph, STUDENT_GRAPH), "calls/s", "eager torch"),
}


def run_case(name: str, options: BenchmarkOptions) -> CaseResult:
    """Run the case `name`, and return the median of each measurement, their ratio, and this process's peak memory."""
    case = CASES[name]
    rounds = list(case.measure_rounds(options))
    medians = {key: median(rates[key] for rates in rounds) for key in rounds[0]}
    return {
        **medians,
        "unit": case.unit,
        "baseline": case.baseline,
        "ratio": medians["rate"] / medians["baseline_rate"],
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_UNITS_PER_MB,
    }
