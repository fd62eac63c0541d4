"""Two Celery workers, with Dagster's state in PostgreSQL."""

import re

import psutil
import pytest

from tests.benchmarks.data import Shape, write_days
from tests.dagster_runs import GOLD
from tests.servers import TOKEN, alert_settings
from tests.shop import DAY, Shop, is_alive, noon_timezone, november, wait_until

pytestmark = pytest.mark.cluster


@pytest.fixture
def start_cluster(shop, up, webhook, postgres_url, redis):
    workers, log = [], shop.root.parent / "workers.log"

    def start(policy=""):
        shop.configure(
            f'{noon_timezone()}start_date = 2025-01-01\ndeadline = "23:00"\n[policy]\nretries = 1\ndelay_s = 0.1\n{policy}\n{alert_settings(webhook)}'
            f'[cluster]\npostgres_url = "{postgres_url}"\nredis_url = "{redis.url}"\n'
        )
        up.start()
        with log.open("w") as output:
            workers.extend(
                shop.start("worker", "--concurrency", "1", stdout=output, stderr=output) for _ in range(2)
            )
        return workers

    yield start
    for worker in workers:
        worker.terminate()
    up.stop()
    for worker in workers:
        worker.wait(90)
    assert shop.leftover_processes() == []
    assert TOKEN not in log.read_text() + up.log.read_text()
    assert shop.files_holding(TOKEN) == ["tokokita.toml"]
    assert list(shop.root.rglob("*.db")) == [], "nothing may depend on SQLite in the shared home"


def worker_of(pid, workers):
    ancestors = {process.pid for process in psutil.Process(pid).parents()}
    return next(worker for worker in workers if worker.pid in ancestors)


def sixty_days(shop):
    expected = write_days(shop.home.inbox, Shape(days=60, rows=300), seed=8)
    return [str(day) for day in expected]


def on_one_machine(shop, tmp_path):
    reference = Shop(tmp_path / "one-machine")
    reference.configure(f'timezone = "{shop.home.load_settings().timezone}"')
    sixty_days(reference)
    reference.build()
    return reference.outputs()


def test_a_backfill_spreads_over_both_workers_and_gives_the_same_gold(
    shop, up, start_cluster, webhook, tmp_path
):
    shop.inject(match="rename .*/gold/.summary.*-(01|16).csv", action="slow")
    workers = start_cluster()
    up.stop_sensor("catch_up")
    up.backfill(sixty_days(shop))
    used = {}

    def note_workers():
        for pid, _ in shop.fault_hits():
            if pid not in used and is_alive(pid):
                used[pid] = worker_of(pid, workers)
        return up.counts(GOLD) == (60, 0) and up.is_idle()

    wait_until(note_workers, 240, "the backfill")
    assert [run["status"] for run in up.runs()] == ["SUCCESS"] * 4
    assert set(used.values()) == set(workers)
    assert shop.outputs() == on_one_machine(shop, tmp_path)
    assert webhook.alerts == []
    assert TOKEN not in str(up.graphql("{ instance { info } }"))


def test_a_worker_killed_in_mid_backfill_loses_no_day_and_doubles_none(
    shop, up, start_cluster, webhook, tmp_path
):
    shop.inject(match="rename .*/clean/.*2025-01-20", action="sleep", last=1)
    workers = start_cluster()
    up.backfill(sixty_days(shop))
    ((pid, _),) = wait_until(shop.fault_hits, 180)
    worker_of(pid, workers).kill()
    wait_until(lambda: not is_alive(pid), 2)
    wait_until(
        lambda: up.counts(GOLD) == (60, 0) and up.is_idle() and len(webhook.alerts) == 2, 300, "the repair"
    )
    assert shop.outputs() == on_one_machine(shop, tmp_path)
    assert [alert["type"] for alert in webhook.alerts] == ["failure", "success"]


def test_a_hang_on_a_worker_is_retried_and_a_final_failure_is_told_once(shop, up, start_cluster, webhook):
    shop.inject(match=r"write .*/clean/.*\.tmp", action="spin_in_c", last=3)
    start_cluster("[policy.clean]\ntimeout_s = 4")
    up.stop_sensor("catch_up")
    for day in november(1, 2):
        shop.drop_day(day)
    assert up.outcome(up.materialize("2026-11-01")) == "FAILURE"
    assert up.outcome(up.materialize(DAY)) == "SUCCESS"
    assert not any(is_alive(pid) for pid, _ in shop.fault_hits())
    assert len({pid for pid, _ in shop.fault_hits()}) == 4, "a new worker for each attempt"
    up.wait_for_ticks("alert_outbox", 2)
    (alert,) = webhook.alerts
    assert re.search(r"Days: 2026-11-01\n.*timed out after 4 s.*Attempts: 2", alert["message"], re.S)
    assert shop.run_json("2026-11-01")["2026-11-01"]["status"] == "success"
    assert len(up.runs()) == 3, "the command's run shows in the same instance"


def test_terminate_and_a_restart_of_redis_fail_no_run_and_lose_none(shop, up, start_cluster, redis, webhook):
    shop.inject(match="write .*/clean/.*2026-11-0[123]", action="sleep")
    start_cluster()
    up.stop_sensor("catch_up")
    for day in november(1, 6):
        shop.drop_day(day)
    at_work = [up.materialize(day) for day in november(1, 2)]
    wait_until(lambda: len({pid for pid, _ in shop.fault_hits()}) == 2, 180, "both workers at work")
    unwanted, lost = up.materialize("2026-11-04"), up.materialize("2026-11-05")
    wait_until(lambda: {up.status_of(unwanted), up.status_of(lost)} == {"STARTING"})
    up.terminate(unwanted)
    assert up.outcome(unwanted, 30) == "CANCELED"

    with redis.away():
        meanwhile = up.materialize("2026-11-06")
        wait_until(lambda: up.status_of(meanwhile) == "STARTING")
    up.child("daemon").kill()  # A new daemon checks the health of every run at once.
    up.wait_for_ticks("alert_outbox", 2)
    assert [up.status_of(run) for run in at_work] == ["STARTED"] * 2
    for run in at_work:
        up.terminate(run)
        assert up.outcome(run, 30) == "CANCELED"
    assert [up.outcome(run, 180) for run in (lost, meanwhile)] == ["SUCCESS"] * 2

    with shop.start("run", "2026-11-03"):  # A run that no launcher started.
        (run,) = wait_until(lambda: [run["id"] for run in up.runs() if run["status"] == "STARTED"])
        up.terminate(run)
        assert up.outcome(run, 30) == "CANCELED"
    up.wait_for_ticks("alert_outbox", 2)
    assert (webhook.alerts, shop.gold("2026-11-04")) == ([], None)
