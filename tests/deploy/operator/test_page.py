"""Both systems finish their tasks from the operator page, by mouse and keyboard, on the emulator."""

import pytest
from harness import wait_until
from operator_page import (
    TASK_TIMEOUT_MS,
    block_camera_images,
    click_button,
    expect_hidden,
    expect_image,
    expect_no_alerts,
    expect_text,
    type_instruction,
)
from playwright.sync_api import expect

from locograsp.tasks.place.objects import TARGET_CUBE_INDEX
from locograsp.tasks.terminations import RUNNING, SUCCESS


def open_page(page, harness):
    harness.start_runtime()
    page.goto(harness.runtime.url)
    expect_text(page, "#state", "stand")


def click_object(page, harness):
    """Click the object in a camera's image, and assert that the page sends that point."""
    camera_name, x, y = harness.emulator.scene.find_target_pixel()
    image = page.get_by_alt_text(f"{camera_name} camera")
    bounds = image.bounding_box()
    with page.expect_request("**/task*") as request:
        image.click(position={"x": x * bounds["width"], "y": y * bounds["height"]})
    body = request.value.post_data_json
    assert body["camera"] == camera_name
    assert abs(body["x"] - x) + abs(body["y"] - y) < 0.01


def sit_down(page, harness):
    click_button(page, "Sit down")
    expect_text(page, "#state", "off", TASK_TIMEOUT_MS)
    assert harness.wait_for_exit() == 0
    page.wait_for_timeout(1200)  # longer than a lost link takes to show
    expect(page.locator("#state")).to_have_text("off")
    expect_no_alerts(page)


def test_vbc_picks_up_the_clicked_object_puts_it_down_and_sits(make_harness, browser):
    harness = make_harness(table=0.3)
    open_page(browser, harness)
    expect_image(browser, "head")
    expect_image(browser, "wrist")
    object_pose_w = harness.robot.task.object_pose_w[0]
    initial_height = float(object_pose_w[2])

    harness.robot.is_scoring = True
    click_object(browser, harness)
    with block_camera_images(browser):
        expect_text(browser, "#task", "Pick: done", TASK_TIMEOUT_MS)
        harness.wait_simulated_time(1)
    assert harness.robot.termination_reason == SUCCESS
    expect_text(browser, "#hint", "holds an object")
    expect_image(browser, "wrist")

    with block_camera_images(browser):
        click_button(browser, "Put down")
        expect_text(browser, "#task", "Put down: done", TASK_TIMEOUT_MS)
        assert abs(float(object_pose_w[2]) - initial_height) < 0.03
        sit_down(browser, harness)


def test_slim_follows_the_typed_example_through_a_stop_with_the_cube_in_its_gripper(make_harness, browser):
    harness = make_harness("slim")
    with block_camera_images(browser):
        open_page(browser, harness)
        expect_text(browser, "#hint", "For example: ")
        harness.robot.is_scoring = True
        type_instruction(browser, browser.locator("#hint").inner_text().removeprefix("For example: "))
        expect_text(browser, "#task", "Instruction: running")

        cube_pose_w = harness.robot.task.objects.poses_w[0, TARGET_CUBE_INDEX]
        wait_until(lambda: cube_pose_w[2] > 0.1, TASK_TIMEOUT_MS / 1000)
        browser.keyboard.press("Escape")
        expect_text(browser, "#state", "hold")
        expect_text(browser, "#task", "Instruction: stopped")
        harness.wait_simulated_time(2)
        assert harness.robot.termination_reason == RUNNING
        assert cube_pose_w[2] > 0.05

        click_button(browser, "Resume")
        expect_hidden(browser, "#faults")
        expect_text(browser, "#task", "Instruction: done", TASK_TIMEOUT_MS)
        harness.wait_simulated_time(1)
        assert harness.robot.termination_reason == SUCCESS
        sit_down(browser, harness)


@pytest.mark.extended
def test_a_fault_that_ends_the_run_stays_on_the_page(make_harness, browser):
    harness = make_harness("slim")
    with block_camera_images(browser):
        open_page(browser, harness)
        harness.robot.inject_fault("low_battery")
        expect_text(browser, "#state", "off", TASK_TIMEOUT_MS)
    assert harness.wait_for_exit() == 2
    expect_text(browser, "#faults", "8%")
    expect_text(browser, "#faults", "Charge or replace it")
