"""The checks that need neither the legs nor the arm: camera calibration, camera views and latencies."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from locograsp_deploy.common.constants import CONTROL_PERIOD_S, DECISION_PERIOD_S, NamedArrays
from locograsp_deploy.common.instruction import COLOURS
from locograsp_deploy.common.manifest import CameraSpec, CameraToleranceSpec, Manifest
from locograsp_deploy.common.onnx_model import LOW_LEVEL_GRAPH, OnnxModel
from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.extrinsics import CameraExtrinsics, read_extrinsics
from locograsp_deploy.perception.geometry import compute_rpy, make_transform
from locograsp_deploy.perception.resampling import compute_training_view_box
from locograsp_deploy.runtime.service_clients import FaultError, ServiceClients
from locograsp_deploy.setup import DeploymentSetup
from locograsp_deploy.transport.messages import CameraFrame, TrackingRequest

# This is the default of training. It applies to an export that does not record its own.
DEFAULT_CAMERA_TOLERANCE = CameraToleranceSpec(shift_m=0.01, turn_rad=math.radians(2))
POSE_ROUNDING_TOLERANCE = 1e-5  # m and rad
MAX_VIEW_SHORTFALL = math.radians(2)  # at any edge of the trained view; edge pixels are repeated to fill it
MAX_DISTORTION = 0.05  # of any coefficient; a D435's RGB stream has none

LOW_LEVEL_BUDGET_S = CONTROL_PERIOD_S / 2
DECISION_BUDGET_S = 0.9 * DECISION_PERIOD_S  # for the cameras, the tracker and the student together
LOW_LEVEL_CALL_COUNT = 50
SERVICE_CALL_COUNT = 10
LATENCY_QUANTILE = 0.8
FIRST_CALL_TIMEOUT_S = 5.0
TRACKER_FIRST_CALL_TIMEOUT_S = 120.0
TRACKER_TEST_POINT = (10.0, 10.0)  # pixels


def load_checked_extrinsics(setup: DeploymentSetup) -> dict[str, CameraExtrinsics]:
    """Return each camera's pose on its body, by name.

    If the student reads cameras, these are the calibrated poses, and `InputError` is raised if one is missing or is
    outside the trained tolerance. Otherwise they are the nominal poses.
    """
    manifest = setup.manifest
    if not manifest.needs_cameras:
        return {camera.name: CameraExtrinsics(camera.pos, camera.rpy) for camera in manifest.cameras}
    path = setup.config.calibration
    extrinsics = read_extrinsics(path) if path.exists() else {}
    for camera in manifest.cameras:
        expected_serial = setup.config.cameras[camera.name].serial or ""
        if camera.name not in extrinsics or extrinsics[camera.name].serial != expected_serial:
            raise InputError(f"{path} holds no pose for this {camera.name} camera; run `locograsp-deploy calibrate`")
        _check_camera_pose(camera, extrinsics[camera.name], manifest.camera_tolerance)
    return extrinsics


def check_intrinsics(camera: CameraSpec, frame: CameraFrame) -> None:
    """Raise `InputError` unless `frame` can be resampled to the image that `camera` gave in training."""
    intrinsics = frame.intrinsics
    if not (intrinsics.fx >= camera.focal and intrinsics.fy >= camera.focal):
        raise InputError(
            f"the {camera.name} camera is coarser than in training (fx={intrinsics.fx:.0f} and fy={intrinsics.fy:.0f} "
            f"pixels, trained with {camera.focal:.0f}); raise its width and height"
        )
    if max(map(abs, intrinsics.distortion), default=0) > MAX_DISTORTION:
        raise InputError(
            f"the {camera.name} camera's view is distorted (coefficients {intrinsics.distortion}, "
            f"limit {MAX_DISTORTION}); use a camera with an undistorted RGB stream"
        )
    if not _compute_view_shortfall(camera, frame) <= MAX_VIEW_SHORTFALL:
        width = frame.depth.shape[1]
        horizontal_fov = 2 * math.atan(width / 2 / intrinsics.fx)
        raise InputError(
            f"the {camera.name} camera's view ({math.degrees(horizontal_fov):.0f} degrees wide) does not cover the "
            f"trained {math.degrees(camera.horizontal_fov):.0f} degrees; give it a 16:9 size such as 424x240"
        )


def run_preflight_checks(setup: DeploymentSetup, clients: ServiceClients) -> Iterator[str]:
    """Yield a line for each check that passes, or raise `InputError`. In lock-step, no latency is too long."""
    manifest = setup.manifest
    low_level = OnnxModel(setup.config.export, LOW_LEVEL_GRAPH, manifest.fingerprint)
    latency_ms = 1000 * _measure_latency(lambda: low_level.run(low_level.make_zero_inputs()), LOW_LEVEL_CALL_COUNT)
    if latency_ms > 1000 * LOW_LEVEL_BUDGET_S and not setup.is_lockstep:
        raise InputError(
            f"the low level takes {latency_ms:.0f} ms, and may take {1000 * LOW_LEVEL_BUDGET_S:.0f} ms; "
            "use a faster or less busy computer"
        )
    yield f"export: {manifest.stage} for {manifest.robot}; its low level takes {latency_ms:.2f} ms"
    if not manifest.has_student:
        return

    normal_timeout_s = clients.timeout_s
    clients.timeout_s = TRACKER_FIRST_CALL_TIMEOUT_S if setup.uses_tracker else FIRST_CALL_TIMEOUT_S
    try:
        latencies = _measure_service_latencies(setup, clients, low_level.output_shapes["feedback"])
    except FaultError as error:
        raise InputError(f"{error}; check that it runs, and its address and keys") from error
    finally:
        clients.timeout_s = normal_timeout_s
    summary = ", ".join(f"{name} {1000 * latency_s:.1f} ms" for name, latency_s in latencies.items())
    if sum(latencies.values()) > DECISION_BUDGET_S and not setup.is_lockstep:
        slowest_name = max(latencies, key=lambda name: latencies[name])
        raise InputError(
            f"a decision may take {1000 * DECISION_BUDGET_S:.0f} ms, and takes longer, mostly in the {slowest_name}: "
            f"{summary}; run it on a GPU or a faster computer with `locograsp-deploy serve`"
        )
    yield f"cameras: {', '.join(clients.camera_clients)}, placed and shaped as in training"
    yield f"each decision: {summary}"


def _check_camera_pose(
    camera: CameraSpec, measured: CameraExtrinsics, trained_tolerance: CameraToleranceSpec | None
) -> None:
    tolerance = trained_tolerance or DEFAULT_CAMERA_TOLERANCE
    translation = np.subtract(measured.pos, camera.pos)
    nominal_rotation = make_transform(camera.pos, camera.rpy)[:3, :3]
    rotation_rpy = np.array(compute_rpy(nominal_rotation.T @ measured.to_transform()[:3, :3]))
    is_translation_valid = abs(translation).max() <= tolerance.shift_m + POSE_ROUNDING_TOLERANCE
    is_rotation_valid = abs(rotation_rpy).max() <= tolerance.turn_rad + POSE_ROUNDING_TOLERANCE
    if is_translation_valid and is_rotation_valid:
        return
    if trained_tolerance is None:
        limit_source = "an export without `camera_tolerance` is limited to"
    else:
        limit_source = "the student was trained for"
    raise InputError(
        f"the {camera.name} camera is off by {(1000 * translation).round(1).tolist()} mm and "
        f"{np.degrees(rotation_rpy).round(1).tolist()} degrees, and {limit_source} "
        f"{1000 * tolerance.shift_m:.0f} mm and {math.degrees(tolerance.turn_rad):.1f} degrees; "
        "adjust its mount and calibrate again, or retrain"
    )


def _compute_view_shortfall(camera: CameraSpec, frame: CameraFrame) -> float:
    """Return the largest angle by which the trained view extends beyond an edge of `frame`, in rad."""
    height, width = frame.depth.shape
    # Each of these two holds the x and y of the top left corner, and then of the bottom right one, in pixels.
    trained_corners = compute_training_view_box(camera, frame.intrinsics).reshape(2, 2)
    frame_corners = np.array(((0, 0), (width, height)))
    center = trained_corners.mean(axis=0)
    focal_lengths = np.array((frame.intrinsics.fx, frame.intrinsics.fy))
    trained_angles = np.arctan(abs(trained_corners - center) / focal_lengths)
    frame_angles = np.arctan(abs(frame_corners - center) / focal_lengths)
    return float((trained_angles - frame_angles).max())


def _measure_latency(function: Callable[[], object], call_count: int) -> float:
    """Return the `LATENCY_QUANTILE` of the duration of `function`, in s, after one call to warm it up.

    Fewer than `call_count` calls are made if they take longer than a decision period each, which exceeds any budget.
    """
    function()
    durations_s: list[float] = []
    while len(durations_s) < call_count and sum(durations_s) < call_count * DECISION_PERIOD_S:
        start_time = time.perf_counter()
        function()
        durations_s.append(time.perf_counter() - start_time)
    return float(np.quantile(durations_s, LATENCY_QUANTILE))


def _measure_service_latencies(
    setup: DeploymentSetup, clients: ServiceClients, feedback_shape: tuple[int, ...]
) -> dict[str, float]:
    """Check the cameras' frames, and return the latency of the cameras, the tracker and the student, in s."""
    manifest = setup.manifest
    call_count = 1 if setup.is_lockstep else SERVICE_CALL_COUNT
    uses_camera_masks = manifest.needs_masks and not setup.uses_tracker
    frames = clients.capture_frames()
    for camera in manifest.cameras:
        check_intrinsics(camera, frames[camera.name])
        if uses_camera_masks and frames[camera.name].mask is None:
            raise InputError(f"the {camera.name} camera gives no masks; remove `model` under `tracker`")

    latencies = {}
    latencies["cameras"] = _measure_latency(lambda: clients.capture_frames(not uses_camera_masks), call_count)
    if setup.uses_tracker:
        images = {name: frame.rgb for name, frame in frames.items() if frame.rgb is not None}
        clients.track_objects({name: TrackingRequest(image, TRACKER_TEST_POINT) for name, image in images.items()})
        requests = {name: TrackingRequest(image) for name, image in images.items()}
        latencies["tracker"] = _measure_latency(lambda: clients.track_objects(requests), call_count)
    inputs = _make_student_inputs(manifest, clients, frames)
    inputs["feedback"] = np.zeros(feedback_shape)
    latencies["student"] = _measure_latency(lambda: clients.run_student(inputs), call_count)
    return latencies


def _make_student_inputs(manifest: Manifest, clients: ServiceClients, frames: dict[str, CameraFrame]) -> NamedArrays:
    """Return example joint, camera and instruction inputs for the student, with the sizes of real ones."""
    joint_pos = np.array([joint.default for joint in manifest.joints])
    inputs = {"joint_pos": joint_pos, "joint_vel": np.zeros_like(joint_pos)}
    input_names = manifest.student_inputs or ()
    depth = clients.stack_training_images(frames, {name: frame.depth for name, frame in frames.items()})
    if "depth" in input_names:
        inputs["depth"] = depth
    if manifest.needs_masks:
        inputs["mask"] = depth > 0
    if "image" in input_names:
        images = {name: frame.rgb for name, frame in frames.items() if frame.rgb is not None}
        (inputs["image"],) = clients.stack_training_images(frames, images)
    if manifest.needs_instruction:
        inputs["instruction"] = np.zeros(2 * len(COLOURS))  # the one-hot colors of the cube and of the basket
    return inputs
