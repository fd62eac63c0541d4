"""Two builders share a home, as the service and a command do. Neither spoils or misjudges the other's work."""

import signal
import threading
import time
from contextlib import contextmanager
from datetime import date

import pytest

from tests.shop import DAY, InProcess, Shop, line, november, wait_until
from tokokita_assets.lake.audits import unreconciled
from tokokita_assets.lake.locks import claim
from tokokita_assets.lake.records import DayRecord
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN, GOLD, RAW
from tokokita_assets.lake.states import DayStates
from tokokita_assets.stages.attempt import Attempt
from tokokita_assets.threads import in_background

DAYS = [date.fromisoformat(DAY)]
OLD = [line("A"), line("B", price="")]
NEW = [line("A", price=2000), line("C", city="Depok"), line("D", status="batal")]
AS_ITS_RUN_ENDS = {"match": "remove .*/claims/command-", "action": "slow", "last": 1}


def build_stage(shop, stage):
    return list(Attempt(Snapshot.load(shop.home), InProcess(), stage, 60, force=True).outcomes(DAYS))


@contextmanager
def half_published(shop, stage, monkeypatch, seconds):
    """Another builder has put the stage's files in place, and takes `seconds` to record them."""
    is_published, save = threading.Event(), DayRecord.save

    def save_slowly(*arguments):
        is_published.set()
        time.sleep(seconds)
        save(*arguments)

    monkeypatch.setattr(DayRecord, "save", save_slowly)
    with claim(shop.home, days=DAYS):
        builder = in_background(lambda: build_stage(shop, stage))
        assert is_published.wait(60)
        yield
        builder.result()


@pytest.mark.system
def test_a_command_does_not_fail_a_day_that_another_builder_is_publishing(shop, monkeypatch):
    shop.drop_day(DAY, NEW)
    shop.inject(**AS_ITS_RUN_ENDS)
    with shop.start("run") as command:
        wait_until(shop.fault_hits)
        with half_published(shop, GOLD, monkeypatch, seconds=2):
            said = command.communicate()
    assert command.returncode == 0, said
    assert "revenue Rp3,000" in said[0]


@pytest.mark.system
def test_a_command_finishes_its_day_when_another_builder_has_begun_on_a_newer_file(shop):
    shop.drop_day(DAY, OLD)
    shop.inject(**AS_ITS_RUN_ENDS)
    with shop.start("run") as command:
        wait_until(shop.fault_hits)
        with claim(shop.home, days=DAYS):
            command.send_signal(signal.SIGSTOP)
            shop.drop_day(DAY, NEW)
            build_stage(shop, RAW)
            command.send_signal(signal.SIGCONT)
            said = command.communicate()
    assert command.returncode == 0, said
    assert shop.gold() == ["Bogor,1,2000", "Depok,1,1000"]


def test_a_check_does_not_fail_a_day_that_another_builder_is_publishing(shop, monkeypatch):
    shop.drop_day(DAY, OLD)
    shop.build()
    shop.drop_day(DAY, NEW)
    build_stage(shop, RAW)
    with half_published(shop, CLEAN, monkeypatch, seconds=0.5):
        assert unreconciled(DayStates.load(shop.home), DAYS) == {}


@pytest.mark.system
def test_two_builders_at_once_give_a_clean_build(shop, tmp_path):
    reference = Shop(tmp_path / "reference")
    for home in (shop, reference):
        for day in november(1, 20):
            home.drop_day(day, [line(f"{day}-{n}", day, price=1000 + n) for n in range(200)])
    reference.build()
    with shop.start("run", "--force") as one, shop.start("run", "--force") as other:
        said = [*one.communicate(), *other.communicate()]
    assert (one.returncode, other.returncode) == (0, 0), said
    assert shop.outputs() == reference.outputs()


@pytest.mark.system
def test_a_slow_builder_cannot_publish_stale_rows_over_fresh_ones(shop):
    shop.drop_day(DAY, OLD)
    shop.inject(match="rename .*/(clean|gold)/", action="slow")
    with shop.start("run") as slow:
        wait_until(shop.fault_hits)
        shop.drop_day(DAY, NEW)
        assert shop.build() == {}
        slow.communicate()
    assert slow.returncode == 0
    assert shop.gold() == ["Bogor,1,2000", "Depok,1,1000"]
    assert shop.state().state == "up to date"
