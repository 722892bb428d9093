"""The request handlers of the student, the tracker and a camera. Each is slow, and runs in a process of its own."""

from pathlib import Path

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.common.onnx_model import STUDENT_GRAPH, OnnxModel
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.realsense import RealSenseCamera
from locograsp_deploy.transport.errors import RpcError
from locograsp_deploy.transport.messages import FrameRequest, InferenceRequest, TrackingRequests
from locograsp_deploy.transport.rpc import RpcHandler


def make_student_handler(export_directory: Path) -> RpcHandler:
    """Return a handler that steps the export's student. A request without `state` begins an episode."""
    model = OnnxModel(export_directory, STUDENT_GRAPH)
    initial_state = model.make_zero_inputs()["state"]

    def run_student(request: InferenceRequest) -> NamedArrays:
        if request.fingerprint != model.manifest.fingerprint:
            raise RpcError("it serves another export; give it the robot's")
        inputs = {"state": initial_state} | request.inputs
        if {name: value.shape for name, value in inputs.items()} != model.input_shapes:
            raise RpcError(f"the inputs do not fit its student, which takes {model.input_shapes}")
        return model.run(inputs)

    return RpcHandler(InferenceRequest, run_student)


def make_tracker_handler(model_name: str) -> RpcHandler:
    """Return a handler that tracks objects with the SAM 2.1 model `model_name`."""
    try:
        from locograsp_deploy.perception.sam2 import Sam2Tracker  # Only the tracker's process may import torch.
    except ImportError as error:
        raise InputError(f"tracking needs torch and transformers ({error}); install the extra `tracker`") from error
    return RpcHandler(TrackingRequests, Sam2Tracker(model_name).track_objects)


def make_camera_handler(serial: str, width: int, height: int) -> RpcHandler:
    """Return a handler that gives frames of `width` by `height` pixels from the RealSense `serial`."""
    return RpcHandler(FrameRequest, RealSenseCamera(serial, width, height).capture_frame)
