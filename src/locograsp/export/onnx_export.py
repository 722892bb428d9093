"""Writes an export directory."""

import json
import logging
import warnings
from pathlib import Path

import msgspec
import torch

from locograsp.export.graphs import OnnxModule, make_onnx_modules
from locograsp.export.manifest import build_manifest
from locograsp.policies.policy import Policy
from locograsp_deploy.common.files import write_atomically
from locograsp_deploy.common.manifest import METADATA_KEY, Manifest

VERBOSE_LOGGERS = ("torch.onnx", "onnxscript", "onnx_ir")


def export_policy(policy: Policy, output_directory: Path) -> list[str]:
    """Write the graphs of `policy`, and return their file names. The directory appears whole or not at all."""
    modules = {f"{name}.onnx": module for name, module in make_onnx_modules(policy).items()}
    manifest = build_manifest(policy)
    for logger_name in VERBOSE_LOGGERS:
        logging.getLogger(logger_name).setLevel(logging.ERROR)
    with write_atomically(output_directory.resolve()) as temporary_directory:
        temporary_directory.mkdir()
        for file_name, module in modules.items():
            _write_graph(module, manifest, temporary_directory / file_name)
    return list(modules)


def _write_graph(module: OnnxModule, manifest: Manifest, path: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            module.eval(),
            tuple(module.example_inputs.values()),
            input_names=list(module.example_inputs),
            output_names=list(module.compute_outputs(module.example_inputs)),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this computer's paths
    metadata = msgspec.to_builtins(manifest, enc_hook=float) | module.get_metadata()  # the hook is for NumPy's scalars
    program.model.metadata_props[METADATA_KEY] = json.dumps(metadata)
    program.save(path, external_data=False)
