"""Headless Chromium. Set SCREENSHOTS to a folder to keep pictures of the pages."""

import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def page():
    sync_api = pytest.importorskip("playwright.sync_api")
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or pytest.skip("Chromium is not installed")
    )
    with sync_api.sync_playwright() as playwright:
        # No name resolves, so neither the browser nor a page can reach past loopback.
        arguments = [
            "--disable-gpu",
            "--disable-quic",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        browser = playwright.chromium.launch(executable_path=chromium, args=arguments)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(60_000)
        sync_api.expect.set_options(timeout=60_000)
        yield page
        keep(page, "last")
        browser.close()


def keep(page, name, **options):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(2000)
        page.screenshot(path=Path(folder, f"{name}.png"), **options)
