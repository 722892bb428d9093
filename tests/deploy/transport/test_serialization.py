"""Encoding and decoding messages."""

import subprocess
import sys

import numpy as np

from locograsp_deploy.transport.errors import RpcError
from locograsp_deploy.transport.messages import CameraFrame, InferenceRequest, StatusMessage, TrackingRequests
from locograsp_deploy.transport.serialization import decode_message, encode_message

REQUEST = InferenceRequest("abc", {"depth": np.ones((2, 3), np.float32), "mask": np.ones(4, bool)})


def test_arrays_survive_encoding():
    decoded_request = decode_message(encode_message(REQUEST), InferenceRequest)
    for name, expected in REQUEST.inputs.items():
        np.testing.assert_array_equal(decoded_request.inputs[name], expected, strict=True)


def test_arbitrary_bytes_raise_only_rpc_errors():
    generator = np.random.default_rng(0)
    valid_data = encode_message(REQUEST)
    other_types = (StatusMessage, CameraFrame, TrackingRequests)
    refused_count = 0
    for index in range(20_000):
        if index % 2:
            data = bytearray(valid_data)
            message_type = InferenceRequest
        else:
            data = bytearray(generator.bytes(generator.integers(1, 80)))
            message_type = other_types[index % 3]
        data[generator.integers(len(data))] = generator.integers(256)
        try:
            decode_message(bytes(data), message_type)
        except RpcError:
            refused_count += 1
    assert 10_000 < refused_count < 20_000


def test_the_message_schemas_import_neither_drivers_nor_onnx_runtime():
    script = "import sys, locograsp_deploy.transport.messages; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "locograsp_deploy.transport.messages" in module_names
    assert "locograsp_deploy.drivers" not in module_names
    assert "onnxruntime" not in module_names
