"""Firefox must display and export what Chromium does, whose results the other tests verify."""

import time

import numpy as np
import polars as pl
import pytest

import colsift
from tests.reporting.support import make_blobs

pytestmark = pytest.mark.filterwarnings("ignore::Warning:(marionette_driver|moz[a-z]+)")

#: Each step clicks the selector's element, and then types the text, if there is one.
STEPS = [
    ('#tree input[value="7"]', ""),
    ('#profile [data-export="clipboard"]', ""),
    ("#labels button", ""),
    ("#search", "low score"),
    ("#listing th:nth-child(4) button", ""),
    ('header a[data-search="constant"]', ""),
    ("Back", ""),
    ('#clusterings input[value="2"]', ""),
    ("#kept button", ""),
    ('#tree input[value="4"]', ""),
    ('#unused [data-export="clipboard"]', ""),
]
#: Runs after the page's own copy listeners, and records what they put on the clipboard.
RECORD_CLIPBOARD = """document.addEventListener("copy", () => window.addEventListener("copy",
    (event) => { document.body.dataset.copied = event.clipboardData.getData("text/plain"); },
    { once: true }))"""
READ_STATE = """({
    text: [...document.querySelectorAll("h1, th, td, li, pre, svg text")].map((e) => e.textContent),
    query: document.querySelector("#search").value,
    copied: document.body.dataset.copied ?? null,
    overflows: document.documentElement.scrollWidth > innerWidth,
})"""
TIMEOUT_SECONDS = 20


def wait_until(is_done):
    """Return when `is_done()` is true or after the timeout. The caller asserts the result."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not is_done() and time.monotonic() < deadline:
        time.sleep(0.05)


def write_report(path):
    """Write a page with two clusterings, two noise columns and a constant one."""
    noise = np.random.default_rng(1).normal(size=(150, 2)) * [0.1, 0.2]
    values = np.hstack([make_blobs([70, 50, 30], 3), noise])
    frame = pl.DataFrame(values, ["=a", "b", "c", "d", "e"], orient="row").with_columns(same=1)
    clusterings = [colsift.cluster(frame, "variance", n_features=n, n_clusters=n) for n in (3, 2)]
    colsift.report(frame, clusterings, path)


def test_firefox_agrees_with_chromium_after_each_interaction(open_report, firefox, tmp_path):
    write_report(path := tmp_path / "r.html")
    page = open_report(path)
    firefox.set_window_rect(width=390, height=700)  # Firefox widens it to its minimum.
    firefox.navigate(path.as_uri())
    page.evaluate(RECORD_CLIPBOARD)
    firefox.execute_script(RECORD_CLIPBOARD, sandbox=None)

    def read_firefox_state():
        return firefox.execute_script(f"return {READ_STATE}", sandbox=None)

    previous = page.evaluate(READ_STATE)
    for selector, text in STEPS:
        if selector == "Back":
            page.go_back()
            firefox.go_back()
        else:
            page.click(selector)
            (element := firefox.find_element("css selector", selector)).click()
            if text:
                page.keyboard.type(text)
                element.send_keys(text)
        expected = page.evaluate(READ_STATE)
        assert expected != previous, selector
        assert read_firefox_state() == expected, selector
        previous = expected

    csv_button, csv_path = '#profile [data-export="csv"]', tmp_path / "profile.csv"
    with page.expect_download() as download:
        page.click(csv_button)
    firefox.find_element("css selector", csv_button).click()
    wait_until(lambda: csv_path.exists() and csv_path.stat().st_size)
    assert csv_path.read_bytes() == download.value.path().read_bytes()
