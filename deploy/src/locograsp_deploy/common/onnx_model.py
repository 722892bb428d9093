"""Loads and runs the ONNX graphs in a directory that `locograsp export` wrote."""

import json
import math
from pathlib import Path

import msgspec
import numpy as np
import onnxruntime

from locograsp_deploy.common.constants import CONTROL_PERIOD_S, DECISION_PERIOD_S, NamedArrays
from locograsp_deploy.common.manifest import EXPORT_FORMAT, METADATA_KEY, GraphMetadata, Manifest
from locograsp_deploy.common.migrations import migrate_export_metadata
from locograsp_deploy.errors import InputError

LOW_LEVEL_GRAPH = "low_level"
STUDENT_GRAPH = "student"
FRAMES_GRAPH = "frames"
RUNTIME_PERIODS_S = {LOW_LEVEL_GRAPH: CONTROL_PERIOD_S, STUDENT_GRAPH: DECISION_PERIOD_S}
FATAL_LOG_SEVERITY = 4  # ONNX Runtime then logs none of the errors that it also raises.
REMEDY = "run `locograsp export` again"


class OnnxModel:
    """One ONNX graph, which runs on one CPU thread. Its inputs and outputs here have no batch axis.

    Attributes:
        path: The ONNX file.
        manifest: The metadata that all graphs of the export share.
        metadata: The metadata of this graph alone.
        input_shapes: The shape of each input, by name.
        output_shapes: The shape of each output, by name.
    """

    def __init__(self, export_directory: Path, name: str, expected_fingerprint: str | None = None) -> None:
        """Load `name`.onnx, or raise `InputError` if this runtime cannot run it.

        Args:
            export_directory: The directory that `locograsp export` wrote.
            name: The graph's file name, without its suffix.
            expected_fingerprint: The fingerprint of the export's other graphs, if this one must match them.
        """
        self.path = export_directory / f"{name}.onnx"
        self._session, raw_metadata = _open_session(self.path)
        try:
            self.manifest = msgspec.convert(raw_metadata, Manifest)
            self.metadata = msgspec.convert(raw_metadata, GraphMetadata)
        except msgspec.ValidationError as error:
            raise InputError(f"{self.path} has damaged metadata ({error}); {REMEDY}") from error
        if expected_fingerprint not in (None, self.manifest.fingerprint):
            raise InputError(
                f"{self.path} is from another policy than the files beside it (fingerprint "
                f"{self.manifest.fingerprint}, expected {expected_fingerprint}); {REMEDY}, into a new directory"
            )
        if name in RUNTIME_PERIODS_S:
            self._check_period(RUNTIME_PERIODS_S[name])
        self.input_shapes = {argument.name: tuple(argument.shape[1:]) for argument in self._session.get_inputs()}
        self.output_shapes = {argument.name: tuple(argument.shape[1:]) for argument in self._session.get_outputs()}

    def make_zero_inputs(self) -> NamedArrays:
        """Return zeros for every input. A zero `state` is the graph's initial state."""
        return {name: np.zeros(shape, np.float32) for name, shape in self.input_shapes.items()}

    def run(self, inputs: NamedArrays) -> NamedArrays:
        """Run one step, and return all outputs. Entries of `inputs` that the graph does not read are ignored."""
        batched_inputs = {name: np.asarray(inputs[name], np.float32)[None] for name in self.input_shapes}
        batched_outputs = self._session.run(None, batched_inputs)
        return {name: value[0] for name, value in zip(self.output_shapes, batched_outputs, strict=True)}

    def _check_period(self, runtime_period_s: float) -> None:
        period_s = self.metadata.period_s
        if period_s is None or not math.isclose(period_s, runtime_period_s):
            raise InputError(
                f"{self.path} has period_s={period_s}, and this runtime steps it every {runtime_period_s} s; "
                "export a policy that was trained with that period"
            )


def read_manifest(export_directory: Path) -> Manifest:
    """Return the manifest of the export in `export_directory`, from its smallest graph."""
    return OnnxModel(export_directory, FRAMES_GRAPH).manifest


def _open_session(path: Path) -> tuple[onnxruntime.InferenceSession, dict[str, object]]:
    """Return a session for the graph at `path`, and its metadata in the current schema."""
    if not path.is_file():
        raise InputError(f"{path} is missing; name a directory that `locograsp export` wrote")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = FATAL_LOG_SEVERITY
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        metadata = json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY])
        export_format = metadata["format"]
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise InputError(f"{path} is truncated or is not a locograsp export; {REMEDY}") from error
    if export_format != EXPORT_FORMAT:
        raise InputError(
            f"{path} has format {export_format} and this version reads {EXPORT_FORMAT}; "
            f"upgrade both packages, and {REMEDY}"
        )
    return session, migrate_export_metadata(metadata)
