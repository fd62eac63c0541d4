from datetime import datetime, time, timedelta

import dagster as dg
import pytest

from tests.shop import QUICK_RETRIES, line, noon_timezone
from tokokita_assets.lake import schedule


@pytest.fixture(autouse=True)
def files_settle_at_once(monkeypatch):
    monkeypatch.setattr(schedule, "QUIET_S", 0)


def configure(shop, text=""):
    shop.configure(f"{noon_timezone()}{text}\n{QUICK_RETRIES}")
    return shop.home.load_settings().yesterday()


def tonight(shop, runs):
    """The tick's run, executed, or its reason to launch none."""
    definitions, settings = runs.definitions(), shop.home.load_settings()
    moment = datetime.combine(settings.now().date(), time(2), settings.zone)
    context = dg.build_schedule_context(
        runs.instance, moment, repository_def=definitions.get_repository_def()
    )
    tick = definitions.resolve_schedule_def("nightly").evaluate_tick(context)
    for request in tick.run_requests:
        return runs.execute([request.partition_key], tags={"dagster/schedule_name": "nightly"})
    return tick.skip_message


def test_it_runs_on_the_shops_clock(shop, runs):
    shop.configure('timezone = "Asia/Makassar"\nrun_at = "00:30"')
    nightly = runs.definitions().resolve_schedule_def("nightly")
    assert (nightly.cron_schedule, nightly.execution_timezone) == ("30 0 * * *", "Asia/Makassar")


def test_it_launches_no_run_that_can_only_fail(shop, runs):
    day = configure(shop)
    assert tonight(shop, runs).startswith(f"No run for {day}: no file covers the day.")
    shop.drop_bad_day(str(day))
    assert not tonight(shop, runs).success
    assert "it would fail as before" in tonight(shop, runs)
    shop.drop_day(str(day))
    assert tonight(shop, runs).success
    assert shop.gold(day) == ["Bogor,1,1000"]


def test_it_says_which_source_yesterday_waits_for(shop, runs):
    day = configure(shop)
    for earlier in (day - timedelta(days) for days in range(1, 7)):
        shop.drop(f"kasir/pesanan_{earlier}.csv", [line(f"K{earlier}", earlier)])
    assert tonight(shop, runs).success, "the new files might have covered the day"
    assert shop.states().failures == {}
    assert tonight(shop, runs).startswith(f"No run for {day}: it waits for kasir.")


@pytest.mark.parametrize("setting", ['deadline = "06:00"', "[sources.kasir]\nrequired = true"])
def test_a_deadline_or_a_required_source_keeps_its_retries(shop, runs, setting):
    day = configure(shop, setting)
    assert not tonight(shop, runs).success
    assert shop.state(str(day)).failure.attempts == 3
