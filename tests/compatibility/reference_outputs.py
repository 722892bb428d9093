"""Seeded outputs of the shipped policies, computed through the public interfaces only.

`python reference_outputs.py OUTPUT_DIRECTORY EXPORT_DIRECTORY` writes the reference files. Release 2cf2f0b wrote
those in `data/`.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch

import locograsp

POLICY_NAMES = ("vbc/low_level", "vbc/teacher", "vbc/student", "slim/low_level", "slim/teacher", "slim/student")
OBSERVATION_GROUPS = (
    "proprio",
    "physics",
    "extras",
    "privileged",
    "shape_features",
    "geometry",
    "images",
    "subtask",
    "features",
)
GRAPH_NAMES = ("low_level", "student", "frames")
WORLD_COUNT = 3
STEP_COUNT = 8
SEED = 5


@torch.no_grad()
def record_rollout(policy_name):
    """Return the observations, actions and rewards of a seeded rollout, each `(WORLD_COUNT, STEP_COUNT, ...)`."""
    policy = locograsp.load_policy(policy_name)
    task = locograsp.make_task(policy, WORLD_COUNT, seed=SEED)
    rollout = task.rollout(STEP_COUNT, policy.actor(), break_when_any_done=False)
    arrays = {name: rollout[name].numpy() for name in OBSERVATION_GROUPS if name in rollout}
    arrays["action"] = rollout["action"].numpy()
    arrays["reward"] = rollout["next", "reward"].numpy()
    return arrays


def sample_graph_input(name, shape, generator):
    """Return a plausible random value of one ONNX input."""
    if name == "mask":
        return generator.random(shape) < 0.1
    if name == "depth":
        return generator.uniform(0.5, 0.65, shape)
    if name == "image":
        return generator.integers(256, size=shape)
    if name == "instruction":
        return np.eye(4)[[0, 1]].reshape(shape)
    return generator.uniform(-0.3, 0.3, shape)


def record_graph(path):
    """Return the outputs of an ONNX file on seeded inputs, stacked over `STEP_COUNT` steps with the state carried."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    generator = np.random.default_rng(SEED)
    shapes = {port.name: port.shape for port in session.get_inputs()}
    output_names = [port.name for port in session.get_outputs()]
    state = np.zeros(shapes.pop("state", 0), np.float32)
    steps = []
    for _ in range(STEP_COUNT):
        inputs = {name: sample_graph_input(name, shape, generator).astype(np.float32) for name, shape in shapes.items()}
        if state.size:
            inputs["state"] = state
        outputs = dict(zip(output_names, session.run(None, inputs), strict=True))
        state = outputs.pop("next_state", state)
        steps.append(outputs)
    return {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}


def write_reference_files(output_directory, export_directory):
    """Write one `.npz` file per shipped policy and per ONNX graph, and each graph's metadata."""
    for policy_name in POLICY_NAMES:
        path = output_directory / f"rollout_{policy_name.replace('/', '_')}.npz"
        np.savez_compressed(path, **record_rollout(policy_name))
    for system in ("vbc", "slim"):
        for graph_name in GRAPH_NAMES:
            graph_path = export_directory / system / f"{graph_name}.onnx"
            metadata = onnxruntime.InferenceSession(graph_path).get_modelmeta().custom_metadata_map["locograsp"]
            path = output_directory / f"onnx_{system}_{graph_name}.npz"
            np.savez_compressed(path, metadata=metadata, **record_graph(graph_path))


if __name__ == "__main__":
    write_reference_files(Path(sys.argv[1]), Path(sys.argv[2]))
