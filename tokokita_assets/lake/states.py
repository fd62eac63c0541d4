"""Every day's state at once, for the CLI, the sensors, the alerts and the report."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Literal, Self

from tokokita_assets.days import days_between
from tokokita_assets.lake.failures import Failure
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock_days
from tokokita_assets.lake.records import DayRecord, Facts, recorded_days
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN, GOLD, Stage

State = Literal[
    "up to date", "provisional", "out of date", "not built", "waiting", "missing", "withdrawn",
    "retrying", "failed", "cancelled",
]  # fmt: skip


@dataclass(frozen=True)
class DayState:
    day: date
    state: State
    record: DayRecord
    failure: Failure | None
    """The last failure, unless the day's inputs have changed since."""
    needs_run: bool
    waits_for: list[str]
    """The sources that keep it from being whole."""

    def facts(self, stage: Stage) -> Facts | None:
        build = self.record.builds.get(stage.name)
        return build.facts if build else None

    @property
    def revenue(self) -> Decimal | None:
        gold = self.facts(GOLD)
        return gold.revenue if gold else None

    @property
    def revenue_so_far(self) -> Decimal | None:
        clean = self.facts(CLEAN)
        return clean.revenue if clean else None


class DayStates:
    def __init__(self, snapshot: Snapshot, *, read_files: bool = False) -> None:
        self.snapshot = snapshot
        self._read_files = read_files
        self.failures = Failure.load_all(snapshot.home)
        self._delivered = snapshot.delivered_days()
        self._states: dict[date, DayState] = {}

    @classmethod
    def load(cls, home: Home, *, read_files: bool = False) -> Self:
        return cls(Snapshot.load(home), read_files=read_files)

    @cached_property
    def known_days(self) -> list[date]:
        """The days that were delivered, built or tried."""
        others = {*recorded_days(self.snapshot.home), *self.failures} - self._delivered
        return sorted(self._delivered.union(filter(self.snapshot.is_due, others)))

    def days_to_run(self) -> list[date]:
        """What a run with no days covers: every delivered day, and any other that has outputs to withdraw."""
        return [day for day in self.known_days if day in self._delivered or self[day].needs_run]

    def gaps(self) -> list[date]:
        """The days from the first delivered one to yesterday that no file covers."""
        if not self._delivered:
            return []
        return [
            day
            for day in days_between(min(self._delivered), self.snapshot.settings.yesterday())
            if day not in self._delivered
        ]

    def watermark(self) -> date | None:
        return next((day for day in reversed(self.known_days) if self[day].state == "up to date"), None)

    def __getitem__(self, day: date) -> DayState:
        if day not in self._states:
            self._states[day] = self._look_at(day)
        return self._states[day]

    @contextmanager
    def held_still(self, day: date) -> Iterator[DayState]:
        """The day under its lock. Seen without it, a day that is half published looks spoiled."""
        with lock_days(self.snapshot.home, [day]):
            self._states[day] = self._look_at(day)
            yield self._states[day]

    def wait_for_builders(self, days: Iterable[date]) -> None:
        """Look again at each day that seems to need a run, once nobody is publishing it."""
        for day in days:
            if self[day].needs_run:
                with self.held_still(day):
                    pass

    def _look_at(self, day: date) -> DayState:
        snapshot, record = self.snapshot, DayRecord.load(self.snapshot.home, day)
        stale = snapshot.first_stale(day, record, read_files=self._read_files)
        last_failure = self.failures.get(day)
        failure = last_failure if last_failure and last_failure.inputs == snapshot.day_inputs(day) else None
        wanted = day in self._delivered or bool(record.builds)
        blocker = snapshot.blocker(day)

        state: State
        if failure and failure.kind == "failed":
            state = "failed" if failure.final else "retrying"
        elif not stale:
            state = "up to date" if snapshot.is_whole(day) else "provisional"
        elif failure and failure.kind == "cancelled" and wanted:
            state = "cancelled"
        elif record.builds:
            state = "out of date"
        elif record.withdrawn and not wanted:
            state = "withdrawn"
        elif blocker and blocker.code.startswith("missing"):
            state = "waiting" if blocker.transient else "missing"
        else:
            state = "not built"
        needs_run = wanted and bool(stale or last_failure)
        return DayState(day, state, record, failure, needs_run, snapshot.waits_for(day))
