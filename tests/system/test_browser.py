"""The report in headless Chromium."""

import pytest

from tests.browser import keep
from tests.shop import line

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.system
HOSTILE_NAME = "<img src=x onerror=alert(1)><b>Kaos</b>"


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
