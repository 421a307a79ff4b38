import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def visit():
    """Opens a file in Chromium, and fails if it asks for anything else or has a script error."""
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as driver:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        running = driver.chromium.launch(executable_path=browser, args=flags)

        visited = []

        def opened(path, width=390):
            page, events = running.new_page(viewport={"width": width, "height": 800}), []
            page.on("request", lambda request: events.append(request.url))
            page.on("dialog", lambda dialog: events.append("dialog"))
            page.on("pageerror", lambda error: events.append(str(error)))
            visited.append((path, events))
            page.goto(path.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            return page

        yield opened
        for path, events in visited:
            assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]
