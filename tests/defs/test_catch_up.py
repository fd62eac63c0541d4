import subprocess
import threading
import time
from types import SimpleNamespace

import dagster as dg
import pytest

from tests.dagster_runs import CLEAN, GOLD, RAW, SUMMARIES, trace
from tests.servers import free_port
from tests.shop import DAY, QUICK_RETRIES, line, noon_timezone, november
from tokokita_assets.alerts.outbox import Outbox
from tokokita_assets.defs import catch_up, watch
from tokokita_assets.lake import schedule
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.stages import reading


@pytest.fixture(autouse=True)
def files_settle_at_once(monkeypatch):
    monkeypatch.setattr(schedule, "QUIET_S", 0)


def test_one_bad_day_stops_no_other_and_is_left_until_it_is_mended(shop, runs):
    days = november(1, 5)
    for day in days:
        shop.drop_day(day)
    shop.drop_bad_day("2026-11-03")
    assert [runs.catch_up() for _ in range(2)] == [["2026-11-01 to 2026-11-05"], []]
    assert [runs.colours(asset, days) for asset in (RAW, CLEAN, GOLD)] == ["GGGGG", "GGRGG", "GGRGG"]
    assert runs.evaluate("catch_up").skip_message == "Failed in clean_orders: 2026-11-03."
    shop.drop_day("2026-11-03")
    assert runs.catch_up() == ["2026-11-03"]
    assert runs.colours(GOLD, days) == "GGGGG"
    assert runs.evaluate("catch_up").skip_message == "Nothing is missing or out of date."


def test_scattered_days_share_a_run_that_leaves_the_days_between_alone(shop, runs):
    for day in november(1, 5):
        shop.drop_day(day)
    runs.catch_up()
    for day in ("2026-11-01", "2026-11-04"):
        shop.drop_day(day, [line(f"A{day}", day, price=7)])
    assert runs.catch_up() == ["2026-11-01, 2026-11-04"]
    assert [event.partition for event in runs.materializations(GOLD)[5:]] == ["2026-11-01", "2026-11-04"]
    assert runs.colours(GOLD, november(1, 5)) == "GGGGG"


def test_a_few_files_are_read_by_the_tick_and_a_setting_revives_a_failure(shop, runs):
    shop.drop("month.csv", [line(day, day, status="oke") for day in november(1, 3)])
    assert [runs.catch_up() for _ in range(2)] == [["2026-11-01 to 2026-11-03"], []]
    assert [event.metadata["files_read"].value for event in runs.observations(RAW)] == ["month.csv"]
    shop.configure('[layouts.native]\ncounted = ["oke"]')
    assert [runs.catch_up() for _ in range(2)] == [["2026-11-01 to 2026-11-03"], []]
    assert len(shop.gold_files()) == 3


def test_many_files_are_read_by_a_run(shop, runs):
    for day in november(1, 30):
        shop.drop_day(day)
    assert [runs.catch_up() for _ in range(3)] == [["read_inbox"], ["2026-11-01 to 2026-11-30"], []]
    assert [event.description for event in runs.observations(RAW)] == ["Read 30 files from the inbox."]


def test_the_oldest_of_a_flood_of_files_are_gold_before_the_rest_are_read(shop, runs, monkeypatch):
    monkeypatch.setattr(reading, "_FLOOD", 25)
    monkeypatch.setattr(reading, "_FIRST_OF_A_FLOOD", 5)
    for day in november(1, 30):
        shop.drop_day(day)
    assert runs.catch_up() == ["read_inbox"]
    read, build = runs.tick("catch_up")
    runs.execute([], tags={**build.tags, "dagster/sensor_name": "catch_up"})
    assert (read.job_name, len(shop.gold_files()), len(shop.states().snapshot.ledger.files)) == (
        "read_inbox",
        5,
        5,
    )
    assert [runs.catch_up() for _ in range(3)] == [["read_inbox"], ["2026-11-06 to 2026-11-30"], []]


def test_days_that_the_loaded_partitions_lack_wait_for_the_reload(shop, runs):
    loaded = runs.definitions()
    shop.drop_day("2023-05-01")
    assert "reloaded with an earlier first day: 2023-05-01" in runs.evaluate("catch_up", loaded).skip_message
    assert runs.catch_up() == ["2023-05-01"]


def test_an_unreadable_export_gives_one_failed_run_with_its_cause_and_one_alert(shop, runs):
    shop.drop("export.csv", "a,b\n1,2\n")
    assert [runs.catch_up() for _ in range(2)] == [["read_inbox"], []]
    (run,) = runs.instance.get_runs()
    (failure,) = runs.instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE)
    assert "export.csv: " in failure.dagster_event.step_failure_data.error.message
    assert "Could not read 1 file, such as export.csv" in runs.evaluate("catch_up").skip_message
    assert len(Outbox.load(shop.home).messages) == 1


def test_a_growing_file_is_left_alone(shop, runs, monkeypatch):
    monkeypatch.setattr(schedule, "QUIET_S", 600)
    monkeypatch.setattr(catch_up, "_FEW_FILES", 0)
    shop.drop_day(DAY)
    shop.drop("month.csv", [line()])
    assert runs.evaluate("catch_up").skip_message == "Waiting for 2 new files to be complete and read."


def test_a_tick_with_no_news_starts_no_process_and_loads_no_day(shop, runs, monkeypatch):
    shop.drop_day(DAY)
    runs.catch_up()
    definitions = runs.definitions()
    now = time.time()
    monkeypatch.setattr(watch, "time", SimpleNamespace(time=lambda: now, monotonic=time.monotonic))
    for _ in range(2):
        runs.evaluate("catch_up", definitions)
        runs.evaluate("alert_outbox", definitions)
    with monkeypatch.context() as idle:
        idle.delattr(subprocess, "Popen")
        idle.delattr(DayStates, "__init__")
        assert runs.evaluate("catch_up", definitions).skip_message == "Nothing is missing or out of date."
        assert runs.evaluate("alert_outbox", definitions).skip_message.count("waiting") == 1
    (shop.root / f"gold/summary_harian_{DAY}.csv").unlink()
    assert [request.partition_key for request in runs.evaluate("catch_up", definitions).run_requests] == [DAY]


def test_a_listing_slower_than_a_tick_is_used_by_a_later_one(shop, runs, monkeypatch):
    shop.drop_day(DAY)
    shop.inbox().read(shop.inbox().look())
    listed, look = threading.Event(), Inbox.look
    monkeypatch.setattr(Inbox, "look", lambda inbox: listed.wait(60) and look(inbox))
    definitions = runs.definitions()
    with monkeypatch.context() as hurried:
        hurried.setattr(watch, "TICK_WAIT_S", 0.05)
        for _ in range(2):
            assert runs.evaluate("catch_up", definitions).skip_message == "Still listing the inbox."
    listed.set()
    assert [request.partition_key for request in runs.evaluate("catch_up", definitions).run_requests] == [DAY]


def test_a_listing_that_fails_gives_one_failed_run_and_one_alert(shop, runs):
    shop.configure(f'[policy]\nretries = 0\n[sources.pusat]\nurl = "ftp://127.0.0.1:{free_port()}/orders"')
    assert [runs.catch_up() for _ in range(2)] == [["read_inbox"], []]
    (message,) = Outbox.load(shop.home).messages
    assert "pusat" in message.body


def test_a_day_in_flight_is_not_launched_twice(shop, runs):
    for day in november(1, 4):
        shop.drop_day(day)
    runs.create(november(2, 3))
    assert runs.catch_up() == ["2026-11-01", "2026-11-04"]
    assert runs.evaluate("catch_up").skip_message == "Being built: 2026-11-02 to 2026-11-03."


def test_a_waiting_day_holds_up_no_range_and_gets_one_run_of_its_own(shop, runs):
    shop.configure(
        f"{noon_timezone()}wait_for_files_hours = 80000\n{QUICK_RETRIES}[sources.kasir]\nrequired = true"
    )
    for day in november(1, 4):
        shop.drop_day(day)
    for day in november(1, 2):
        shop.drop(f"kasir/pesanan_{day}.csv", [line(f"K{day}", day)])
    backfill = runs.execute(november(1, 4), assets=[RAW, CLEAN, *SUMMARIES])
    assert not [event for event in trace(runs.instance, backfill.run_id) if "retry" in event]
    assert runs.colours(GOLD, november(1, 4)) == "GG--"
    assert [runs.catch_up() for _ in range(2)] == [["2026-11-03", "2026-11-04"], []]
    assert shop.state("2026-11-03").failure.attempts == 3
    assert runs.colours(GOLD, november(1, 4)) == "GGRR"


@pytest.mark.parametrize("file_was_read", [False, True])
def test_a_cancelled_run_is_not_launched_again_until_its_file_changes(shop, runs, file_was_read):
    shop.drop_day(DAY)
    if file_was_read:
        shop.inbox().read(shop.inbox().look())
    runs.instance.report_run_canceled(runs.create([DAY]))
    assert runs.catch_up() == []
    assert shop.state().failure.kind == "cancelled"
    shop.drop_day(DAY, [line(price=5)])
    assert runs.catch_up() == [DAY]


def test_a_run_left_started_by_a_reboot_is_failed_and_its_day_picked_up(shop, runs):
    shop.drop_day(DAY)
    run = runs.create([DAY], dg.DagsterRunStatus.STARTED)
    claim = shop.home.state / "claims" / run.run_id
    claim.parent.mkdir(exist_ok=True)
    claim.touch()
    assert runs.catch_up() == [DAY]
    assert runs.instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.FAILURE
    assert shop.state().state == "up to date"
