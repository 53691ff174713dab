"""The browsers that open reports."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

PHONE_VIEWPORT = {"width": 390, "height": 700}


def find_browser(*names):
    """Return the path of the first name on PATH. Without one, skip the test, or fail it in CI."""
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"No {names[0]} on PATH.")
    return path


@pytest.fixture(scope="module")
def browser():
    path = find_browser("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def firefox(tmp_path):
    """A Marionette session, because Playwright needs commands that a stock Firefox lacks."""
    session = pytest.importorskip("marionette_driver.marionette").Marionette(
        bin=find_browser("firefox-esr", "firefox"),
        app="fxdesktop",
        port=0,
        headless=True,
        gecko_log=str(tmp_path / "gecko.log"),
        prefs={"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)},
    )
    try:
        session.start_session()
        yield session
    finally:
        session.cleanup()


@pytest.fixture
def open_report(browser):
    """Open a report, which must raise no error, fetch nothing and fit the screen."""
    problems, requests = [], []
    page = browser.new_page(viewport=PHONE_VIEWPORT, permissions=["clipboard-read"])
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page.on("request", lambda request: requests.append(request.url))

    def open_path(path):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield open_path
    page.close()
    assert problems == []
    assert len({url for url in requests if not url.startswith("data:")}) == 1
