import re
from datetime import date

from tests.shop import DAY, line, november
from tokokita_assets.days import days_between
from tokokita_assets.report.page import render


def looks(page):
    return {day: look for look, day in re.findall(r'<span class="(\w+)" data-day="([\d-]+)"', page)}


def test_figures_compare_with_the_period_before_and_unknown_days_are_not_zero(shop, runs):
    for day in november(1, 4):
        shop.drop_day(day)
    shop.drop_day("2026-11-05", [line("A", "2026-11-05", price=3000), line("B", "2026-11-05", price="")])
    shop.drop_day("2026-11-06", [])
    shop.drop_bad_day("2026-11-07")
    shop.build()
    runs.execute(["2026-11-07"])
    page = render(shop.states(), days_between(date(2026, 11, 5), date(2026, 11, 8)))
    assert list(looks(page).values()) == ["built", "built", "failed", "missing"]
    text = " ".join(re.sub(r"<[^>]+>", " ", page).split())
    assert "2 days not counted: 2026-11-07 to 2026-11-08" in text
    assert "Revenue Rp3,000 ▲ 50.0% a day" in text
    assert "Bogor 1 Rp3,000" in text
    assert "Missing price 1" in text


def test_an_empty_home_has_a_report_that_claims_no_sales(shop):
    page = render(shop.states(), None)
    assert set(looks(page).values()) <= {"missing", "pending"}
    assert "Rp0" not in page


def test_the_report_stays_current_after_a_command_and_after_a_sensor_tick(shop, runs, tmp_path):
    shop.drop_day(DAY, [line(product="<script>alert(1)</script>")])
    shop.build()
    assert shop.cli("report").stdout == f"{shop.home.report_file}\n"
    assert "<script" not in shop.home.report_file.read_text()
    shop.drop_day(DAY, [line(price=7777)])
    shop.cli("run")
    assert "Rp7,777" in shop.home.report_file.read_text()
    shop.drop_day(DAY, [line(price=8888)])
    runs.execute([DAY])
    runs.tick("refresh_report")
    assert "Rp8,888" in shop.home.report_file.read_text()
    shop.cli("report", "2026-11-01", "2026-11-03", "--out", str(tmp_path / "three.html"))
    assert list(looks((tmp_path / "three.html").read_text())) == november(1, 3)
