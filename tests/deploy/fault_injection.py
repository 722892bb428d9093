"""Injects faults into an emulated robot or an export, and reads back what the runtime did."""

import shutil

import numpy as np
import onnx

INJECTION_DELAY_S = 0.05
NAN_SPEED_THRESHOLD = 0.05


def schedule_fault(harness, fault):
    """Make the emulator inject `fault` shortly, and return the simulated time at which it will."""
    injection_time = harness.robot.time + INJECTION_DELAY_S
    harness.emulator.fault_schedule = {fault: injection_time - harness.emulator.first_packet_time}
    return injection_time


def read_first_fault(harness):
    return next(event for event in harness.read_events() if event["fault"])


def make_nan_export(exports, directory, graph_name, output_name):
    """Copy VBC's export, with an output of one graph that becomes NaN once the commanded velocity is not zero."""
    shutil.copytree(exports / "vbc", directory)
    path = directory / f"{graph_name}.onnx"
    model = onnx.load(path)
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = ["original_output" if name == output_name else name for name in names]
    velocity_name = "original_output" if output_name == "velocity" else "velocity"
    make_node = onnx.helper.make_node
    model.graph.node.extend(
        [
            make_node(
                "Constant", [], ["threshold"], value=onnx.numpy_helper.from_array(np.float32(NAN_SPEED_THRESHOLD))
            ),
            make_node("Abs", [velocity_name], ["speeds"]),
            make_node("ReduceMax", ["speeds"], ["max_speed"], keepdims=0),
            make_node("Sub", ["threshold", "max_speed"], ["margin"]),
            make_node("Sqrt", ["margin"], ["root"]),
            make_node("Sub", ["root", "root"], ["zero_or_nan"]),
            make_node("Add", ["original_output", "zero_or_nan"], [output_name]),
        ]
    )
    onnx.save(model, path)
    return str(directory)
