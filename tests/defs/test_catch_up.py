from datetime import date

import dagster as dg
import pytest

from tests.dagster_runs import CLEAN, GOLD, RAW
from tests.shop import DAY, QUICK_RETRIES, line, noon_timezone, november
from tokokita_assets.defs import catch_up
from tokokita_assets.defs import runs as run_facts
from tokokita_assets.defs.runs import range_tags


@pytest.fixture(autouse=True)
def files_settle_at_once(monkeypatch):
    for module in (catch_up, run_facts):
        monkeypatch.setattr(module, "QUIET_S", 0)


def test_one_bad_day_stops_no_other_and_is_left_until_it_is_mended(shop, runs):
    days = november(1, 5)
    for day in days:
        shop.drop_day(day)
    shop.drop_bad_day("2026-11-03")
    assert not runs.execute(days).success
    assert runs.catch_up() == ["2026-11-01 to 2026-11-02", "2026-11-04 to 2026-11-05"]
    assert [runs.colours(asset, days) for asset in (RAW, CLEAN, GOLD)] == ["GGGGG", "GGRGG", "GGRGG"]
    assert runs.catch_up() == []
    shop.drop_day("2026-11-03")
    assert runs.catch_up() == ["2026-11-03"]
    assert runs.colours(GOLD, days) == "GGGGG"
    assert runs.catch_up() == []


def test_days_that_were_up_to_date_turn_green_again_after_a_failed_range(shop, runs):
    for day in november(1, 2):
        shop.drop_day(day)
    runs.execute(november(1, 2))
    stamps = shop.stamps()
    assert not runs.execute(november(1, 3), force=True).success
    assert runs.catch_up() == ["2026-11-01 to 2026-11-02"]
    assert runs.colours(GOLD, november(1, 3)) == "GGR"
    assert not shop.stamps().items() & stamps.items(), "they were still owed their forced rebuild"


def test_a_file_of_unknown_days_is_read_by_a_run_and_a_setting_revives_a_failure(shop, runs):
    shop.drop("month.csv", [line(day, day, status="oke") for day in november(1, 3)])
    assert [runs.catch_up() for _ in range(3)] == [["read_inbox"], ["2026-11-01 to 2026-11-03"], []]
    shop.configure('[layouts.native]\ncounted = ["oke"]')
    assert [runs.catch_up() for _ in range(2)] == [["2026-11-01 to 2026-11-03"], []]
    assert len(shop.gold_files()) == 3


def test_a_growing_file_is_left_alone(shop, runs, monkeypatch):
    shop.drop_day(DAY)
    shop.drop("month.csv", [line()])
    monkeypatch.setattr(catch_up, "QUIET_S", 600)
    assert runs.catch_up() == []


def test_a_day_in_flight_is_not_launched_twice(shop, runs):
    for day in november(1, 3):
        shop.drop_day(day)
    shop.inbox().read(shop.inbox().look())
    job = runs.definitions().resolve_job_def("build_days")
    runs.instance.create_run_for_job(job, tags=range_tags([date(2026, 11, 1), date(2026, 11, 2)]))
    assert runs.catch_up() == ["2026-11-03"]


def test_a_waiting_day_gets_a_run_of_its_own_and_only_one(shop, runs):
    shop.configure(
        f"{noon_timezone()}wait_for_files_hours = 80000\n{QUICK_RETRIES}[sources.kasir]\nrequired = true"
    )
    for day in november(1, 4):
        shop.drop_day(day)
    shop.drop("kasir/sales.csv", [line(day, day) for day in november(1, 2)])
    assert [runs.catch_up() for _ in range(3)] == [
        ["read_inbox"],
        ["2026-11-01 to 2026-11-02", "2026-11-03", "2026-11-04"],
        [],
    ]
    assert shop.state("2026-11-03").failure.attempts == 3


@pytest.mark.parametrize("file_was_read", [False, True])
def test_a_cancelled_run_is_not_launched_again_until_its_file_changes(shop, runs, file_was_read):
    shop.drop_day(DAY)
    if file_was_read:
        shop.inbox().read(shop.inbox().look())
    job = runs.definitions().resolve_job_def("build_days")
    run = runs.instance.create_run_for_job(job, tags={"dagster/partition": DAY})
    runs.instance.report_run_canceled(run)
    assert runs.catch_up() == []
    assert shop.state().failure.kind == "cancelled"
    shop.drop_day(DAY, [line(price=5)])
    assert runs.catch_up() == [DAY]


def test_a_run_left_started_by_a_reboot_is_failed_and_its_day_picked_up(shop, runs):
    shop.drop_day(DAY)
    job = runs.definitions().resolve_job_def("build_days")
    run = runs.instance.create_run_for_job(
        job, status=dg.DagsterRunStatus.STARTED, tags={"dagster/partition": DAY}
    )
    claim = shop.home.state / "claims" / run.run_id
    claim.parent.mkdir()
    claim.touch()
    assert runs.catch_up() == [DAY]
    assert runs.instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.FAILURE
    assert shop.state().state == "up to date"
