"""The command line, as a real process."""

import os
import pty
import signal
import stat
import subprocess
import sys
from contextlib import suppress

import dagster as dg
import pytest

from tests.dagster_runs import CLEAN, GOLD, RAW
from tests.shop import BUYER, CASES, DAY, QUICK_RETRIES, is_alive, line, november, wait_until


def test_the_reference_day_builds_is_skipped_and_is_forced_to_the_same_bytes(shop, runs):
    expected = shop.drop_case("reference-day")
    inbox = {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in shop.home.inbox.iterdir()}
    success = (
        "[2026-11-02] success: 7 raw rows -> 4 valid, 2 rejected, 1 duplicate; 3 cities, revenue Rp843,000"
        " -> summary_harian_2026-11-02.csv\n"
    )
    first = shop.cli("run", DAY)
    assert (first.stdout, first.stderr, shop.gold_files()) == (success, "", expected)
    outputs, stamps = shop.outputs(), shop.stamps()

    skipped = "[2026-11-02] skipped: already up to date (4 valid, revenue Rp843,000, watermark 2026-11-02)\n"
    assert shop.cli("run", DAY).stdout == skipped
    assert shop.stamps() == stamps
    assert shop.cli("run", DAY, "--force").stdout == success
    assert shop.outputs() == outputs
    assert not shop.stamps().items() & stamps.items()

    assert len(runs.materializations(GOLD)) == 2
    assert inbox == {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in shop.home.inbox.iterdir()}


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
@pytest.mark.system
def test_each_case_gives_its_gold_and_keeps_buyers_private(shop, case):
    expected = shop.drop_case(case)
    result = shop.cli("run")
    assert shop.gold_files() == expected
    assert BUYER not in result.stdout + result.stderr
    assert shop.files_holding(BUYER) == []
    ours = [path for path in shop.root.rglob("*") if shop.home.inbox not in (path, *path.parents)]
    assert [path for path in ours if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


@pytest.mark.system
def test_a_range_with_bad_days_builds_the_rest_and_reports_failure(shop, runs):
    days = november(1, 6)
    for day in days[:5]:
        shop.drop_day(day)
    shop.drop_bad_day(DAY)
    shop.drop("pesanan_2026-11-04.csv", "")
    results = shop.run_json(days[0], days[-1], status=1)
    assert [(result["status"], result.get("stage"), result.get("attempts")) for result in results.values()] == [
        ("success", None, None), ("failed", CLEAN, 1), ("success", None, None),
        ("failed", RAW, 1), ("success", None, None), ("failed", None, 0),
    ]  # fmt: skip
    assert results[days[0]] == {
        "day": days[0], "status": "success", "raw_rows": 1, "valid": 1, "rejected": 0, "duplicates": 0,
        "cancelled": 0, "superseded": 0, "cities": 1, "revenue": "1000",
    }  # fmt: skip
    assert [runs.colours(asset, days) for asset in (RAW, CLEAN, GOLD)] == ["GGGRG-", "GRGRG-", "GRGRG-"]
    assert len(runs.instance.get_runs()) == 1

    status = shop.status()
    assert [day["state"] for day in status["days"]] == ["up to date", "failed"] * 2 + ["up to date"]
    assert (status["watermark"], status["gaps"][0]) == ("2026-11-05", "2026-11-06")
    assert [unread["file"] for unread in status["unread_files"]] == ["pesanan_2026-11-04.csv"]
    assert len(status["pending_alerts"]) == 2
    assert status["durations"][CLEAN]["timeout_s"] == 600
    assert "quality gate failed" in shop.cli("status").stdout


@pytest.mark.system
def test_a_late_cancellation_restates_its_day_and_retract_undoes_it(shop):
    shop.drop("a.csv", [line("A", price=1250), line("B"), line("C", "2026-11-03")])
    shop.build()
    before = shop.stamps()
    late = shop.drop("pesanan_2026-11-04.csv", [line("A", price=1250, status="batal")])
    assert "[2026-11-02] restated: revenue Rp2,250 -> Rp1,000 (-Rp1,250)" in shop.cli("run").stdout
    assert {name: at for name, at in shop.stamps().items() if "11-03" in name}.items() <= before.items()

    retracted = shop.cli("retract", str(late)).stdout
    assert "restated: revenue Rp1,000 -> Rp2,250 (+Rp1,250)" in retracted
    assert "[2026-11-04] withdrawn" in retracted
    late.touch()
    assert shop.build() == {}
    assert (shop.gold(), shop.gold("2026-11-04")) == (["Bogor,2,2250"], None)
    assert "no such file" in shop.cli("retract", "other.csv", status=2).stderr


@pytest.mark.system
def test_waiting_days_show_their_attempts_and_hold_up_no_other(shop):
    shop.configure(f"wait_for_files_hours = 80000\n{QUICK_RETRIES}[sources.kasir]\nrequired = true")
    for day in november(1, 3):
        shop.drop_day(day)
    shop.drop(f"kasir/pesanan_{DAY}.csv", [line("K")])
    result = shop.cli("run", "2026-11-01", "2026-11-04", status=1, stderr=subprocess.STDOUT)
    assert result.stdout.startswith(f"[{DAY}] success")
    for day in ("2026-11-01", "2026-11-03"):
        assert f"[{day}] raw_orders attempt 2 of 3 failed: no file from the required source" in result.stdout
        assert f"[{day}] failed in raw_orders after 3 attempts" in result.stdout
    assert result.stdout.count("raw_orders: retrying in") == 4
    assert "passed over, since no file covers the day: 2026-11-04" in result.stdout


def test_a_named_day_before_every_file_waits_retries_and_fails(shop, runs):
    shop.configure("wait_for_files_hours = 80000\n" + QUICK_RETRIES)
    shop.drop_day(DAY)
    assert "failed in raw_orders after 3 attempts" in shop.cli("run", "2022-03-01", status=1).stdout
    (run,) = runs.instance.get_runs()
    assert run.tags["tokokita/home"] == str(shop.root)
    assert run.remote_job_origin.location_name == "tokokita"
    assert [event.metadata["files_read"].value for event in runs.observations(RAW)] == [f"pesanan_{DAY}.csv"]


def test_an_unreadable_file_fails_one_run_and_then_a_run_with_nothing_to_do_loads_no_dagster(shop, runs):
    shop.drop_day(DAY)
    shop.drop("export.csv", "a,b\n1,2\n")
    shop.cli("run", status=1)
    assert [(run.job_name, run.is_success) for run in runs.instance.get_runs()] == [
        ("read_inbox", False),
        ("build_days", True),
    ]
    shop.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {row.rpartition("|")[2].strip() for row in shop.cli("run", status=1).stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"dagster", "pandas"}


def test_a_dry_run_tells_the_days_and_changes_nothing(shop):
    shop.configure("start_date = 2024-01-01")
    shop.drop_day("2026-11-01")
    shop.build()
    shop.drop("month.csv", [line("M"), line("early", "2023-01-01")])
    before = {path: path.stat().st_ctime_ns for path in shop.root.rglob("*")}
    assert (
        shop.cli("run", "--dry-run").stdout
        == f"[2026-11-01] would skip: up to date\n[{DAY}] would build: not built\n"
    )
    assert before == {path: path.stat().st_ctime_ns for path in shop.root.rglob("*")}
    shop.build()
    assert "1 row of 2023-01-01 in month.csv: before start_date" in shop.cli("run").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["02/11/2026"], "is not a date"),
        (["2026-02-30"], "is not a date"),
        (["2026-11-03", DAY], "is before the first"),
        (["2999-01-01"], "has not ended yet"),
        (["1999-12-31"], "check the years"),
    ],
)
def test_a_bad_day_is_one_message(shop, arguments, message):
    (error,) = shop.cli("run", *arguments, status=2).stderr.splitlines()
    assert message in error
    assert "Fix:" in error


def test_a_bad_setting_is_one_message(shop):
    shop.configure("retires = 3")
    assert shop.cli("run", status=2).stderr.startswith(
        "error: tokokita.toml: retires: there is no such setting. Fix:"
    )


@pytest.mark.parametrize("moment", ["working", "backing off"])
@pytest.mark.system
def test_ctrl_c_cancels_and_is_never_retried(shop, runs, moment):
    shop.configure("[policy]\ndelay_s = 5000\nretries = 1")
    shop.drop_day(DAY)
    shop.inject(match="write .*/clean/", action="spin_in_c" if moment == "working" else "disk_full")
    with shop.start("run") as command:
        wait_until(shop.fault_hits)
        if moment == "backing off":
            assert "attempt 1 of 2 failed" in command.stderr.readline()
        command.send_signal(signal.SIGINT)
        _, errors = command.communicate(timeout=10)
    assert (command.returncode, "Traceback" in errors) == (130, False)
    assert [run.status for run in runs.instance.get_runs()] == [dg.DagsterRunStatus.CANCELED]
    assert len(shop.fault_hits()) == 1
    assert shop.leftover_processes() == []
    assert runs.catch_up() == []


@pytest.mark.system
def test_a_sigkilled_command_leaves_no_worker_and_the_next_one_repairs(shop, runs):
    shop.drop_day(DAY)
    shop.inject(match="rename .*/gold/", action="spin_in_c")
    with shop.start("run") as command:
        ((worker, _),) = wait_until(shop.fault_hits)
        command.kill()
    wait_until(lambda: not is_alive(worker), 1)
    shop.heal()
    assert shop.run_json()[DAY]["status"] == "success"
    assert [run.status.value for run in runs.instance.get_runs()] == ["SUCCESS", "FAILURE"]
    assert list(shop.root.rglob("*.tmp")) == []


def test_a_terminal_gets_a_progress_bar(shop):
    shop.drop_day(DAY)
    shop.env["TERM"] = "xterm"
    ours, theirs = pty.openpty()
    shown = b""
    with shop.start("run", stderr=theirs) as command:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
        command.wait()
    os.close(ours)
    assert command.returncode == 0
    assert b"Building" in shown
    assert b"100%" in shown


def test_help_imports_neither_dagster_nor_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "tokokita_assets", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"dagster", "pandas", "pyarrow"}
