"""Nights under a real `tokokita up`."""

import os
import signal
import socket
import time

import psutil
import pytest

from tests.dagster_runs import GOLD
from tests.servers import TOKEN, Webhook, alert_settings
from tests.shop import DAY, QUICK_RETRIES, is_alive, line, noon_timezone, november, wait_until
from tokokita_assets.lake.schedule import QUIET_S

pytestmark = pytest.mark.system


def configure(shop, *targets, policy=QUICK_RETRIES, top='deadline = "23:00"'):
    shop.configure(f"{noon_timezone()}{top}\n{policy}{alert_settings(*targets)}")


def test_a_service_that_stops_cleanly_and_catches_up_when_started(shop, up):
    shop.configure(f'{noon_timezone()}deadline = "23:00"')
    up.start()
    assert "already running" in shop.cli("up", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        other = type(shop)(shop.root.parent / "other")
        assert "already in use" in other.cli("up", "--port", str(taken.getsockname()[1]), status=2).stderr
    listening = [
        c.laddr for p in shop.leftover_processes() for c in p.net_connections() if c.status == "LISTEN"
    ]
    assert set(listening) == {("127.0.0.1", up.port)}
    up.stop()
    assert (up.process.returncode, shop.leftover_processes()) == (0, [])
    assert up.log.read_text().count("nobody will be notified") == 1
    assert "Traceback" not in up.log.read_text()

    for day in november(1, 3):
        shop.drop_day(day)
    up.start()
    wait_until(lambda: up.counts(GOLD) == (3, 0), what="the three days")

    path = shop.drop("growing.csv", [line("G0", "2026-11-05")])
    for number in range(1, 25):
        time.sleep(QUIET_S / 8)
        with path.open("a") as file:
            file.write(line(f"G{number}", "2026-11-05") + "\n")
    assert shop.gold("2026-11-05") is None
    assert wait_until(lambda: shop.gold("2026-11-05")) == ["Bogor,25,25000"]

    shop.configure(f'{noon_timezone()}deadline = "23:00"\nrun_at = "03:45"')
    query = "{ repositoriesOrError { ... on RepositoryConnection { nodes { schedules { cronSchedule } } } } }"
    wait_until(lambda: "45 3 * * *" in str(up.graphql(query)), what="the reload of the settings")


def test_only_a_final_failure_is_told_and_it_survives_an_outage_and_a_restart(shop, up, webhook):
    with Webhook() as healthy:
        configure(shop, webhook, healthy)
        shop.inject(match=f"write .*/clean/.*{DAY}", action="disk_full", last=1)
        up.start()
        up.stop_sensor("catch_up")
        shop.drop_day(DAY)
        assert up.outcome(up.materialize(DAY)) == "SUCCESS"
        assert len(shop.fault_hits()) > 1
        up.wait_for_ticks("alert_outbox", 1)
        assert healthy.alerts == []

        webhook.answer = "hang"
        configure(shop, webhook, healthy, top='deadline = "23:00"\nwait_for_files_hours = 80000')
        time.sleep(10)  # For the reload of the settings.
        run_id = up.materialize("2026-11-03")
        assert up.outcome(run_id) == "FAILURE"
        (alert,) = wait_until(lambda: healthy.alerts, 20, "the healthy target's alert")
        assert "Attempts: 3" in alert["message"]
        assert f"{up.url}/runs/{run_id}" in alert["message"]
        for webhook.answer in (500, 429):
            seen = webhook.requests
            wait_until(lambda seen=seen: webhook.requests > seen)
        up.stop()
        webhook.stop()
        up.start()
        up.wait_for_ticks("alert_outbox", 2)
        webhook.answer = 200
        webhook.start()
        wait_until(lambda: webhook.alerts, 180, "the alert after the outage")
        up.wait_for_ticks("alert_outbox", 2)
        assert webhook.alerts == healthy.alerts == [alert]
    assert TOKEN not in str(up.graphql("{ instance { info } }")) + up.log.read_text()
    assert shop.files_holding(TOKEN) == ["tokokita.toml"]


def test_a_sigkilled_run_is_failed_told_once_and_picked_up(shop, up, webhook):
    configure(shop, webhook)
    shop.inject(match="write .*/clean/", action="spin_in_c", last=1)
    shop.drop_day(DAY)
    up.start()
    ((worker, _),) = wait_until(shop.fault_hits)
    os.kill(psutil.Process(worker).ppid(), signal.SIGKILL)
    wait_until(lambda: not is_alive(worker), 1)
    wait_until(lambda: up.counts(GOLD) == (1, 0) and len(webhook.alerts) >= 2)
    up.wait_for_ticks("alert_outbox", 1)
    assert [run["status"] for run in up.runs()] == ["FAILURE", "SUCCESS"]
    assert webhook.titles == [f"TokoKita: clean_orders failed for {DAY}", f"TokoKita: resolved: {DAY}"]
    assert "was killed" in webhook.alerts[0]["message"]


def test_terminate_cancels_at_work_and_in_backoff_and_a_missed_deadline_is_told_once(shop, up, webhook):
    policy = "[policy]\ndelay_s = 20000\nretries = 1\n"
    configure(shop, webhook, policy=policy, top='deadline = "06:00"\nwait_for_files_hours = 80000')
    shop.inject(match="write .*/clean/", action="spin_in_c")
    up.start()
    shop.drop_day(DAY)
    working, waiting = up.materialize(DAY), up.materialize("2026-11-03")
    wait_until(lambda: shop.fault_hits() and shop.state("2026-11-03").state == "retrying")
    time.sleep(1)
    for run_id in (working, waiting):
        up.terminate(run_id)
        assert up.outcome(run_id, 15) == "CANCELED"
    wait_until(lambda: webhook.alerts, what="the deadline's alert")
    up.wait_for_ticks("alert_outbox", 2)
    assert len(up.runs()) == 2
    assert [is_alive(pid) for pid, _ in shop.fault_hits()] == [False]
    assert webhook.titles == [f"TokoKita: no gold for {shop.home.load_settings().yesterday()} by 06:00"]


def test_stopping_the_service_during_a_run_leaves_nothing_and_loses_nothing(shop, up, webhook):
    configure(shop, webhook)
    shop.inject(match="write .*/clean/", action="ignore_sigterm", last=1)
    shop.drop_day(DAY)
    up.start()
    wait_until(shop.fault_hits)
    up.stop()
    assert (up.process.returncode, shop.leftover_processes()) == (0, [])
    up.start()
    wait_until(lambda: up.counts(GOLD) == (1, 0))
    assert webhook.alerts == []
