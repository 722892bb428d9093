"""The cases that time an exported graph as the runtime calls it, against the same module in eager torch."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from locograsp.benchmarks.timing import ROUND_COUNT, BenchmarkOptions, Rates
from locograsp.export.graphs import OnnxModule, make_onnx_modules
from locograsp.export.onnx_export import export_policy
from locograsp.policies.serialization import load_policy
from locograsp_deploy.common.onnx_model import OnnxModel

STAGES_BY_KEY_PREFIX = {"": "vbc/student", "slim_": "slim/student"}
ONNX_CALLS_PER_ROUND = 300
EAGER_CALLS_PER_ROUND = 60
MAX_INPUT_NOISE = 0.01
MILLISECONDS_PER_SECOND = 1000


@torch.no_grad()
def time_exported_graph(graph_name: str, options: BenchmarkOptions) -> Iterator[Rates]:
    """Yield the calls per second of the graph `graph_name` on one thread, for each of `STAGES_BY_KEY_PREFIX`.

    No entry of `options` applies to a graph.
    """
    torch.set_num_threads(1)
    graphs = {prefix: _load_graph(stage_name, graph_name) for prefix, stage_name in STAGES_BY_KEY_PREFIX.items()}
    for _ in range(ROUND_COUNT):
        rates: Rates = {}
        for prefix, (onnx_model, eager_module) in graphs.items():
            rates |= {prefix + key: value for key, value in _measure_graph(onnx_model, eager_module).items()}
        yield rates


def _load_graph(stage_name: str, graph_name: str) -> tuple[OnnxModel, OnnxModule]:
    """Export the shipped policy of `stage_name`, and return one of its graphs and the module behind it."""
    policy = load_policy(stage_name)
    with tempfile.TemporaryDirectory() as temporary_directory:
        export_directory = Path(temporary_directory) / policy.system
        export_policy(policy, export_directory)
        onnx_model = OnnxModel(export_directory, graph_name)
    return onnx_model, make_onnx_modules(policy)[graph_name].eval()


def _measure_graph(onnx_model: OnnxModel, eager_module: OnnxModule) -> Rates:
    examples = eager_module.example_inputs
    eager_inputs = {name: value + MAX_INPUT_NOISE * torch.rand_like(value) for name, value in examples.items()}
    eager_inputs["state"] = examples["state"]
    onnx_inputs = {name: value[0].numpy() for name, value in eager_inputs.items()}
    onnx_latencies_s = _measure_latencies(onnx_model.run, onnx_inputs, ONNX_CALLS_PER_ROUND)
    eager_latencies_s = _measure_latencies(eager_module.compute_outputs, eager_inputs, EAGER_CALLS_PER_ROUND)
    return {
        "rate": float(1 / np.median(onnx_latencies_s)),
        "p99_ms": float(MILLISECONDS_PER_SECOND * np.quantile(onnx_latencies_s, 0.99)),
        "baseline_rate": float(1 / np.median(eager_latencies_s)),
    }


def _measure_latencies[ArrayT](
    run_graph: Callable[[dict[str, ArrayT]], dict[str, ArrayT]], inputs: dict[str, ArrayT], call_count: int
) -> np.ndarray:
    """Return the duration of each call, in s. Each call's `next_state` replaces the `state` in `inputs`."""
    latencies_s = np.empty(call_count)
    for index in range(call_count):
        start_time = time.perf_counter()
        inputs["state"] = run_graph(inputs)["next_state"]
        latencies_s[index] = time.perf_counter() - start_time
    return latencies_s
