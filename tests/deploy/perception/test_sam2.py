"""Masks from the real SAM 2.1, on synthetic and rendered images."""

from contextlib import closing

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt
from task_runner import TaskRunner

from locograsp_deploy.common.config_schema import DEFAULT_TRACKER_MODEL
from locograsp_deploy.perception.mask_tracking import MultiCameraMaskTracker
from locograsp_deploy.perception.selection import describe_selection_problem
from locograsp_deploy.runtime.process_manager import ProcessManager
from locograsp_deploy.runtime.service_clients import ServiceClients
from locograsp_deploy.setup import load_setup
from locograsp_deploy.transport.errors import RpcError
from locograsp_deploy.transport.messages import FrameRequest, TrackingRequest

WIDTH = 424
HEIGHT = 240
WRIST_CAMERA_INDEX = 1

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def tracker():
    sam2 = pytest.importorskip("locograsp_deploy.perception.sam2")
    return sam2.Sam2Tracker(DEFAULT_TRACKER_MODEL)


@pytest.fixture(scope="module")
def disc_overlaps(tracker):
    """Track a moving disc for five frames with a memory of two, and return each mask's overlap with the disc."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    overlaps = []
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(tracker, "memory_frame_count", 2)
        for frame_index in range(5):
            disc = np.hypot(rows - 120, columns - 100 - 15 * frame_index) < 25
            rgb = np.where(disc[..., None], (30, 90, 220), (170, 160, 150)).astype(np.uint8)
            prompt = (100, 120) if frame_index == 0 else None
            mask = tracker.track_objects({"disc": TrackingRequest(rgb, prompt)})["disc"]
            overlaps.append(compute_intersection_over_union(mask, disc))
    return overlaps


def compute_intersection_over_union(first_mask, second_mask):
    return (first_mask & second_mask).sum() / (first_mask | second_mask).sum()


def find_innermost_pixel(region):
    distances = distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    row, column = np.unravel_index(distances.argmax(), region.shape)
    return float(column), float(row)


def test_one_click_gives_the_objects_mask_in_both_cameras(make_harness, tracker):
    harness = make_harness(table=0.5, seed=3)
    client = harness.start_runtime()
    client.walk(0.25)
    client.move_gripper((0.7, 0, 0.95), (1.57, -0.15, 0))
    with closing(ProcessManager()) as process_manager:
        services = ServiceClients(load_setup(harness.deployment_file), process_manager, (WIDTH, HEIGHT))
        frames = services.capture_frames()
        joint_pos = harness.robot.joint_pos.copy()
    cameras_b = services.compute_cameras_b(joint_pos, harness.emulator.cameras.get_true_extrinsics())
    expected_masks = {name: frame.rgb[..., 0] > 2.5 * frame.rgb[..., 1] for name, frame in frames.items()}
    y, x = np.argwhere(expected_masks["head"]).mean(axis=0)
    mask_tracker = MultiCameraMaskTracker(tracker.track_objects, "head", (x, y))
    for _ in range(2):
        masks = mask_tracker.update_masks(frames, cameras_b)
    for name, expected in expected_masks.items():
        assert compute_intersection_over_union(masks[name], expected) > 0.7


def test_a_click_on_the_floor_or_the_table_selects_no_object(student, exports, objects, tracker):
    runner = TaskRunner(student, exports / "vbc", seed=3, objects=objects[:1], table=0.5)
    frame = runner.cameras.capture_frame(WRIST_CAMERA_INDEX, FrameRequest(WIDTH, HEIGHT))
    red, green, blue = frame.rgb.astype(float).transpose(2, 0, 1)
    is_object = red > 2.5 * green
    regions = {"object": is_object, "table": (red > 1.5 * blue) & ~is_object, "floor": red < 1.1 * blue}
    problems = {}
    for name, region in regions.items():
        pixel = find_innermost_pixel(region)
        mask = tracker.track_objects({"wrist": TrackingRequest(frame.rgb, pixel)})["wrist"]
        problems[name] = describe_selection_problem(frame, mask, pixel)
    assert problems["object"] is None
    assert problems["table"]
    assert problems["floor"]


def test_a_moving_disc_is_tracked(disc_overlaps):
    assert min(disc_overlaps) > 0.9


@pytest.mark.usefixtures("disc_overlaps")
def test_the_librarys_session_keeps_only_the_prompt_and_the_remembered_frames(tracker):
    session = tracker.tracks["disc"].session
    assert not session.processed_frames
    assert not session.obj_with_new_inputs
    assert list(session.output_dict_per_obj[0]["cond_frame_outputs"]) == [0]
    assert list(session.output_dict_per_obj[0]["non_cond_frame_outputs"]) == [3, 4]
    assert list(session.frames_tracked_per_obj[0]) == [3, 4]


def test_a_request_that_continues_an_unknown_track_is_refused(tracker):
    with pytest.raises(RpcError, match="choose the object again"):
        tracker.track_objects({"unknown": TrackingRequest(np.zeros((HEIGHT, WIDTH, 3), np.uint8))})
