import dagster as dg
import pytest

from tests.dagster_runs import GOLD, Runs
from tests.shop import DAY, november
from tokokita_assets.defs.instance import open_instance

pytestmark = pytest.mark.cluster


def test_days_get_their_colours_in_postgresql_too(shop, postgres_url, redis):
    shop.configure(f'[cluster]\npostgres_url = "{postgres_url}"\nredis_url = "{redis.url}"')
    for day in november(1, 2):
        shop.drop_day(day)
    shop.drop_bad_day("2026-11-03")
    shop.cli("run", status=1)
    with open_instance(shop.home, shop.home.load_settings()) as instance:
        runs = Runs(shop, instance, None)
        assert runs.colours(GOLD, november(1, 4)) == "GGR-"
        shop.cli("retract", f"pesanan_{DAY}.csv", status=None)
        assert runs.colours(GOLD, november(1, 4)) == "G-R-"
        latest = instance.get_latest_materialization_event(dg.AssetKey(GOLD))
        assert latest.asset_materialization.partition == "2026-11-01"
        assert "clean_orders failed for 2026-11-03" in runs.evaluate("alert_outbox").skip_message
