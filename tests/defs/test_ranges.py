"""The colour of each day after a run, in the job's runs and in the UI's own."""

import dagster as dg
import pytest

from tests.dagster_runs import CLEAN, GOLD, RAW, SUMMARIES
from tests.shop import DAY, line, november
from tokokita_assets.alerts.outbox import Outbox
from tokokita_assets.lake import schedule
from tokokita_assets.ledger.retractions import retract

both_jobs = pytest.mark.parametrize("assets", [None, [RAW, CLEAN, *SUMMARIES]], ids=["job", "ui"])


@pytest.fixture(autouse=True)
def files_settle_at_once(monkeypatch):
    monkeypatch.setattr(schedule, "QUIET_S", 0)


def errors(result):
    failures = [
        event for event in result.all_events if event.is_step_failure or event.is_resource_init_failure
    ]
    return [event.event_specific_data.error.to_string() for event in failures]


def alerts(shop, runs):
    runs.tick("alert_outbox")
    return [message.title for message in Outbox.load(shop.home).messages if "failed" in message.title]


@both_jobs
def test_one_run_builds_the_good_days_fails_the_bad_one_and_leaves_the_uncovered_grey(shop, runs, assets):
    days = november(1, 5)
    for day in ("2026-11-01", "2026-11-04"):
        shop.drop_day(day)
    shop.drop_bad_day(DAY)
    result = runs.execute(days, assets=assets)
    assert [runs.colours(asset, days) for asset in (RAW, CLEAN, *SUMMARIES)] == ["GG-G-", *["GR-G-"] * 4]
    assert all(f"clean_orders failed for 1 day: {DAY}" in error for error in errors(result))
    assert alerts(shop, runs) == [f"TokoKita: clean_orders failed for {DAY}"]
    assert runs.catch_up() == []


def test_a_bad_day_turns_no_other_day_of_the_database_red(shop, runs, tmp_path):
    shop.configure(f'[database]\nurl = "sqlite:///{tmp_path}/shop.db"')
    shop.drop_day("2026-11-01")
    everything = [RAW, CLEAN, *SUMMARIES, "database_sales"]
    assert runs.execute(november(1, 3), assets=everything).success
    shop.drop_bad_day(DAY)
    assert not runs.execute(november(1, 3), assets=everything).success
    assert runs.colours("database_sales", november(1, 3)) == "G--"


@both_jobs
def test_a_range_that_no_file_covers_is_no_failure(shop, runs, assets):
    assert runs.execute(november(1, 3), assets=assets).success
    assert runs.colours(RAW, november(1, 3)) == "---"
    assert alerts(shop, runs) == []


def test_a_bad_day_early_in_a_long_range_is_red_until_a_later_range_mends_it(shop, runs):
    days = ["2026-10-01", *november(1, 30), "2026-12-01"]
    shop.drop_bad_day(days[0])
    shop.drop("month.csv", [line(day, day) for day in days[1:]])
    runs.execute(days)
    assert runs.colours(GOLD, days) == "R" + "G" * 31
    shop.drop_day(days[0])
    mended = runs.execute(days)
    assert runs.colours(GOLD, days) == "G" * 32
    planned = runs.instance.get_latest_planned_materialization_info(dg.AssetKey(GOLD), days[0])
    assert planned.run_id == mended.run_id, "the day's page no longer tells of the failed run"


@pytest.mark.parametrize("days", [[DAY], november(1, 3)], ids=["day", "range"])
def test_a_reexecution_from_failure_reads_the_mended_file(shop, runs, days, monkeypatch):
    for day in days:
        shop.drop_day(day)
    shop.drop_bad_day(DAY)
    failed = runs.execute(days, tags={"dagster/sensor_name": "catch_up", "tokokita/command": "long-gone"})
    monkeypatch.setattr(schedule, "QUIET_S", 600)  # A person asks, so the new file need not come to rest.
    shop.drop_day(DAY)
    assert runs.reexecute_from_failure(failed.dagster_run).success
    assert {runs.colours(asset, days) for asset in (RAW, CLEAN, *SUMMARIES)} == {"G" * len(days)}
    assert (shop.gold(), shop.states().failures) == (["Bogor,1,1000"], {})


def test_a_later_stage_alone_never_works_on_rows_that_the_inbox_has_replaced(shop, runs):
    shop.drop_bad_day(DAY)
    runs.execute([DAY])
    shop.drop_day(DAY)
    (error,) = errors(runs.execute([DAY], assets=[CLEAN]))
    assert "materialize raw_orders first" in error


@both_jobs
def test_a_withdrawn_day_turns_grey_and_says_so(shop, runs, assets):
    for day in november(1, 2):
        shop.drop_day(day)
    built = runs.execute(november(1, 2), assets=assets)
    assert runs.colours(GOLD, november(1, 2)) == "GG"
    name, snapshot = f"pesanan_{DAY}.csv", shop.states().snapshot
    retract(shop.home, snapshot.settings, snapshot.ledger, name, snapshot.ledger.files[name].content)
    assert runs.execute([DAY], assets=assets).success
    for asset in (RAW, CLEAN, *SUMMARIES):
        assert runs.colours(asset, november(1, 2)) == "G-"
        assert runs.observations(asset)[-1].description.startswith("Withdrawn")
        latest = runs.instance.get_latest_materialization_event(dg.AssetKey(asset))
        assert latest.asset_materialization.partition == "2026-11-01"
    assert len(runs.instance.all_logs(built.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)) == 10
    assert (runs.catch_up(), alerts(shop, runs)) == ([], [])


@both_jobs
@pytest.mark.system
def test_a_provisional_day_is_grey_in_gold_says_what_it_waits_for_and_is_built_when_that_comes(
    shop, runs, assets
):
    days = november(1, 7)
    for day in days:
        shop.drop_day(day)
    runs.execute(days, assets=assets)
    for day in days[:-1]:
        shop.drop(f"kasir/pesanan_{day}.csv", [line(f"K{day}", day, price=500)])
    assert runs.execute(days, assets=assets).success
    assert [runs.colours(asset, days) for asset in (CLEAN, *SUMMARIES)] == ["GGGGGGG", *["GGGGGG-"] * 3]
    assert runs.observations(GOLD)[-1].description == "Provisional: Rp1,000 so far; waits for kasir."
    assert "kasir" in runs.materializations(CLEAN)[-1].metadata["provisional"].value
    assert runs.observations(RAW)[-1].description == "Read 6 files from the inbox."
    assert runs.evaluate("catch_up").skip_message == f"Provisional, waits for kasir: {days[-1]}."
    shop.drop(f"kasir/pesanan_{days[-1]}.csv", [line("K", days[-1], price=500)])
    assert runs.catch_up() == days[-1:]
    assert (runs.colours(GOLD, days), alerts(shop, runs)) == ("GGGGGGG", [])


@pytest.mark.parametrize("assets", [None, [RAW, CLEAN], [GOLD]])
def test_a_run_with_no_partition_says_to_pick_one_and_alerts_nobody(shop, runs, assets):
    shop.drop_day(DAY)
    runs.execute([DAY])
    (error,) = errors(runs.execute([], assets=assets))
    assert "pick a partition" in error
    assert alerts(shop, runs) == []
