"""Time the product through its real interfaces, and check that what it built is right."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.daemon import Daemon
from tests.shop import SHARED, Shop, wait_until

RUN_PEER = SHARED / "peers/run_peer"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of all the command's processes together."""


def new_home(folder, inbox):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "inbox").symlink_to(inbox)
    os.sync()
    return folder


def command(shop, *arguments):
    """From starting the process to its exit."""
    cpu_before = sum(os.times()[2:4])
    started, peak = time.perf_counter(), [0]
    process = shop.start(*arguments, stdout=subprocess.DEVNULL)

    def watch():
        while process.returncode is None:
            with suppress(psutil.Error):
                root = psutil.Process(process.pid)
                peak[0] = max(
                    peak[0], sum(p.memory_info().rss for p in (root, *root.children(recursive=True)))
                )
            time.sleep(0.1)

    threading.Thread(target=watch, daemon=True).start()
    _, errors = process.communicate()
    assert process.returncode == 0, errors
    return Cost(time.perf_counter() - started, sum(os.times()[2:4]) - cpu_before, peak[0] / 1e6)


def check_gold(shop, expected):
    wrong = [
        day
        for day, text in expected.items()
        if (shop.root / f"gold/summary_harian_{day}.csv").read_text() != text
    ]
    assert not wrong, f"wrong gold for {wrong[:3]}"


def first_run(folder, inbox, expected):
    shop = Shop(new_home(folder, inbox))
    cost = command(shop, "run")
    check_gold(shop, expected)
    return shop, cost


def baseline(folder, inbox, expected):
    home, started = new_home(folder, inbox), time.perf_counter()
    subprocess.run([sys.executable, Path(__file__).with_name("baseline.py"), home], check=True)
    seconds = time.perf_counter() - started
    check_gold(Shop(home), expected)
    return seconds


def megabytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def ui_backfill(folder, inbox, expected):
    """Seconds from the start of the raw step, and from the first raw file, to the last gold file of any kind."""
    shop = Shop(folder)
    up = Daemon(shop).start()
    try:
        up.stop_sensor("catch_up")  # Or it would build the days before the backfill is launched.
        for path in inbox.iterdir():
            (shop.home.inbox / path.name).symlink_to(path)
        up.backfill([str(day) for day in expected])
        last = shop.root / f"gold/per_sumber/sumber_harian_{max(expected)}.csv"
        wait_until(last.exists, 600)
        (run,) = up.runs()
        assert up.outcome(run["id"]) == "SUCCESS"
        query = "query($id: ID!) { runOrError(runId: $id) { ... on Run { stepStats { startTime } } } }"
        began = min(step["startTime"] for step in up.graphql(query, id=run["id"])["stepStats"])
    finally:
        up.stop()
    check_gold(shop, expected)
    ended = max(path.stat().st_mtime for path in shop.root.glob("gold/**/*.csv"))
    return ended - began, ended - min(path.stat().st_mtime for path in shop.root.glob("raw/*"))


def idle_tick(shop):
    """The catch-up sensor's slowest of three ticks, in a process that has loaded Dagster, as the daemon's has."""
    script = """
import sys, time, warnings
import dagster as dg
from tokokita_assets.definitions import build_definitions
from tokokita_assets.defs.instance import open_instance
from tokokita_assets.lake.home import Home
warnings.simplefilter("ignore")
home = Home.locate(sys.argv[1])
sensor = build_definitions(home).resolve_sensor_def("catch_up")
context = dg.build_sensor_context(instance=open_instance(home, home.load_settings()))
for _ in range(3):
    started = time.perf_counter()
    assert not sensor(context).run_requests
    print(time.perf_counter() - started)
"""
    return max(
        map(float, subprocess.check_output([sys.executable, "-c", script, shop.root], text=True).split())
    )


def calamine_alone(path):
    script = (
        "import sys, time, python_calamine as c; t = time.perf_counter();"
        "c.CalamineWorkbook.from_path(sys.argv[1]).get_sheet_by_index(0).to_python(); print(time.perf_counter() - t)"
    )
    return float(subprocess.check_output([sys.executable, "-W", "ignore", "-c", script, path]))


def peer(name, folder, inbox, expected):
    """Seconds from submission, and from the first raw file, to the last gold file. None without the peers."""
    if not RUN_PEER.exists() or not shutil.which("uv"):
        return None
    arguments = [name, new_home(folder, inbox), str(min(expected)), str(max(expected))]
    *_, from_first_raw, total = subprocess.check_output(
        [sys.executable, RUN_PEER, *arguments], text=True
    ).splitlines()
    return float(total), float(from_first_raw.split()[-2])
