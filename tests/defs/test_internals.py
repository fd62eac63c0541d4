"""These fail when Dagster changes what defs/internals/ relies on."""

import re
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

import dagster as dg
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.scheduler.instigation import TickData, TickStatus
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage, SqliteEventLogStorage

import tokokita_assets
from tests.dagster_runs import GOLD
from tests.shop import DAY, line, november, wait_until
from tokokita_assets.defs.event_log import OpenSqliteEventLog
from tokokita_assets.defs.internals import day_events
from tokokita_assets.defs.internals.day_page import day_page_routes
from tokokita_assets.defs.internals.ticks import drop_repeated_ticks


def test_only_one_folder_imports_dagsters_internals():
    package = Path(tokokita_assets.__file__).parent
    users = {
        path.parent
        for path in package.rglob("*.py")
        if "dagster._" in path.read_text().replace('"dagster._', "")
    }
    assert users == {package / "defs/internals"}


def test_the_event_log_stores_what_dagsters_own_single_file_would(shop, runs, tmp_path):
    for day in november(1, 2):
        shop.drop_day(day)
    events = runs.instance.all_logs(runs.execute(november(1, 2)).run_id)
    dumps = []
    for kind in (ConsolidatedSqliteEventLogStorage, OpenSqliteEventLog):
        folder = tmp_path / kind.__name__
        storage = kind(str(folder))
        storage.store_event_batch(events)
        storage.dispose()
        (path,) = folder.glob("*.db")
        with closing(sqlite3.connect(path)) as database:
            database.row_factory = sqlite3.Row
            tables = ("event_logs", "asset_event_tags", "asset_keys", "asset_check_executions")
            dumps.append(
                {
                    table: [
                        dict(row, create_timestamp=0, evaluation_event_timestamp=0)
                        for row in database.execute(f"SELECT * FROM {table}")
                    ]
                    for table in tables
                }
            )
    assert dumps[0] == dumps[1]
    assert len(dumps[0]["asset_keys"]) == 5


def test_the_copied_events_of_a_long_range_are_those_that_dagster_would_store(shop, runs, monkeypatch):
    for day in november(1, 4):
        shop.drop_day(day, [line(f"A{day}", day, price=day[-1] + "000", product='`"é')])
    runs.execute(november(1, 4))

    def stored():
        result = runs.execute(november(1, 4))
        entries = runs.instance.all_logs(result.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
        versions = runs.instance.event_log_storage.get_latest_tags_by_partition(
            dg.AssetKey(GOLD), dg.DagsterEventType.ASSET_MATERIALIZATION, ["dagster/data_version"]
        )
        text = re.sub(
            rf'{result.run_id}|"timestamp": [\d.]+|pointer/\w+": "\d+', "", dg.serialize_value(entries)
        )
        return len(result.get_asset_materialization_events()), text, versions

    by_dagster = stored()
    monkeypatch.setattr(day_events, "_LONG_RANGE", 1)
    monkeypatch.setattr(day_events, "_COPIES_IN_A_ROW", 2)
    copied = stored()
    assert (by_dagster[0], copied[0]) == (20, 10)
    assert copied[1:] == by_dagster[1:]


def test_a_run_with_a_database_of_its_own_keeps_it(shop, runs, tmp_path):
    shop.drop_day(DAY)
    *earlier, last = runs.instance.all_logs(runs.execute([DAY]).run_id)
    SqliteEventLogStorage(str(tmp_path / "old")).store_event_batch(earlier)
    with closing_log(tmp_path / "old") as storage:
        storage.store_event(last)
        assert storage.get_logs_for_run(last.run_id) == [*earlier, last]
        assert storage.get_materialized_partitions(dg.AssetKey("raw_orders")) == {DAY}


@contextmanager
def closing_log(folder):
    storage = OpenSqliteEventLog(str(folder))
    try:
        yield storage
    finally:
        storage.dispose()


def test_the_event_log_streams_another_connections_events(shop, runs):
    run, heard = runs.create([DAY]), []
    with closing_log(shop.root / "dagster/history/runs") as watcher:
        watcher.watch(run.run_id, None, lambda entry, cursor: heard.append(entry.message))
        runs.instance.report_engine_event("hello", run)
        assert wait_until(lambda: "hello" in heard, 20)


def test_the_script_of_a_days_page_is_still_worded_as_expected():
    assert len(day_page_routes()) == 1


def test_a_check_gets_one_row_however_many_days_its_run_has(shop, runs):
    for day in november(1, 3):
        shop.drop_day(day)
    runs.execute(november(1, 3), assets=["raw_orders", "clean_orders"])
    key = dg.AssetCheckKey(dg.AssetKey("clean_orders"), "rejected_share")
    assert len(runs.instance.event_log_storage.get_asset_check_execution_history(key, limit=99)) == 1


def test_a_morning_adds_under_half_a_megabyte_of_history(shop, runs):
    def morning(days):
        for day in days:
            shop.drop_day(day)
        assert runs.execute(days).success
        return sum(path.stat().st_size for path in shop.home.dagster.rglob("*") if path.is_file())

    before = morning(november(1, 1))
    assert morning(november(2, 6)) - before < 400_000


def test_old_ticks_that_repeat_are_dropped_and_those_with_news_are_kept(runs):
    said = [(9, "idle"), (8, "idle"), (7, "sent"), (6, "idle"), (5, "idle"), (0.2, "idle"), (0.1, "idle")]
    for hours_ago, reason in said:
        at = time.time() - hours_ago * 3600
        tick = TickData(
            "o", "s", InstigatorType.SENSOR, TickStatus.SKIPPED, at, skip_reason=reason, selector_id="s"
        )
        runs.instance.create_tick(tick)
    drop_repeated_ticks(runs.instance)
    kept = [tick.skip_reason for tick in runs.instance.get_ticks("o", "s")]
    assert kept[::-1] == ["idle", "sent", "idle", "idle", "idle"]
