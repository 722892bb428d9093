"""Helpers that use the operator page as a person does, with the browser's mouse and keyboard."""

from contextlib import contextmanager

from playwright.sync_api import expect

TIMEOUT_MS = 60_000
TASK_TIMEOUT_MS = 300_000
IMAGE_WIDTH_PIXELS = 424


def expect_text(page, selector, text, timeout_ms=TIMEOUT_MS):
    expect(page.locator(selector)).to_contain_text(text, timeout=timeout_ms)
    expect(page.locator(selector)).to_be_visible()


def expect_hidden(page, selector):
    expect(page.locator(selector)).to_be_hidden(timeout=TIMEOUT_MS)


def expect_image(page, camera_name):
    image = page.get_by_alt_text(f"{camera_name} camera")
    expect(image).to_have_js_property("naturalWidth", IMAGE_WIDTH_PIXELS, timeout=TIMEOUT_MS)


def expect_no_alerts(page):
    expect(page.locator(".alert:visible, #faults li")).to_have_count(0, timeout=TIMEOUT_MS)


def click_button(page, name):
    page.get_by_role("button", name=name).click(timeout=TIMEOUT_MS)


def type_instruction(page, text):
    page.get_by_label("Instruction").click()
    page.keyboard.press("Control+A")
    page.keyboard.type(text)
    expect(page.get_by_label("Instruction")).to_have_value(text)
    expect(page.get_by_role("button", name="Go")).to_be_enabled(timeout=TIMEOUT_MS)
    page.keyboard.press("Enter")


@contextmanager
def block_camera_images(page):
    """Fail the page's image requests in the browser, so that neither the emulator nor the browser renders previews."""
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.setBlockedURLs", {"urls": ["*/camera/*"]})
    try:
        yield
    finally:
        session.send("Network.setBlockedURLs", {"urls": []})
        session.detach()
