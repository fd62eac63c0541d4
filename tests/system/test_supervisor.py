"""`tokokita up` goes on working, or says that it cannot, whatever befalls its processes."""

import signal
import sqlite3
import time
from contextlib import closing

import pytest

from tests.servers import alert_settings
from tests.shop import is_alive, noon_timezone, november, wait_until

pytestmark = pytest.mark.system
CANNOT_RUN = "TokoKita: the pipeline cannot run"


def configure(shop, webhook):
    shop.configure(f'{noon_timezone()}deadline = "23:00"\n{alert_settings(webhook)}')


def a_new_file_becomes_gold(shop, up, day):
    shop.drop_day(day)
    wait_until(lambda: shop.gold(day), 90, f"gold for {day}")
    up.wait_for_assets()
    wait_until(up.is_idle)


def test_each_child_is_replaced_when_killed_or_stopped_and_so_is_a_future_tick(shop, up, webhook):
    configure(shop, webhook)
    up.start()
    days = iter(november(1, 30))
    for number in (signal.SIGKILL, signal.SIGSTOP):
        for role in ("code-server", "daemon", "webserver"):
            victim = up.child(role)
            victim.send_signal(number)
            shop.drop_day(day := next(days))
            wait_until(
                lambda day=day, pid=victim.pid: shop.gold(day) and not is_alive(pid),
                90,
                f"gold after the {role}",
            )
            up.wait_for_assets()
            wait_until(up.is_idle)

    guard = up.child("/bin/sh")
    guard.kill()
    wait_until(lambda: not is_alive(guard.pid) and up.child("/bin/sh").pid != guard.pid)
    a_new_file_becomes_gold(shop, up, next(days))

    # What Dagster is left with when the clock is set back by a day.
    with (
        closing(sqlite3.connect(shop.home.dagster / "schedules/schedules.db", timeout=60)) as database,
        database,
    ):
        for table, body in (("jobs", "job_body"), ("instigators", "instigator_body")):
            changed = database.execute(
                f"UPDATE {table} SET {body} = json_set({body}, '$.job_specific_data.last_tick_start_timestamp', ?)"
                f" WHERE json_extract({body}, '$.job_specific_data.last_tick_start_timestamp')",
                [time.time() + 86_400],
            )
            assert changed.rowcount >= 3
    a_new_file_becomes_gold(shop, up, next(days))
    assert "The clock was set back" in up.log.read_text()
    assert {run["status"] for run in up.runs()} == {"SUCCESS"}
    assert webhook.alerts == []
    assert "Traceback" not in up.log.read_text()

    up.process.kill()
    wait_until(lambda: not shop.leftover_processes(), 20, "the end of all its processes")


def test_the_supervisor_itself_tells_of_broken_settings_definitions_and_restarts(shop, up, webhook, tmp_path):
    definitions, helper = tmp_path / "mine.py", tmp_path / "names.py"
    helper.write_text("NAME = 'first'")
    source = (
        "import dagster as dg, names\nfrom tokokita_assets.definitions import build_definitions\n"
        "own = dg.asset(name=names.NAME)(lambda: None)\n"
        "defs = dg.Definitions.merge(build_definitions(), dg.Definitions(assets=[own]))\n"
    )
    definitions.write_text(source)
    configure(shop, webhook)
    up.start("--definitions", str(definitions))
    helper.write_text("NAME = 'reloaded'")
    up.graphql("mutation { reloadWorkspace { __typename } }")
    assert "reloaded" in str(up.graphql("{ assetNodes { id } }"))
    for sensor in ("alert_outbox", "alert_on_failure"):
        up.stop_sensor(sensor)

    def failures():
        return [alert for alert in webhook.alerts if alert["type"] == "failure"]

    def next_alert():
        seen = len(failures())
        (alert,) = wait_until(lambda: failures()[seen:], 150, "an alert")
        assert alert["title"] == CANNOT_RUN
        return alert["message"]

    shop.configure("retires = 3")
    up.child("code-server").kill()
    assert "tokokita.toml: retires: there is no such setting" in next_alert()
    configure(shop, webhook)
    a_new_file_becomes_gold(shop, up, "2026-11-02")

    definitions.write_text("raise KeyError('secret')")
    assert "mine.py: the definitions cannot be loaded (KeyError)" in next_alert()
    definitions.write_text("import os; os._exit(9)")
    assert "code server keeps failing, and restarting it does not help" in next_alert()
    definitions.write_text(source)
    a_new_file_becomes_gold(shop, up, "2026-11-03")
    up.stop()

    shop.configure(f"timezone = 7\n{alert_settings(webhook)}")
    shop.cli("up", status=2)
    assert len(failures()) == 4
    assert "timezone" in failures()[-1]["message"]
