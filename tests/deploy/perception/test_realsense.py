"""RealSenseCamera through the real pyrealsense2, on its software devices."""

import itertools
import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from harness import wait_until

from locograsp_deploy.errors import InputError
from locograsp_deploy.perception.realsense import RealSenseCamera
from locograsp_deploy.transport.messages import FrameRequest

rs = pytest.importorskip("pyrealsense2")
WIDTH = 424
HEIGHT = 240
FRAME_RATE_HZ = 30
DEPTH_UNIT_M = 0.0005
DEPTH_FOCAL_PIXELS = 220
RGB_FOCAL_PIXELS = 308
BASELINE_M = 0.015
REQUEST = FrameRequest(WIDTH, HEIGHT)


def make_depth_image():
    depth = np.full((HEIGHT, WIDTH), 12_000, np.uint16)  # 6 m
    depth[100:140, 190:234] = 1000  # a box at 0.5 m
    depth[118:120, 210:212] = 0  # a small hole in the box
    depth[60:90, 100:140] = 0  # too near to measure
    depth[150:180, 100:140] = 300  # nearer than in training
    return depth


class SoftwareCamera:
    """A software D435. Its depth view is wider than its RGB view, and is displaced by BASELINE_M to the side."""

    def __init__(self, context, serial, brightness):
        self.serial = serial
        self.streams = []
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, serial)
        rgb = np.full((HEIGHT, WIDTH, 3), brightness, np.uint8)
        depth_sensor, depth_profile = self.add_stream(
            rs.stream.depth, rs.format.z16, DEPTH_FOCAL_PIXELS, make_depth_image()
        )
        self.rgb_sensor, rgb_profile = self.add_stream(rs.stream.color, rs.format.rgb8, RGB_FOCAL_PIXELS, rgb)
        depth_sensor.add_read_only_option(rs.option.depth_units, DEPTH_UNIT_M)

        switch_range = rs.option_range()
        switch_range.min = 0
        switch_range.max = 1
        switch_range.step = 1
        switch_range.default = 1
        self.rgb_sensor.add_option(rs.option.auto_exposure_priority, switch_range, True)

        extrinsics = rs.extrinsics()
        extrinsics.rotation = [1, 0, 0, 0, 1, 0, 0, 0, 1]
        extrinsics.translation = [BASELINE_M, 0, 0]
        depth_profile.register_extrinsics_to(rgb_profile, extrinsics)
        self.device.create_matcher(rs.matchers.default)
        self.device.add_to(context)

    def add_stream(self, stream_type, pixel_format, focal_pixels, pixels):
        intrinsics = rs.intrinsics()
        intrinsics.width = WIDTH
        intrinsics.height = HEIGHT
        intrinsics.fx = focal_pixels
        intrinsics.fy = focal_pixels
        intrinsics.ppx = (WIDTH - 1) / 2
        intrinsics.ppy = (HEIGHT - 1) / 2
        stream = rs.video_stream()
        stream.type = stream_type
        stream.fmt = pixel_format
        stream.intrinsics = intrinsics
        stream.index = 0
        stream.width = WIDTH
        stream.height = HEIGHT
        stream.fps = FRAME_RATE_HZ
        stream.bpp = pixels[0, 0].nbytes
        stream.uid = 10 * int(self.serial) + len(self.streams)
        sensor = self.device.add_sensor(str(stream_type))
        profile = sensor.add_video_stream(stream, True)
        self.streams.append((sensor, profile, pixels))
        return sensor, profile

    def publish_frameset(self, frame_number, timestamp_s, domain):
        for sensor, profile, pixels in self.streams:
            frame = rs.software_video_frame()
            frame.pixels = pixels
            frame.bpp = pixels[0, 0].nbytes
            frame.stride = pixels[0].nbytes
            frame.timestamp = 1000 * timestamp_s
            frame.domain = domain
            frame.frame_number = frame_number
            frame.depth_units = DEPTH_UNIT_M
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)

    @contextmanager
    def stream_frames(self):
        """Publish frames in the background, with timestamps on the camera's own clock."""
        stop_requested = threading.Event()

        def publish_framesets():
            for frame_number in itertools.count(1):
                self.publish_frameset(frame_number, frame_number / FRAME_RATE_HZ, rs.timestamp_domain.hardware_clock)
                if stop_requested.wait(1 / FRAME_RATE_HZ):
                    return

        thread = threading.Thread(target=publish_framesets, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop_requested.set()
            thread.join()


@pytest.fixture
def context():
    context = rs.context({"dds": False})
    added_devices = []  # The context lists a software device only while a reference to it exists.
    context.set_devices_changed_callback(lambda change: added_devices.append(change.get_new_devices()))
    return context


@pytest.fixture
def devices(context):
    devices = [SoftwareCamera(context, "11", brightness=50), SoftwareCamera(context, "22", brightness=200)]
    wait_until(lambda: len(context.query_devices()) == len(devices))
    return devices


@pytest.fixture
def camera(context, devices):
    with closing(RealSenseCamera(devices[0].serial, WIDTH, HEIGHT, context)) as camera:
        yield camera


@pytest.fixture
def frame(camera, devices):
    with devices[0].stream_frames():
        return camera.capture_frame(REQUEST)


def test_an_unknown_serial_is_refused_with_the_connected_ones(context, devices):
    with pytest.raises(InputError, match=r"connected: (11, 22|22, 11)"):
        RealSenseCamera("33", WIDTH, HEIGHT, context)


def test_two_cameras_are_selected_by_serial(context, devices):
    with (
        closing(RealSenseCamera("22", WIDTH, HEIGHT, context)) as second_camera,
        closing(RealSenseCamera("11", WIDTH, HEIGHT, context)) as first_camera,
        devices[0].stream_frames(),
        devices[1].stream_frames(),
    ):
        assert first_camera.capture_frame(REQUEST).rgb.mean() == 50
        assert second_camera.capture_frame(REQUEST).rgb.mean() == 200


def test_depth_is_aligned_to_the_rgb_image(frame):
    rows, columns = np.nonzero(abs(frame.depth - 0.5) < 1e-3)
    assert frame.intrinsics.fx == RGB_FOCAL_PIXELS
    assert np.ptp(columns) == pytest.approx(44 * RGB_FOCAL_PIXELS / DEPTH_FOCAL_PIXELS, abs=4)
    assert len(rows) > 0.97 * np.ptp(rows) * np.ptp(columns)
    assert columns.mean() == pytest.approx((WIDTH - 1) / 2 + RGB_FOCAL_PIXELS * BASELINE_M / 0.5, abs=1.5)


def test_only_small_holes_are_filled(frame):
    assert frame.depth[115:124, 215:227].min() > 0.49
    assert frame.depth[57, 84] == 0


def test_depth_is_limited_to_the_trained_range(frame):
    assert frame.depth.dtype == np.float32
    assert frame.depth[10, 400] == 4
    assert frame.depth[183, 115] == 0


def test_frame_age_grows_after_the_camera_stalls(camera, frame):
    time.sleep(0.4)
    assert camera.capture_frame(REQUEST).age_s > 0.2


def test_frame_age_counts_from_the_capture_timestamp(camera, devices):
    latency_s = 30.0  # far more than a busy computer adds
    start_time = time.time()
    for frame_number in range(1, 6):
        devices[0].publish_frameset(frame_number, time.time() - latency_s, rs.timestamp_domain.global_time)
        time.sleep(1 / FRAME_RATE_HZ)
    age_s = camera.capture_frame(REQUEST).age_s
    assert latency_s <= age_s <= latency_s + time.time() - start_time


def test_auto_exposure_may_not_lower_the_frame_rate(context, devices):
    rgb_sensor = devices[0].rgb_sensor
    assert rgb_sensor.get_option(rs.option.auto_exposure_priority) == 1
    with closing(RealSenseCamera(devices[0].serial, WIDTH, HEIGHT, context)):
        assert rgb_sensor.get_option(rs.option.auto_exposure_priority) == 0
