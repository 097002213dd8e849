import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 90_000
OFFLINE = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def window():
    """Opening one costs Chromium more than most of these tests do, so they share it."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH. Install it (apt-get install chromium) to test the pages.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        window = browser.new_context(viewport={"width": 1100, "height": 700})
        window.set_default_timeout(PATIENCE_MS)
        window.new_page()  # It closes with its last tab.
        yield window


@pytest.fixture
def page(window):
    """Fails the test on any uncaught error, or on anything that the page's content policy had to block."""
    page, faults = window.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    page.evaluate("localStorage.clear()")
    page.close()
    assert faults == []
