"""A RealSense D435 as a source of frames. It runs in a process of its own, because the library can hang."""

import threading
import time
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from locograsp_deploy.errors import InputError
from locograsp_deploy.transport.errors import RpcError
from locograsp_deploy.transport.messages import CameraFrame, CameraIntrinsics, FrameRequest

if TYPE_CHECKING:
    import pyrealsense2

FRAME_RATE_HZ = 30
MIN_DEPTH_M = 0.2  # Training has no nearer depth.
MAX_DEPTH_M = 4.0
HOLE_FILLING_RADIUS_PIXELS = 2  # A gap is filled only within this distance of a measurement.
HOLE_FILLING_MODE_NEAREST = 2  # An object's rim then takes the object's depth, and not the background's.
FRAMESET_POLL_TIMEOUT_MS = 200
FIRST_FRAME_TIMEOUT_S = 3.0


class _StreamCapture(NamedTuple):
    """The latest frame number of one stream, and the `time.monotonic` at which that frame was captured."""

    frame_number: int
    capture_time: float


def _import_pyrealsense2() -> ModuleType:
    try:
        import pyrealsense2
    except ImportError as error:
        remedy = "install the extra `cameras`, or on a Jetson build it as docs/deploy.md describes"
        raise InputError(f"cameras need pyrealsense2 and libusb ({error}); {remedy}") from error
    return pyrealsense2


def _dilate_mask(mask: np.ndarray, radius_pixels: int) -> np.ndarray:
    for _ in range(radius_pixels):
        padded = np.pad(mask, 1)
        mask = mask | padded[2:, 1:-1] | padded[:-2, 1:-1] | padded[1:-1, 2:] | padded[1:-1, :-2]
    return mask


class RealSenseCamera:
    """Streams depth and RGB from one camera in a background thread, until `close`."""

    def __init__(self, serial: str, width: int, height: int, context: "pyrealsense2.context | None" = None) -> None:
        """Start the camera `serial` at `width` by `height` pixels, among the devices of `context` if it is given."""
        rs = _import_pyrealsense2()
        context = context or rs.context({"dds": False})  # DDS would search the network for cameras.
        serials = [device.get_info(rs.camera_info.serial_number) for device in context.query_devices()]
        if serial not in serials:
            raise InputError(f"no RealSense has the serial {serial}; connected: {', '.join(serials) or 'none'}")
        config = rs.config()
        config.enable_device(serial)
        config.enable_stream(rs.stream.depth, width, height, rs.format.z16, FRAME_RATE_HZ)
        config.enable_stream(rs.stream.color, width, height, rs.format.rgb8, FRAME_RATE_HZ)
        self._pipeline = rs.pipeline(context)
        try:
            profile = self._pipeline.start(config)
        except RuntimeError as error:
            raise InputError(f"camera {serial} cannot give {width}x{height} ({error}); use a USB 3 port") from error

        # With auto-exposure priority, dim light lowers the frame rate. Global time maps timestamps to the host's clock.
        options = {rs.option.auto_exposure_priority: 0, rs.option.global_time_enabled: 1}
        for sensor in profile.get_device().query_sensors():
            for option, value in options.items():
                if sensor.supports(option):
                    sensor.set_option(option, value)

        reported = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        self._intrinsics = CameraIntrinsics(
            reported.fx, reported.fy, reported.ppx, reported.ppy, tuple(reported.coeffs)
        )
        self._alignment = rs.align(rs.stream.color)
        self._hole_filter = rs.hole_filling_filter(HOLE_FILLING_MODE_NEAREST)
        self._host_clock_domains = (rs.timestamp_domain.global_time, rs.timestamp_domain.system_time)
        self._stream_captures: dict[str, _StreamCapture] = {}
        self._latest_frameset: tuple[pyrealsense2.composite_frame, float] | None = None  # with its capture time
        self._has_frame = threading.Event()
        self._is_running = True
        self._reader_thread = threading.Thread(target=self._receive_framesets, daemon=True)
        self._reader_thread.start()

    def capture_frame(self, request: FrameRequest) -> CameraFrame:
        """Return the newest frame, with depth aligned to RGB. Only requested frames are aligned and filtered."""
        if not self._has_frame.wait(FIRST_FRAME_TIMEOUT_S) or self._latest_frameset is None:
            raise RpcError("it has sent no frame; check its cable")
        frameset, capture_time = self._latest_frameset
        aligned = self._alignment.process(frameset)
        depth = self._filter_depth(aligned.get_depth_frame())
        rgb = np.array(aligned.get_color_frame().get_data()) if request.include_rgb else None
        return CameraFrame(self._intrinsics, time.monotonic() - capture_time, depth, rgb)

    def close(self) -> None:
        """Stop the reader thread and the camera's streams."""
        self._is_running = False
        self._reader_thread.join()
        self._pipeline.stop()

    def _filter_depth(self, depth_frame: "pyrealsense2.depth_frame") -> np.ndarray:
        """Return the depth in m, with small holes filled, clipped to `MAX_DEPTH_M`, and 0 where it is invalid."""
        # The filter alone would also invent depth for all of an object that is too near to measure.
        is_near_measurement = _dilate_mask(np.asarray(depth_frame.get_data()) > 0, HOLE_FILLING_RADIUS_PIXELS)
        depth = np.asarray(self._hole_filter.process(depth_frame).get_data()) * np.float32(depth_frame.get_units())
        is_valid = is_near_measurement & (depth >= MIN_DEPTH_M)
        return np.where(is_valid, np.minimum(depth, MAX_DEPTH_M), 0)

    def _estimate_capture_time(self, stream_name: str, frame: "pyrealsense2.frame") -> float:
        """Return when `frame` was captured, by `time.monotonic`. A frameset may repeat a stalled stream's frame."""
        frame_number = frame.get_frame_number()
        capture = self._stream_captures.get(stream_name)
        if capture is None or capture.frame_number != frame_number:
            latency_s = 0.0  # A timestamp on the camera's own clock does not reveal it.
            if frame.get_frame_timestamp_domain() in self._host_clock_domains:
                latency_s = max(time.time() - frame.get_timestamp() / 1000, 0.0)
            capture = _StreamCapture(frame_number, time.monotonic() - latency_s)
            self._stream_captures[stream_name] = capture
        return capture.capture_time

    def _receive_framesets(self) -> None:
        while self._is_running:
            has_arrived, frameset = self._pipeline.try_wait_for_frames(FRAMESET_POLL_TIMEOUT_MS)
            if has_arrived and frameset.get_depth_frame() and frameset.get_color_frame():
                depth_time = self._estimate_capture_time("depth", frameset.get_depth_frame())
                rgb_time = self._estimate_capture_time("rgb", frameset.get_color_frame())
                self._latest_frameset = (frameset, min(depth_time, rgb_time))
                self._has_frame.set()
