"""Retries and time limits, through real Dagster runs with real workers."""

import os
import re
import time

import dagster as dg
import pytest

from tests.dagster_runs import CLEAN, GOLD, RAW, SUMMARIES, attempts, trace
from tests.intake.stalls import stalled
from tests.shop import DAY, QUICK_RETRIES, is_alive, november, wait_until
from tokokita_assets.threads import in_background

ALL_GOLD_OK = [event for name in SUMMARIES for event in attempts(name, "ok")]
ALL_GOLD_FAILED = [event for name in SUMMARIES for event in attempts(name, "failed")]
LAUNCHES = {
    "a day": {"days": [DAY], "assets": [RAW, CLEAN, *SUMMARIES]},
    "a range": {"days": november(1, 3), "assets": [RAW, CLEAN, *SUMMARIES]},
    "the job": {"days": november(1, 3)},
}


def inject(shop, **fault):
    shop.inject(**fault)
    os.environ.update(shop.env)


@pytest.fixture
def three_days(shop):
    shop.configure(QUICK_RETRIES)
    for day in november(1, 3):
        shop.drop_day(day)


def test_each_asset_has_its_stages_policy(shop, runs):
    shop.configure('[policy.gold]\nbackoff = "linear"\nretries = 5')
    policies = [runs.definitions().resolve_assets_def(name).op.retry_policy for name in (RAW, CLEAN, GOLD)]
    jitter, exponential = dg.Jitter.PLUS_MINUS, dg.Backoff.EXPONENTIAL
    assert policies == [
        (3, 120, exponential, jitter),
        (2, 300, exponential, jitter),
        (5, 300, dg.Backoff.LINEAR, jitter),
    ]


@pytest.mark.parametrize("launch", LAUNCHES)
def test_only_the_failing_stage_is_retried_and_no_later_one_runs(shop, three_days, faulty_runs, launch):
    inject(shop, match=f"write .*/clean/.*{DAY}", action="disk_full")
    result = faulty_runs.execute(**LAUNCHES[launch])
    # In a range the other days go on, and the last steps raise the failure.
    others = sorted(set(LAUNCHES[launch]["days"]) - {DAY})
    rest = attempts(CLEAN, "ok") + ALL_GOLD_FAILED if others else attempts(CLEAN, "failed")
    assert (
        trace(faulty_runs.instance, result.run_id)
        == attempts(RAW, "ok") + attempts(CLEAN, "retry", "retry") + rest
    )
    for name in SUMMARIES:
        assert [event.partition for event in faulty_runs.materializations(name)] == others
    assert shop.state().failure.attempts == 3
    assert shop.gold() is None
    log = "\n".join(entry.user_message for entry in faulty_runs.instance.all_logs(result.run_id))
    assert re.findall(rf"\[{DAY}\] clean_orders attempt (\d) of 3 failed: .*No space left", log) == [
        "1",
        "2",
        "3",
    ]
    assert not re.search(rf"gold_\w+: attempt .*{DAY}", log)
    assert len(re.findall(r"requested a retry in [\d.e-]+ seconds", log)) == 2


@pytest.mark.parametrize("launch", LAUNCHES)
@pytest.mark.system
def test_a_worker_that_dies_is_retried_and_later_stages_follow(shop, three_days, faulty_runs, launch):
    # In a range the first death only takes the batch apart.
    inject(shop, match=f"write .*/clean/.*{DAY}", action="die", last=1 if launch == "a day" else 2)
    result = faulty_runs.execute(**LAUNCHES[launch])
    assert (
        trace(faulty_runs.instance, result.run_id)
        == attempts(RAW, "ok") + attempts(CLEAN, "retry", "ok") + ALL_GOLD_OK
    )
    assert len(faulty_runs.materializations(CLEAN)) == len(LAUNCHES[launch]["days"])
    assert shop.states().failures == {}


def test_bad_data_is_never_retried(shop, three_days, runs):
    shop.drop_bad_day(DAY)
    assert trace(runs.instance, runs.execute([DAY]).run_id) == attempts(RAW, "ok") + attempts(CLEAN, "failed")
    assert trace(runs.instance, runs.execute(["2026-10-01"]).run_id) == attempts(RAW, "failed")


@pytest.mark.parametrize(
    ("hang", "where", "step"),
    [
        ("sleep", "write .*/intake/incoming/", RAW),
        ("block_on_read", "rename .*/raw/", RAW),
        ("spin_in_c", "write .*/clean/", CLEAN),
        ("ignore_sigterm", r"write .*/gold/\.summary", GOLD),
    ],
)
@pytest.mark.system
def test_a_hang_is_stopped_within_a_second_and_retried(shop, faulty_runs, hang, where, step):
    shop.configure("[policy]\nretries = 1\ndelay_s = 0.1\ntimeout_s = 2")
    shop.drop_day(DAY)
    inject(shop, match=where, action=hang)

    def seconds_until_killed(attempt):
        pid, began = wait_until(lambda: shop.fault_hits()[attempt:])[0]
        wait_until(lambda: not is_alive(pid))
        return time.time() - began

    hung_for = in_background(lambda: [seconds_until_killed(0), seconds_until_killed(1)])
    result = faulty_runs.execute([DAY])
    assert [event for event in trace(faulty_runs.instance, result.run_id) if step in event] == attempts(
        step, "retry", "failed"
    )
    assert [1 < seconds < 3 for seconds in hung_for.result(60)] == [True, True]
    assert len(shop.fault_hits()) == 2
    assert shop.state().failure.fault.code == "timeout"


def test_a_file_that_arrives_during_the_backoff_is_picked_up(shop, runs):
    shop.configure('wait_for_files_hours = 80000\n[policy]\nretries = 9\ndelay_s = 0.2\nbackoff = "fixed"')
    real = runs.instance.handle_new_event

    def drop_on_retry(entry, **options):
        real(entry, **options)
        if entry.dagster_event and entry.dagster_event.is_step_up_for_retry:
            shop.drop_day(DAY)

    runs.instance.handle_new_event = drop_on_retry
    result = runs.execute([DAY])
    assert (
        trace(runs.instance, result.run_id)
        == attempts(RAW, "retry", "ok") + attempts(CLEAN, "ok") + ALL_GOLD_OK
    )


@pytest.mark.system
def test_a_file_that_hangs_the_reader_holds_up_no_other(shop):
    shop.configure("[policy]\nretries = 0\ntimeout_s = 12")
    shop.drop_day(DAY)
    with stalled(shop.drop("a-stuck.csv", "")), shop.start("run") as command:
        assert "success" in command.stdout.readline()
        built = time.monotonic()
        _, errors = command.communicate()
    assert time.monotonic() - built > 11, "the day came before the stuck file's full attempt"
    assert command.returncode == 1
    assert "a-stuck.csv: the work timed out after 12 s" in errors
    assert shop.leftover_processes() == []
