"""The live viewer in headless Chromium, operated with real key presses and mouse clicks."""

import socket
import threading
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from locograsp.cli.parser import build_parser
from locograsp.tasks.pick.scene_editor import PickSceneEditor
from locograsp.tasks.terminations import RUNNING
from locograsp.visualization.viewer.gui import Viewer
from locograsp.visualization.viewer.session import Control, ViewerSession, create_session

TIMEOUT_MS = 60_000
# Software rasterization of the 3D view would take most of the tests' CPU time.
SKIP_WEBGL_DRAWING = """
for (const name of ["clear", "drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"]) {
    WebGL2RenderingContext.prototype[name] = () => {};
}
"""


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while not condition():
        assert time.monotonic() < deadline, "condition was not met before the timeout"
        time.sleep(0.05)


@contextmanager
def open_viewer(page, session):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    host = build_parser().parse_args(["play", "x"]).host
    assert host == "127.0.0.1"
    viewer = Viewer(session, host, port)
    stop_event = threading.Event()
    thread = threading.Thread(target=viewer.run_server, args=(lambda: not stop_event.is_set(),))
    thread.start()
    request_urls = []
    try:
        page.on("request", lambda request: request_urls.append(request.url))
        page.set_default_timeout(TIMEOUT_MS)
        page.set_viewport_size({"width": 620, "height": 480})
        page.add_init_script(SKIP_WEBGL_DRAWING)
        page.goto(viewer.url)
        expect_status(page, "Speed")
        yield viewer
    finally:
        stop_event.set()
        thread.join()
    assert all(url.startswith((viewer.url, "blob:", "data:")) for url in request_urls)


def expect_status(page, text):
    expect(page.locator("#status")).to_contain_text(text, timeout=TIMEOUT_MS)


def find_input(page, label):
    return page.locator(f"xpath=//label[normalize-space()='{label}']/following::input[not(@type='hidden')][1]")


def click_element(page, locator):
    """Click with the mouse at the element's center, whichever element covers it by then."""
    x, y = locator.evaluate(
        """(element) => {
            element.scrollIntoView({block: "center"});
            const box = element.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }"""
    )
    page.mouse.click(x, y)


def type_text(page, label, text, last_key="Enter"):
    click_element(page, find_input(page, label))
    page.keyboard.press("Control+a")
    page.keyboard.type(text)
    page.keyboard.press(last_key)


def test_vbc_is_operated_by_keyboard_and_mouse(browser, student, objects, tmp_path):
    editor = PickSceneEditor(objects[:8])
    session = ViewerSession(student, editor, 0)
    with open_viewer(browser, session) as viewer:
        # A minus sign is kept, also while the policy is updating the same box.
        type_text(browser, "Forward, m/s", "-0.3")
        wait_until(lambda: session.is_manual and session.controls[Control.SPEED] == -0.3)
        expect(browser.get_by_label("New value")).to_have_count(0)

        # Hotkeys work while the dropdown or the checkbox has focus.
        click_element(browser, find_input(browser, "Object"))
        browser.keyboard.press("x")
        wait_until(lambda: session.controls[Control.SPEED] == 0)
        expect(find_input(browser, "Object")).to_have_value(objects[0].name)
        browser.keyboard.press("Escape")
        click_element(browser, find_input(browser, "Close gripper"))
        wait_until(lambda: session.controls[Control.CLOSE] == 1)
        browser.keyboard.press("c")
        wait_until(lambda: session.controls[Control.CLOSE] == 0)

        # The selected height persists into the next episode.
        type_text(browser, "Table height", "0.25", last_key="Tab")
        wait_until(lambda: editor.selected_height == 0.25)
        first_task = session.task
        click_element(browser, browser.get_by_text("New episode"))
        wait_until(lambda: session.task is not first_task)
        assert editor.get_table_height() == 0.25
        type_text(browser, "Object y", "-0.15")
        wait_until(lambda: editor.get_object_position()[1] == pytest.approx(-0.15, abs=0.01))
        browser.screenshot(path=tmp_path / "viewer.png")
        assert browser.locator("img[src^='blob:']").count() == 2

        # Unticking the checkbox clears a result, and the policy acts again.
        viewer.bindings.pending_events.put(lambda: session.task.termination.step_count.add_(10_000))
        expect_status(browser, "Time out")
        click_element(browser, find_input(browser, "Drive by hand"))
        expect_status(browser, "Running")
        wait_until(lambda: session.task.high_level_state["action"].any())
        assert session.termination_reason == RUNNING


def test_slim_is_operated_by_keyboard_and_mouse(browser, slim_student, tmp_path):
    session = create_session(slim_student, {}, 0)
    with open_viewer(browser, session) as viewer:
        type_text(browser, "Instruction", "<b>wax", last_key="Escape")
        click_element(browser, browser.get_by_role("button", name="Follow the instruction"))
        expect_status(browser, "'b' is not a colour")
        assert not session.is_manual, "letters in the instruction box must not act as hotkeys"

        type_text(browser, "Instruction", "Drop the yellow cube into the green basket")
        expect_status(browser, "yellow cube into the green")
        expect(browser.locator("#status")).not_to_contain_text("not a colour")
        browser.screenshot(path=tmp_path / "viewer.png")
        assert find_input(browser, "Instruction").evaluate("(box) => box.scrollWidth <= box.clientWidth")
        browser.keyboard.press("x")
        wait_until(lambda: session.is_manual)

        # The sliders follow a cube that the user did not move.
        viewer.bindings.pending_events.put(lambda: session.task.objects.poses_w[0, 0, 0].fill_(-1.75))
        expect(find_input(browser, "Object x")).to_have_value("-1.75", timeout=TIMEOUT_MS)


def test_a_task_without_a_presenter_is_driven_by_keyboard(browser, recurrent_policy):
    session = create_session(recurrent_policy, {}, 0)
    with open_viewer(browser, session):
        expect_status(browser, "Press New episode")
        assert browser.get_by_text("Object x").count() == 0
        browser.keyboard.press("w")
        wait_until(lambda: session.controls[Control.SPEED] == 0.1)
        wait_until(lambda: float(session.task.high_level_state["velocity"][0, 0]) == pytest.approx(0.1))
