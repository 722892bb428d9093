"""The shipped policies give the outputs that release 2cf2f0b gave. Retraining one means recording it again."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from compatibility.reference_outputs import GRAPH_NAMES, POLICY_NAMES, record_graph, record_rollout

DATA_DIRECTORY = Path(__file__).with_name("data")
# On the recording computer the outputs agree to 1e-6. Another CPU rounds differently, and contacts amplify that.
TOLERANCE = 2e-3
MAX_MISMATCH_FRACTION = 0.01


def load_reference(name):
    with np.load(DATA_DIRECTORY / f"{name}.npz") as arrays:
        return dict(arrays)


def assert_outputs_match(actual, expected):
    assert actual.keys() == expected.keys()
    for name, expected_values in expected.items():
        assert actual[name].shape == expected_values.shape, name
        is_close = np.isclose(actual[name], expected_values, rtol=TOLERANCE, atol=TOLERANCE)
        assert 1 - is_close.mean() <= MAX_MISMATCH_FRACTION, name


@pytest.mark.parametrize("policy_name", POLICY_NAMES)
def test_seeded_observations_actions_and_rewards_match(policy_name):
    expected = load_reference(f"rollout_{policy_name.replace('/', '_')}")
    assert_outputs_match(record_rollout(policy_name), expected)


@pytest.mark.parametrize("graph_name", GRAPH_NAMES)
@pytest.mark.parametrize("system", ["vbc", "slim"])
def test_onnx_outputs_match(exports, system, graph_name):
    expected = load_reference(f"onnx_{system}_{graph_name}")
    del expected["metadata"]
    assert_outputs_match(record_graph(exports / system / f"{graph_name}.onnx"), expected)


@pytest.mark.parametrize("graph_name", GRAPH_NAMES)
@pytest.mark.parametrize("system", ["vbc", "slim"])
def test_onnx_metadata_keeps_every_key_and_its_value(exports, system, graph_name):
    def parse_rounded(text):
        return json.loads(str(text), parse_float=lambda number: pytest.approx(float(number), abs=1e-5))

    expected = parse_rounded(load_reference(f"onnx_{system}_{graph_name}")["metadata"])
    session = onnxruntime.InferenceSession(exports / system / f"{graph_name}.onnx")
    actual = json.loads(session.get_modelmeta().custom_metadata_map["locograsp"])
    assert actual.pop("blueprint")["low_level"] == expected.pop("blueprint")["low_level"]
    assert {key: actual[key] for key in expected} == expected
