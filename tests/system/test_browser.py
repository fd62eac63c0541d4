"""The UI and the report in headless Chromium. Set SCREENSHOTS to a folder to keep pictures of them."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.dagster_runs import GOLD
from tests.shop import DAY, line, noon_timezone, november, wait_until

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.system
HOSTILE_NAME = "<img src=x onerror=alert(1)><b>Kaos</b>"


@pytest.fixture
def page():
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


def test_the_report_at_desktop_and_phone_widths(shop, page):
    shop.cli("demo")
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))
    shop.cli("report", "2026-11-16", "2026-11-30")
    page.set_viewport_size({"width": 1120, "height": 1010})
    page.goto(shop.home.report_file.as_uri())
    keep(page, "report")

    shop.drop("hostile.csv", [line("X", "2026-11-20", product=HOSTILE_NAME, price=90_000_000)])
    shop.drop("pesanan_2026-12-01.csv", "")
    shop.cli("run", status=1)
    shop.cli("report", "2026-11-16", "2026-12-03")
    for name, width in (("report-desktop", 1280), ("report-phone", 375)):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(shop.home.report_file.as_uri())
        sync_api.expect(page.get_by_text(HOSTILE_NAME)).to_be_visible()
        assert (page.locator("img").count(), page.locator("svg").count()) == (0, 2)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        keep(page, name, full_page=True)
    assert complaints == []
    assert set(requests) == {shop.home.report_file.as_uri()}


def launch_from_dialog(page, up, days, button):
    page.goto(f"{up.url}/asset-groups")
    page.get_by_role("button", name=re.compile("Materialize all")).click()
    selection = page.get_by_role("dialog").get_by_role("textbox").first
    selection.fill(days)
    selection.press("Enter")
    page.get_by_role("dialog").get_by_role("button", name=re.compile(button)).click()
    sync_api.expect(page.get_by_role("dialog")).to_have_count(0)


def test_the_ui_materializes_a_day_and_a_backfill(shop, up, page):
    shop.configure(f'{noon_timezone()}start_date = 2026-11-01\ndeadline = "23:00"')
    up.start()
    page.goto(f"{up.url}/automation")
    for name in ("nightly", "catch_up", "alert_on_failure", "alert_outbox", "refresh_report"):
        sync_api.expect(page.get_by_text(name, exact=True).first).to_be_visible()
    sync_api.expect(page.locator("input[type=checkbox]:checked")).to_have_count(5)
    keep(page, "automation")

    up.stop_sensor("catch_up")  # So that what turns green is the browser's doing.
    for day in november(1, 30):
        shop.drop_day(day)
    launch_from_dialog(page, up, DAY, "Launch (1 )?run")
    wait_until(lambda: up.counts(GOLD) == (1, 0), what="the day")
    launch_from_dialog(page, up, "[2026-11-01...2026-11-30]", "Launch (backfill|1 run)")
    wait_until(lambda: up.counts(GOLD) == (30, 0) and up.is_idle(), 150, "the backfill")

    page.goto(f"{up.url}/assets/{GOLD}?view=partitions")
    sync_api.expect(page.get_by_text("Materialized (30)")).to_be_visible()
    keep(page, "partitions")
    page.goto(f"{up.url}/assets/clean_orders?view=lineage&lineageScope=neighbors")
    sync_api.expect(page.get_by_text("gold_daily_by_product").first).to_be_visible()
    keep(page, "lineage")
