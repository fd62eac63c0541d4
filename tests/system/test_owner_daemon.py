"""The database, the digest and the report under a real `tokokita up`."""

import json

import pytest

from tests.database.checks import by_day, database_settings
from tests.report.scenes import last_days
from tests.servers import TOKEN, Webhook, alert_settings
from tests.shop import line, noon_timezone, wait_until
from tokokita_assets.database.record import DATABASE_ASSET

pytestmark = pytest.mark.system


def test_gold_and_the_digest_go_out_while_the_database_is_down_and_it_catches_up(shop, up, webhook):
    url = f"sqlite:///{shop.root}/{TOKEN}/toko.db"
    with Webhook() as owner:
        digest = f"[digest]\nurls = {json.dumps([owner.url])}\n"
        shop.configure(noon_timezone() + database_settings(url) + alert_settings(webhook) + digest)
        earlier, yesterday = last_days(shop, 2)
        shop.drop_day(earlier)
        shop.drop_day(yesterday, [line("B", yesterday, price=2000)])
        up.start()
        wait_until(lambda: webhook.titles and owner.titles, 240, "the alert and the digest")
        shop.drop_day(yesterday, [line("B", yesterday, price=2100)])
        wait_until(lambda: shop.gold(yesterday) == ["Bogor,1,2100"], 120, "the correction")

        (shop.root / TOKEN).mkdir()
        wait_until(lambda: len(webhook.titles) > 1, 240, "the resolved notice")
        wait_until(lambda: by_day(url)[f"{yesterday:%d}"] == ("up to date", 2100, 2100), 120, "the load")
        wait_until(lambda: up.counts(DATABASE_ASSET) == (2, 0), 60, "green days")
        wait_until(lambda: "Restated from Rp2,000" in shop.home.report_file.read_text(), 120, "the report")
        assert webhook.titles == [
            "TokoKita: the database could not be loaded",
            "TokoKita: resolved: database",
        ]
        assert [title.rpartition(": ")[2] for title in owner.titles] == ["Rp2,000"]
    up.stop()
    assert TOKEN not in up.log.read_text()
    assert shop.files_holding(TOKEN) == ["tokokita.toml"]
