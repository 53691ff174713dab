"""Make report.png: the top of the customers example's report. Requires playwright and Chromium."""

import shutil
from contextlib import chdir
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import colsift

customers = (files("colsift") / "data" / "customers.csv").read_bytes()
with TemporaryDirectory() as temp_directory, sync_playwright() as playwright:
    with chdir(temp_directory):  # so that the page shows the file name without a directory
        Path("customers.csv").write_bytes(customers)
        colsift.cluster("customers.csv", report="report.html")
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1040, "height": 1600})
    page.goto(Path(temp_directory, "report.html").as_uri())
    table = page.locator("#clusters table").bounding_box()
    region = {"x": 0, "y": 0, "width": 1040, "height": table["y"] + table["height"] + 8}
    page.screenshot(path=Path(__file__).with_name("report.png"), clip=region)
