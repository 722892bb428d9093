"""What the page and the client do when something goes wrong. The tests share one emulated Go1 that stands."""

import io
import math
import os
import resource
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from harness import EmulatorHarness, list_child_pids, wait_until
from operator_page import (
    TIMEOUT_MS,
    click_button,
    expect_hidden,
    expect_image,
    expect_no_alerts,
    expect_text,
    type_instruction,
)
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from locograsp.log_analysis.recording import read_recording
from locograsp_deploy.client import TaskError
from locograsp_deploy.errors import InputError
from locograsp_deploy.operator.http_server import encode_preview
from locograsp_deploy.runtime.estimator import GRIPPER_JOINT

# Resolves with the milliseconds from the last reply to the change of the state label, by the browser's own clock.
MEASURE_DISCONNECT_DELAY_SCRIPT = """() => {
    performance.clearResourceTimings();
    performance.setResourceTimingBufferSize(100000);
    const label = document.querySelector("#state");
    window.disconnectDelay = new Promise((resolve) => new MutationObserver(() => {
        const replies = performance.getEntriesByType("resource").filter((entry) => entry.responseStatus === 200);
        if (label.textContent === "no connection") resolve(performance.now() - replies.at(-1).responseEnd);
    }).observe(label, {childList: true}));
}"""
FORMAT_TIMES_SCRIPT = "(unixTimes) => unixTimes.map((unixTime) => new Date(1000 * unixTime).toLocaleTimeString())"


@pytest.fixture(scope="module")
def shared_harness(slim_student, exports, tmp_path_factory):
    with EmulatorHarness(slim_student, exports / "slim", tmp_path_factory.mktemp("operator")) as harness:
        harness.start_runtime()
        yield harness


@pytest.fixture
def harness(shared_harness):
    yield shared_harness
    shared_harness.robot.faults.clear()
    shared_harness.client.stop()
    shared_harness.client.release()


@pytest.fixture(scope="module")
def chromium():
    executable_path = shutil.which("chromium")
    if not executable_path:
        pytest.skip("install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture
def page(chromium, harness):
    errors = []
    with chromium.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(harness.runtime.url)
        expect_text(page, "#state", "stand")
        yield page
    assert not errors


@contextmanager
def suspend_process(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def get_yaw(harness):
    return float(harness.robot.get_ground_truth().rpy[0, 2])


def test_a_preview_tints_only_the_masked_pixels():
    mask = np.zeros((32, 64), bool)
    mask[:, 32:] = True
    preview = np.asarray(Image.open(io.BytesIO(encode_preview(np.full((32, 64, 3), 200, np.uint8), mask))))
    assert preview[16, 8].tolist() == pytest.approx([200, 200, 200], abs=3)
    assert preview[16, 56].tolist() == pytest.approx([100, 227, 160], abs=3)


def test_requests_need_the_token_and_the_same_origin(harness):
    url = urlsplit(harness.runtime.url)
    for query, headers in (
        ("", {}),
        ("token=guess", {}),
        (url.query, {"Origin": "http://127.0.0.1:1"}),
        (url.query, {"Host": f"elsewhere.test:{url.port}"}),
    ):
        for method, path in (("GET", "/"), ("GET", "/camera/wrist"), ("POST", "/finish"), ("POST", "/resume")):
            with closing(HTTPConnection(url.netloc)) as connection:
                connection.request(method, f"{path}?{query}", headers=headers)
                assert connection.getresponse().status == HTTPStatus.FORBIDDEN


def test_the_status_says_which_inputs_the_student_needs(harness):
    status = harness.client.status()
    assert status["has_student"]
    assert status["needs_instruction"]
    assert not status["needs_masks"]


def test_the_scene_description_matches_the_simulated_positions(harness):
    lines = harness.emulator.scene.describe_objects()
    assert len(lines) == 6
    w, x, y, z = harness.robot.qpos[3:7]
    heading = complex(1 - 2 * (y * y + z * z), 2 * (w * z + x * y))
    base_position = complex(*harness.robot.qpos[:2])
    for line, pose_w in zip(lines[1:5], harness.robot.task.objects.poses_w[0].tolist(), strict=True):
        expected = (complex(*pose_w[:2]) - base_position) / heading
        words = line.split()
        distance_ahead = float(words[2]) if "ahead" in words else -float(words[2])
        distance_left = float(words[6]) if "left" in words else -float(words[6])
        assert distance_ahead == pytest.approx(expected.real, abs=0.1)
        assert distance_left == pytest.approx(expected.imag, abs=0.1)


def test_a_rejected_instruction_shows_an_example_from_the_scene_until_the_next_key(page, harness):
    type_instruction(page, "Drop the <b>pink</b> cube")
    expect_text(page, "#rejection", "'b' is not a colour")
    expect_text(page, "#rejection", str(harness.robot.task.get_instruction()))
    page.keyboard.press("Backspace")
    expect_hidden(page, "#rejection")


def test_a_stalled_link_shows_within_a_second_and_a_stop_over_it_is_reported_as_unconfirmed(page, harness):
    expect_image(page, "wrist")
    with page.expect_response("**/status*"):
        page.evaluate(MEASURE_DISCONNECT_DELAY_SCRIPT)
    page.wait_for_timeout(300)
    with suspend_process(harness.runtime.process.pid):
        assert page.evaluate("window.disconnectDelay") < 1000
        expect_hidden(page, "img")
        click_button(page, "STOP")
        expect_text(page, "#stop-alert", "STOP was NOT confirmed")
    expect_text(page, "#state", "hold")
    expect_hidden(page, "#stop-alert")
    expect_hidden(page, "#link-alert")


def test_a_stop_that_was_lost_stays_reported_while_the_status_is_live(page):
    page.route("**/stop*", lambda route: route.abort())
    page.reload()
    expect_text(page, "#state", "stand")
    page.keyboard.press("Escape")
    expect_text(page, "#stop-alert", "STOP was NOT confirmed")
    page.wait_for_timeout(500)
    expect_text(page, "#state", "stand")
    expect_text(page, "#stop-alert", "STOP was NOT confirmed")


def test_a_stalled_control_loop_shows_and_confirms_no_stop(page, harness):
    control_pid = list_child_pids(harness.runtime.process.pid)[-1]
    with suspend_process(control_pid):
        expect_text(page, "#state", "no data")
        with pytest.raises(TaskError, match="did not confirm"):
            harness.client.stop()


def test_a_fault_shows_its_time_meaning_and_remedy_until_the_hold_ends(page):
    start_time = time.time()
    click_button(page, "STOP")
    expect_text(page, "#faults strong", "Stopped by the operator")
    expect_text(page, "#faults .remedy", "Press Resume")
    possible_times = list(range(int(start_time) - 1, int(time.time()) + 2))
    assert page.locator("#faults time").text_content() in page.evaluate(FORMAT_TIMES_SCRIPT, possible_times)
    click_button(page, "Resume")
    expect_text(page, "#task", "Resume: done")
    expect_text(page, "#state", "stand")
    expect_no_alerts(page)
    page.get_by_text("Earlier faults").click()
    expect_text(page, "#history li >> nth=0", "stop_button")


def test_a_lost_camera_is_named_while_no_task_runs(page, harness):
    expect_image(page, "wrist")
    harness.robot.inject_fault("camera_lost")
    expect_text(page, "#camera-alert", "wrist camera")
    expect_hidden(page, "img")
    harness.robot.faults.clear()
    expect_hidden(page, "#camera-alert")
    expect_image(page, "wrist")


def test_release_opens_a_closed_gripper(page, harness):
    harness.client.grip()
    assert harness.robot.joint_pos[GRIPPER_JOINT] < 0.02
    click_button(page, "Release")
    expect(page.get_by_role("button", name="Release")).to_be_disabled(timeout=TIMEOUT_MS)
    wait_until(lambda: harness.client.status()["task"]["outcome"] == "done")
    assert harness.robot.joint_pos[GRIPPER_JOINT] > 0.03


def test_a_command_straight_after_stop_runs(harness):
    for _ in range(3):
        harness.client.stop()
        harness.client.release()
        assert harness.client.status()["task"]["outcome"] == "done"


def test_resume_is_refused_unless_the_robot_holds(harness):
    with pytest.raises(InputError, match="nothing to resume"):
        harness.client.resume()


def test_resume_finishes_the_interrupted_walk(harness):
    client = harness.client
    initial_yaw = get_yaw(harness)
    with ThreadPoolExecutor() as thread_pool:
        walk = thread_pool.submit(client.walk, turn=2.0)
        wait_until(lambda: client.status()["state"] == "run")
        client.stop()
        with pytest.raises(TaskError, match="stop button"):
            walk.result()
    client.resume()
    assert (get_yaw(harness) - initial_yaw) % math.tau == pytest.approx(2.0, abs=0.25)


def test_a_write_error_stops_the_recording_and_not_the_robot(page, harness):
    (recording_path,) = harness.directory.glob("*.mcap")
    size_limit = recording_path.stat().st_size
    resource.prlimit(harness.runtime.process.pid, resource.RLIMIT_FSIZE, (size_limit, size_limit))
    expect_text(page, "#recording-alert", "Recording stopped")
    harness.client.grip()
    assert harness.client.status()["state"] in ("stand", "run")
    assert sum("recording stopped" in line for line in harness.runtime.lines) == 1
    assert read_recording(recording_path).events
