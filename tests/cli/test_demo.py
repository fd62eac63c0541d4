from datetime import timedelta

import pytest

from tests.shop import CASES, DAY, line
from tokokita_assets.alerts.incidents import review
from tokokita_assets.alerts.outbox import Outbox
from tokokita_assets.settings import Settings


@pytest.mark.system
def test_the_demo_is_a_seeded_month_with_the_reference_day_a_return_and_no_alert(shop, runs, monkeypatch):
    shop.configure("max_rejected_share = 0.1\n")
    printed = shop.cli("demo").stdout
    assert (printed.count("success"), printed.count("restated")) == (30, 1)
    reference = f"summary_harian_{DAY}.csv"
    assert shop.gold_files()[reference] == (CASES / "reference-day/expected" / reference).read_bytes()
    (change,) = shop.state("2026-11-27").record.restatements[0].changes
    assert (change.source, change.why) == ("Shopee", "returned")

    before = shop.stamps(), shop.home.settings_file.read_text()
    assert "success" not in shop.cli("demo").stdout
    assert (shop.stamps(), shop.home.settings_file.read_text()) == before
    assert before[1].startswith("max_rejected_share")

    next_month = Settings().now() + timedelta(days=31)
    for _ in ("today", "next month"):
        assert runs.catch_up() == []
        sources = review(shop.home, watch_deadline=True).snapshot.sources()
        assert [source.is_late for source in sources] == [False] * 4
        assert Outbox.load(shop.home).messages == []
        monkeypatch.setattr(Settings, "now", lambda self: next_month)
    shop.drop("real.csv", [line()])
    assert "needs an empty home" in shop.cli("demo", status=2).stderr
