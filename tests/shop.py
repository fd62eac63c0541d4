"""A home folder for one test, and three ways to build it: the CLI, Dagster, or the stages alone."""

import json
import os
import pkgutil
import subprocess
import sys
import time
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import psutil
import xlsxwriter

from tokokita_assets.lake.home import Home
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import STAGES
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.stages.attempt import Attempt
from tokokita_assets.stages.outcome import Failed

TESTS = Path(__file__).parent
CASES = TESTS / "cases"
SHARED = TESTS.parent.parent / "shared"
HEADER = "id_pesanan,waktu_pesanan,kota,produk,jumlah,harga_satuan,status"
DAY = "2026-11-02"
BUYER = "NAMA-PEMBELI-CONTOH"
QUICK_RETRIES = "[policy]\nretries = 2\ndelay_s = 0.1\n"


def line(
    order="A", day=DAY, city="Bogor", product="Kaos", quantity=1, price=1000, status="selesai", at="10:00:00"
):
    return f"{order},{day} {at},{city},{product},{quantity},{price},{status}"


def november(first, last):
    return [f"2026-11-{day:02}" for day in range(first, last + 1)]


def noon_timezone():
    """A zone in which it is about noon, so that no test straddles midnight, `run_at` or the deadline."""
    return f'timezone = "Etc/GMT{datetime.now(UTC).hour - 12:+}"\n'


def wait_until(condition, seconds=90, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{what} did not hold within {seconds} s"
        time.sleep(0.1)
    return result


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class InProcess:
    """Stands in for the worker where a test is about the rules and not about time limits."""

    def each(self, function, leading, calls):
        function = pkgutil.resolve_name(function) if isinstance(function, str) else function
        return (function(*leading, *arguments) for arguments, _ in calls)

    def share(self, function, leading, calls, with_helper):
        return enumerate(self.each(function, leading, calls))

    def call(self, function, *arguments, timeout_s):
        return next(self.each(function, (), [(arguments, timeout_s)]))


class Command(subprocess.Popen):
    def __exit__(self, *failure):
        self.kill()  # Else a failed test would wait for ever on a command that it has made hang.
        return super().__exit__(*failure)


class Shop:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.home = Home(self.root)
        self.home.inbox.mkdir(parents=True, exist_ok=True)
        self.env = {"TOKOKITA_TEST_HOME": str(self.root)}

    def configure(self, text):
        self.home.settings_file.write_text(text)

    def drop(self, name, content, saved=None):
        path = self.home.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "\n".join([HEADER, *content]) + "\n"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if saved:
            moment = datetime.fromisoformat(saved + "+07:00").timestamp()
            os.utime(path, (moment, moment))
        return path

    def drop_day(self, day, lines=None):
        return self.drop(f"pesanan_{day}.csv", [line(f"A{day}", day)] if lines is None else lines)

    def drop_bad_day(self, day):
        return self.drop_day(day, [line(f"A{day}", day, quantity=-1)])

    def drop_workbook(self, name, **sheets):
        with xlsxwriter.Workbook(
            self.home.inbox / name, {"default_date_format": "dd/mm/yyyy hh:mm"}
        ) as workbook:
            for title, rows in sheets.items():
                sheet = workbook.add_worksheet(title.replace("_", " "))
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return self.home.inbox / name

    def drop_case(self, name):
        for path in (CASES / name / "inbox").iterdir():
            self.drop(path.name, path.read_bytes())
        return {path.name: path.read_bytes() for path in (CASES / name / "expected").iterdir()}

    def inbox(self):
        return Inbox(self.home, self.home.load_settings(), InProcess())

    def build(self, *days, force=False):
        """Run the stages in this process. Returns the faults, by day or by unread file."""
        inbox = self.inbox()
        inbox.read(inbox.look())
        todo = [date.fromisoformat(day) for day in days] or self.states().days_to_run()
        faults = {
            name: unread.fault for name, unread in Snapshot.load(self.home).unread_without_day().items()
        }
        for stage in STAGES.values():
            for outcome in list(
                Attempt(Snapshot.load(self.home), InProcess(), stage, 60, force).outcomes(todo)
            ):
                if isinstance(outcome, Failed):
                    faults[str(outcome.day)] = outcome.fault
                    todo.remove(outcome.day)
        return faults

    def states(self):
        return DayStates.load(self.home, read_files=True)

    def state(self, day=DAY):
        return self.states()[date.fromisoformat(day)]

    def gold(self, day=DAY):
        """The day's lines without the date, or None if it has no gold."""
        path = self.root / f"gold/summary_harian_{day}.csv"
        return [row.partition(",")[2] for row in path.read_text().splitlines()[1:]] if path.exists() else None

    def gold_files(self):
        return {path.name: path.read_bytes() for path in self.root.glob("gold/*.csv")}

    def clean(self, day=DAY):
        return pd.read_parquet(self.root / f"clean/pesanan_{day}.parquet")

    def _outputs(self):
        paths = (
            path for name in ("raw", "clean", "gold", "set_aside") for path in self.root.glob(f"{name}/**/*")
        )
        return {str(path.relative_to(self.root)): path for path in paths if path.is_file()}

    def outputs(self):
        return {name: path.read_bytes() for name, path in self._outputs().items()}

    def stamps(self):
        return {name: path.stat().st_ctime_ns for name, path in self._outputs().items()}

    def files_holding(self, text):
        """The files outside the inbox that hold `text`, also inside Parquet."""
        paths = (
            path for path in self.root.rglob("*") if path.is_file() and self.home.inbox not in path.parents
        )
        return [
            str(path.relative_to(self.root))
            for path in paths
            if text.encode() in path.read_bytes()
            or (path.suffix == ".parquet" and text in pd.read_parquet(path).to_csv())
        ]

    def inject(self, **fault):
        """Make this shop's commands misbehave, as tests/faults/inject/sitecustomize.py describes."""
        self.fault_log = self.root.parent / f"{self.root.name}-faults.log"
        self.fault_log.write_text("")
        self.env["PYTHONPATH"] = str(TESTS / "faults/inject")
        self.env["TEST_FAULT"] = json.dumps({"log": str(self.fault_log), "home": str(self.root), **fault})

    def heal(self):
        del self.env["TEST_FAULT"]

    def fault_hits(self):
        """The process id and time of each write that matched the injected fault."""
        return [(int(pid), float(at)) for pid, at in map(str.split, self.fault_log.read_text().splitlines())]

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "tokokita_assets", *arguments, "--home", str(self.root)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return Command(command, env=os.environ | self.env, text=True, **options)

    def cli(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            out, err = process.communicate(timeout=180)
        assert status in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        assert status is None or "Traceback" not in (err or out), err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def run_json(self, *arguments, status=0):
        results = map(json.loads, self.cli("run", "--json", *arguments, status=status).stdout.splitlines())
        return {result["day"]: result for result in results}

    def status(self):
        return json.loads(self.cli("status", "--json").stdout)

    def leftover_processes(self):
        def is_ours(process):
            try:
                return process.environ().get("TOKOKITA_TEST_HOME") == str(self.root) and is_alive(process.pid)
            except psutil.Error:
                return False

        return list(filter(is_ours, psutil.process_iter()))
