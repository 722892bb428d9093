"""An export that release 0.1.0 wrote, whose metadata has no `student_inputs`."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from locograsp_deploy.common.migrations import migrate_export_metadata
from locograsp_deploy.common.onnx_model import OnnxModel, read_manifest

EXPORT_DIRECTORY = Path(__file__).parent / "data/export"


def read_raw_metadata(graph_name):
    (entry,) = onnx.load(EXPORT_DIRECTORY / f"{graph_name}.onnx").metadata_props
    return json.loads(entry.value)


def make_standing_inputs(model):
    manifest = model.manifest
    inputs = model.make_zero_inputs()
    inputs["joint_pos"] = np.array([joint.default for joint in manifest.joints])
    return inputs | {name: np.array(value) for name, value in manifest.rest_command.items()}


def test_the_student_inputs_are_filled_in_from_the_stage():
    assert "student_inputs" not in read_raw_metadata("frames")
    manifest = read_manifest(EXPORT_DIRECTORY)
    assert manifest.student_inputs == ("mask", "depth")
    assert manifest.needs_masks
    assert set(manifest.student_inputs) < set(OnnxModel(EXPORT_DIRECTORY, "student").input_shapes)


@pytest.mark.parametrize(
    ("stage", "expected"),
    [("slim/student", ("image", "instruction")), ("vbc/teacher", None), ("slim/low_level", None)],
)
def test_the_other_released_stages_are_migrated(stage, expected):
    metadata = read_raw_metadata("frames") | {"stage": stage}
    assert migrate_export_metadata(metadata)["student_inputs"] == expected


def test_recorded_student_inputs_are_not_replaced():
    metadata = read_raw_metadata("frames") | {"student_inputs": None}
    assert migrate_export_metadata(metadata) == metadata


@pytest.mark.parametrize(("graph_name", "period_s"), [("low_level", 0.02), ("student", 0.1)])
def test_a_controller_steps_with_its_own_state(graph_name, period_s):
    model = OnnxModel(EXPORT_DIRECTORY, graph_name, read_manifest(EXPORT_DIRECTORY).fingerprint)
    assert model.metadata.period_s == period_s
    assert model.input_shapes["state"] == (sum(model.metadata.state_layout.values()),)
    inputs = make_standing_inputs(model)
    for _ in range(3):
        outputs = model.run(inputs)
        assert {name: value.shape for name, value in outputs.items()} == model.output_shapes
        assert all(np.isfinite(value).all() for value in outputs.values())
        inputs["state"] = outputs["next_state"]
    assert inputs["state"].any()


def test_the_frames_graph_gives_a_rigid_transform_for_each_camera():
    model = OnnxModel(EXPORT_DIRECTORY, "frames")
    bodies_b = model.run(make_standing_inputs(model))["bodies_b"]
    assert bodies_b.shape == (len(model.manifest.cameras), 3, 4)
    assert np.linalg.det(bodies_b[..., :3]) == pytest.approx(1, abs=1e-5)
