"""The clients of the cameras, the tracker and the student. Each failure is raised as the fault that it causes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from locograsp_deploy.common.constants import NamedArrays
from locograsp_deploy.common.onnx_model import FRAMES_GRAPH, STUDENT_GRAPH, OnnxModel
from locograsp_deploy.common.states import Fault
from locograsp_deploy.perception.extrinsics import CameraExtrinsics
from locograsp_deploy.perception.geometry import make_homogeneous
from locograsp_deploy.perception.resampling import resample_to_training_camera
from locograsp_deploy.runtime.process_manager import ProcessManager
from locograsp_deploy.runtime.services import make_camera_handler, make_student_handler, make_tracker_handler
from locograsp_deploy.setup import DeploymentSetup
from locograsp_deploy.transport.errors import RpcError
from locograsp_deploy.transport.messages import CameraFrame, FrameRequest, InferenceRequest, TrackingRequests
from locograsp_deploy.transport.rpc import RpcClient

REQUEST_TIMEOUT_S = 0.2
LOCKSTEP_REQUEST_TIMEOUT_S = 120.0
MAX_FRAME_AGE_S = 0.2


class FaultError(Exception):
    """An error that makes the robot hold. Its message is the fault's cause."""

    def __init__(self, fault: Fault, cause: str) -> None:
        """Store `fault` for the task executor, which sends it to the control loop."""
        super().__init__(cause)
        self.fault = fault


@contextmanager
def _convert_to_fault(fault: Fault, service_name: str) -> Iterator[None]:
    try:
        yield
    except RpcError as error:
        raise FaultError(fault, f"{service_name}: {error}") from error


class ServiceClients:
    """Connects to the services of one run, and starts those for which the deployment file gives no address.

    Attributes:
        timeout_s: How long each request may take.
        frames_model: The export's camera kinematics.
        frame_sizes: The width and height of each camera's frames, in pixels.
        camera_clients: The client of each camera.
        student_state_layout: The size of each part of the student's `state`, in order.
    """

    def __init__(
        self,
        setup: DeploymentSetup,
        process_manager: ProcessManager,
        calibration_frame_size: tuple[int, int] | None = None,
        needs_services: bool = True,
    ) -> None:
        """Return once every service is ready.

        With a `calibration_frame_size`, only the cameras start, at that size. Unless `needs_services`, none does.
        """
        config = setup.config
        self.manifest = setup.manifest
        self.timeout_s = LOCKSTEP_REQUEST_TIMEOUT_S if setup.is_lockstep else REQUEST_TIMEOUT_S
        self.frames_model = OnnxModel(config.export, FRAMES_GRAPH)
        self.frame_sizes: dict[str, tuple[int, int]] = {}
        self.camera_clients: dict[str, RpcClient[CameraFrame]] = {}
        self.student_state_layout: dict[str, int] = {}
        self._student_client: RpcClient[NamedArrays] | None = None
        self._tracker_client: RpcClient[NamedArrays] | None = None
        if not needs_services:
            return

        for name, source in config.cameras.items():
            width, height = calibration_frame_size or (source.width, source.height)
            address = source.address or process_manager.start_service(make_camera_handler, source.serial, width, height)
            self.frame_sizes[name] = (width, height)
            self.camera_clients[name] = RpcClient(address, CameraFrame)
        if calibration_frame_size is None and self.manifest.has_student:
            self._student_client = _connect_student(setup, process_manager)
            self.student_state_layout = OnnxModel(config.export, STUDENT_GRAPH).metadata.state_layout
        if calibration_frame_size is None and setup.uses_tracker:
            self._tracker_client = _connect_tracker(setup, process_manager)
        process_manager.wait_for_services()

    def capture_frames(self, include_rgb: bool = True) -> dict[str, CameraFrame]:
        """Return a current frame from each camera. All are requested first, so that the cameras work in parallel."""
        for name, client in self.camera_clients.items():
            width, height = self.frame_sizes[name]
            with _convert_to_fault(Fault.CAMERA_LOST, f"the {name} camera"):
                client.send_request(FrameRequest(width, height, include_rgb), self.timeout_s)
        frames = {}
        for name, client in self.camera_clients.items():
            with _convert_to_fault(Fault.CAMERA_LOST, f"the {name} camera"):
                frame = client.receive_reply()
                if not frame.age_s < MAX_FRAME_AGE_S:  # This also refuses NaN.
                    raise RpcError(f"its newest frame is {frame.age_s:.1f} s old; check its cable")
            frames[name] = frame
        return frames

    def track_objects(self, requests: TrackingRequests) -> NamedArrays:
        """Return the tracker's mask, `(height, width)`, for each camera of `requests`."""
        assert self._tracker_client is not None, "this run has no tracker"
        with _convert_to_fault(Fault.TRACKER_LOST, "the tracker"):
            masks = self._tracker_client.send_and_receive(requests, self.timeout_s)
            mask_shapes = {name: mask.shape for name, mask in masks.items()}
            image_shapes = {name: request.rgb.shape[:2] for name, request in requests.items()}
            if mask_shapes != image_shapes:
                raise RpcError("its masks do not fit the images")
        return masks

    def run_student(self, inputs: NamedArrays) -> NamedArrays:
        """Return the student's command fields and its `next_state`. Without a `state` input, an episode begins."""
        assert self._student_client is not None, "this run has no student"
        with _convert_to_fault(Fault.POLICY_LOST, "the policy server"):
            request = InferenceRequest(self.manifest.fingerprint, inputs)
            return self._student_client.send_and_receive(request, self.timeout_s)

    def stack_training_images(
        self, frames: dict[str, CameraFrame], images: Mapping[str, np.ndarray | None]
    ) -> np.ndarray:
        """Resample each camera's entry of `images` to its trained view, and stack them in the export's order."""
        resampled_images = []
        for camera in self.manifest.cameras:
            image = images[camera.name]
            if image is None:
                raise FaultError(Fault.CAMERA_LOST, f"the {camera.name} camera: its frame lacks a requested image")
            resampled_images.append(resample_to_training_camera(image, camera, frames[camera.name].intrinsics))
        return np.stack(resampled_images)

    def compute_bodies_b(self, joint_pos: np.ndarray) -> NamedArrays:
        """Return the 4x4 transform of the body that carries each camera, in the trunk's frame."""
        bodies_b = self.frames_model.run({"joint_pos": joint_pos})["bodies_b"]
        cameras = self.manifest.cameras
        return {camera.name: make_homogeneous(body_b) for camera, body_b in zip(cameras, bodies_b, strict=True)}

    def compute_cameras_b(self, joint_pos: np.ndarray, extrinsics: dict[str, CameraExtrinsics]) -> NamedArrays:
        """Return the 4x4 transform of each camera, in the trunk's frame."""
        bodies_b = self.compute_bodies_b(joint_pos)
        return {name: body_b @ extrinsics[name].to_transform() for name, body_b in bodies_b.items()}


def _connect_student(setup: DeploymentSetup, process_manager: ProcessManager) -> RpcClient[NamedArrays]:
    server = setup.config.policy
    if server.address:
        return RpcClient(server.address, NamedArrays, server.keys)
    return RpcClient(process_manager.start_service(make_student_handler, setup.config.export), NamedArrays)


def _connect_tracker(setup: DeploymentSetup, process_manager: ProcessManager) -> RpcClient[NamedArrays]:
    server = setup.config.tracker
    if server.address:
        return RpcClient(server.address, NamedArrays, server.keys)
    return RpcClient(process_manager.start_service(make_tracker_handler, server.model), NamedArrays)
