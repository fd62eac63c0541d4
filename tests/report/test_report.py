import re
from datetime import date

import pytest

from tests.report.scenes import SCENES, a_year, set_language
from tests.shop import DAY, line, november
from tokokita_assets.days import days_between
from tokokita_assets.report.page import render


def looks(page):
    return {day: look for look, day in re.findall(r'<span class="pill (\w+)" data-day="([\d-]+)"', page)}


def text_of(page):
    return " ".join(re.sub(r"<style.*</style>|<[^>]+>", " ", page, flags=re.S).split())


def test_each_day_has_its_state_and_unknown_days_are_not_zero(shop, runs):
    for day in november(1, 6):
        shop.drop_day(day)
    shop.build()
    shop.drop_day(
        "2026-11-05", [line("A", "2026-11-05", price=3000), line("B", "2026-11-05", price=70, status="?")]
    )
    shop.drop_day("2026-11-06", [])
    shop.drop_bad_day("2026-11-07")
    shop.build()
    runs.execute(["2026-11-07"])
    page = render(shop.states(), days_between(date(2026, 11, 5), date(2026, 11, 8)))
    assert [looks(page)[day] for day in november(5, 8)] == ["built", "built", "failed", "missing"]
    text = text_of(page)
    assert "2 days not counted: 7 to 8 Nov 2026" in text
    assert "Bogor 1 Rp3,000" in text
    assert "Jawa Barat 1 Rp3,000" in text
    assert "Unknown status 1" in text
    assert "Counted Restated 1 Rp3,000 Restated from Rp1,000. Rp70 left out in rejected rows." in text
    assert (
        shop.state("2026-11-07").failure.fault.cause.split()[0]
        in text.partition("Sat 7 Nov Failed Unknown")[2][:90]
    )
    assert "Revenue Rp3,000 ▲ 50.0% against the 2 days before" in text_of(
        render(shop.states(), days_between(date(2026, 11, 5), date(2026, 11, 6)))
    )


@pytest.mark.parametrize("build", [scene for scene in SCENES if scene is not a_year])
def test_the_page_tells_the_truth_of_each_scene(shop, build):
    set_language(shop, "en")
    scene = build(shop)
    text = text_of(render(shop.states(), scene.days)).replace("&lt;", "<")
    assert [english for _, english, _ in scene.shows if english not in text] == []


def test_an_empty_home_has_a_report_that_claims_no_sales(shop):
    page = render(shop.states(), None)
    assert set(looks(page).values()) <= {"missing", "pending"}
    assert "No export has been read yet" in page
    assert "Rp0" not in page


@pytest.mark.system
def test_the_nightly_page_stays_current_and_comes_back_after_another(shop, runs, tmp_path):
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
    assert sorted(looks((tmp_path / "three.html").read_text())) == november(1, 3)

    for bring_back in (lambda: runs.tick("refresh_report"), lambda: shop.cli("run")):
        shop.cli("report", "2026-11-01")
        assert list(looks(shop.home.report_file.read_text())) == ["2026-11-01"]
        bring_back()
        assert list(looks(shop.home.report_file.read_text())) == [DAY]
    assert list(looks((shop.root / "report_2026-11-01.html").read_text())) == ["2026-11-01"]
