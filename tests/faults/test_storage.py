"""A full disk, a read-only home and a damaged database each give one message and one alert."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.daemon import Daemon
from tests.servers import alert_settings
from tests.shop import DAY, QUICK_RETRIES, Command, Shop, noon_timezone, wait_until
from tokokita_assets.timeouts.group import GuardedProcess

CANNOT_RUN = "TokoKita: the pipeline cannot run"


def configure(shop, webhook):
    shop.configure(f'{noon_timezone()}deadline = "23:00"\n{QUICK_RETRIES}{alert_settings(webhook)}')


def fails_with_one_message(shop, *parts):
    lines = [line for line in shop.cli("run", status=1).stderr.splitlines() if not line.startswith("alert: ")]
    assert len(lines) == 1, lines
    assert all(part in lines[0] for part in ("error: ", "Fix: ", *parts)), lines


@pytest.fixture(autouse=True)
def own_temporary_folder(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("t")))


@pytest.mark.system
def test_an_alert_that_cannot_be_stored_is_sent_directly_and_once(shop, webhook):
    configure(shop, webhook)
    shop.drop_day(DAY)
    shop.inject(match="write ", action="disk_full")
    for _ in range(2):
        fails_with_one_message(shop, str(shop.root), "the disk is full")
    assert webhook.titles == [CANNOT_RUN]
    shop.heal()
    shop.cli("run")
    assert (shop.gold(), len(webhook.alerts)) == (["Bogor,1,1000"], 1)


@pytest.mark.parametrize(
    "name",
    [
        "history/runs.db",
        *(
            pytest.param(name, marks=pytest.mark.system)
            for name in ("history/runs/index.db", "schedules/schedules.db")
        ),
    ],
)
@pytest.mark.system
def test_a_damaged_database_is_named_with_a_fix_that_works(shop, webhook, name):
    configure(shop, webhook)
    shop.drop_day(DAY)
    (shop.home.dagster / name).parent.mkdir(parents=True)
    (shop.home.dagster / name).write_bytes(b"SQLite format 3\0" + bytes(range(256)) * 40)
    fails_with_one_message(
        shop, f"{shop.home.dagster / name}: Dagster's database is damaged", f"move {shop.home.dagster} aside"
    )
    shutil.move(shop.home.dagster, shop.root.parent / "aside")
    shop.cli("run")
    assert webhook.titles == [CANNOT_RUN]


class SmallDisk(Shop):
    """A home on a real file system of its own, which only the processes that enter its namespace see."""

    def __init__(self, folder, holder):
        self._enter = ["nsenter", "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials"]
        super().__init__(folder / "home")
        self.disk = Path(f"/proc/{holder.pid}/root{folder}")
        self.mount_point = folder
        self.home = type(self.home)(self.disk / "home")
        self.home.inbox.mkdir(parents=True)

    def start(self, *arguments, **options):
        command = [*self._enter, sys.executable, "-m", "tokokita_assets", *arguments, "--home", self.root]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return Command(command, env=os.environ | self.env, text=True, **options)

    def has_gold(self, day):
        return (self.home.root / f"gold/summary_harian_{day}.csv").exists()

    def fill(self, leave=0):
        with (self.disk / "ballast").open("wb") as ballast:
            while (spare := shutil.disk_usage(self.disk).free - leave) > 0:
                with suppress(OSError):  # A running service may take some of it first.
                    os.posix_fallocate(ballast.fileno(), os.fstat(ballast.fileno()).st_size, spare)

    def empty(self):
        (self.disk / "ballast").unlink()

    def remount(self, mode):
        subprocess.run([*self._enter, "mount", "-o", f"remount,bind,{mode}", self.mount_point], check=True)


@pytest.fixture
def small(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=64m tmpfs "$0" && echo mounted && exec sleep 3600'
    if not shutil.which("unshare") or not shutil.which("nsenter"):
        pytest.skip("util-linux is not installed")
    holder = GuardedProcess(["unshare", "-rm", "sh", "-c", script, folder], stdout=subprocess.PIPE)
    try:
        if not holder.process.stdout.readline():
            pytest.skip("a file system cannot be mounted here")
        yield SmallDisk(folder, holder.process)
    finally:
        holder.kill()
        holder.process.stdout.close()


@pytest.mark.system
def test_a_really_full_or_read_only_disk_under_run(small, webhook):
    configure(small, webhook)
    # In a new home, in one with history, and with just enough room to start a run but not to end it.
    for episode, (day, leave) in enumerate([(DAY, 0), ("2026-11-03", 0), ("2026-11-04", 1_150_000)], 1):
        small.drop_day(day)
        small.fill(leave)
        for _ in range(2):
            fails_with_one_message(small, "the disk is full")
        small.empty()
        small.cli("run")
        assert small.has_gold(day)
        assert webhook.titles == [CANNOT_RUN] * episode
    small.drop_day("2026-11-05")
    small.remount("ro")
    for _ in range(2):
        fails_with_one_message(small, "read-only")
    small.remount("rw")
    small.cli("run")
    assert webhook.titles == [CANNOT_RUN] * 4


@pytest.mark.system
def test_a_really_full_disk_and_a_damaged_database_under_up(small, webhook, tmp_path):
    configure(small, webhook)
    up = Daemon(small)
    up.log = tmp_path / "up.log"
    try:
        up.start()
        small.drop_day(DAY)
        small.fill()
        (alert,) = wait_until(lambda: webhook.alerts, 60, "the alert")
        assert "the disk is full" in alert["message"]
        fails_with_one_message(small, "the disk is full")
        small.empty()
        wait_until(lambda: small.has_gold(DAY), 120, "gold")
        up.wait_for_assets()
        wait_until(up.is_idle)
        assert webhook.titles == [CANNOT_RUN]

        (small.home.dagster / "history/runs/index.db").write_bytes(b"not a database" * 1000)
        (alert,) = wait_until(lambda: webhook.alerts[1:], 60, "the second alert")
        assert "index.db: Dagster's database is damaged" in alert["message"]
        small.home.dagster.rename(small.disk / "aside")
        small.drop_day("2026-11-03")
        wait_until(lambda: small.has_gold("2026-11-03"), 120, "gold")
    finally:
        up.stop()
    assert (up.process.returncode, webhook.titles) == (0, [CANNOT_RUN] * 2)
    assert "Traceback" not in up.log.read_text()
