"""The home at one moment: what each day is to be built from, and what stands in its way. It reads no rows."""

from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Self

from tokokita_assets.days import ONE_DAY, days_between
from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import FORMAT_VERSION, fingerprint, stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.records import DayRecord
from tokokita_assets.lake.stage import CLEAN, GOLD_STAGES, RAW, STAGES, Stage
from tokokita_assets.ledger.damage import lost_rows
from tokokita_assets.ledger.index import Ledger, LiveTable, Unread
from tokokita_assets.ledger.journal import load_ledger, settling_key
from tokokita_assets.ledger.lateness import SourceState, Timetable
from tokokita_assets.ledger.reach import WINDOW_DAYS, Reach, first_day_of
from tokokita_assets.settings import Settings
from tokokita_assets.versions import RULES_VERSION

MISSING = "missing"
# A run takes many snapshots, and none of them changes its ledger.
_last_loaded: dict[object, Ledger] = {}


class Snapshot:
    def __init__(self, home: Home, settings: Settings, ledger: Ledger) -> None:
        self.home, self.ledger = home, ledger
        self.settings = settings.delivered_from(first_day_of(ledger))
        last = ledger.postponed_from - ONE_DAY if ledger.postponed_from else date.max
        self._due = self.settings.first_day, min(last, settings.yesterday())
        self._unread_by_day = {unread.day: unread for unread in ledger.unread.values() if unread.day}
        self._lost = {day: live.table for live in ledger.live for day in live.table.lost}
        self._waits: dict[date, list[str]] = {}

    @classmethod
    def load(cls, home: Home) -> Self:
        settings = home.load_settings()
        key = home, stamp_at(home.index_file), settling_key(settings)
        if not key[1] or (ledger := _last_loaded.get(key)) is None:
            _last_loaded.clear()
            ledger = _last_loaded[key] = load_ledger(home, settings)
        return cls(home, settings, ledger)

    def rows(self, day: date) -> int:
        return standing.rows if (standing := self.ledger.standing.get(day)) else 0

    def tables(self, day: date) -> list[LiveTable]:
        """Those that first brought some of the day's rows."""
        standing = self.ledger.standing.get(day)
        ids = {verdict.table for verdict in standing.verdicts} if standing else set()
        return [live for live in self.ledger.holders(day) if live.table.id in ids]

    def is_due(self, day: date | None) -> bool:
        return day is not None and self._due[0] <= day <= self._due[1]

    def is_delivered(self, day: date) -> bool:
        """Whether the day has rows or is a real zero, or would be if its file could be read."""
        has_rows = self.ledger.holders(day) or day in self._unread_by_day or day in self._lost
        return bool(has_rows) or self.is_whole(day)

    def delivered_days(self) -> set[date]:
        days = {*self.ledger.days, *self.reach.days, *self._unread_by_day, *self._lost}
        return {day for day in days if self.is_due(day) and self.is_delivered(day)}

    def rows_left_waiting(self) -> dict[date, int]:
        """Delivered rows that no build will take yet."""
        return {day: self.rows(day) for day in sorted(self.ledger.standing) if not self.is_due(day)}

    def unread_without_day(self) -> dict[str, Unread]:
        """Unread files that no day fails for."""
        return {name: unread for name, unread in self.ledger.unread.items() if not self.is_due(unread.day)}

    @cached_property
    def listing_fault(self) -> Fault | None:
        return next((unread.fault for name, unread in self.ledger.unread.items() if name.endswith("/")), None)

    # Whole days

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.ledger, self.settings)

    @cached_property
    def timetables(self) -> dict[str, Timetable]:
        return {name: Timetable(source) for name, source in self.reach.sources.items()}

    def is_whole(self, day: date) -> bool:
        exists = day in self.reach.days or (self.rows(day) and self.reach.is_covered(day))
        return bool(exists) and not self.waits_for(day)

    gate_applies = is_whole

    def waits_for(self, day: date) -> list[str]:
        if day not in self._waits:
            names = self.reach.waits_for(day)
            if not names and not self.reach.is_covered(day):  # Then any source with rows can make it whole.
                names = sorted({live.source for live in self.ledger.holders(day)})
            self._waits[day] = names
        return self._waits[day]

    def why_not_whole(self, day: date) -> str:
        if not (names := self.waits_for(day)):
            return "no file covers the day"
        return "waits for " + " and ".join(self.settings.source(name).name or name for name in names)

    def must_wait(self, day: date) -> bool:
        """Whether the settings make a lacking export a failure, unless it is merely not due yet."""
        if self.is_whole(day):
            return False
        overdue = [name for name in self.waits_for(day) if not self.timetables[name].is_not_due_yet(day)]
        has_nothing = not self.rows(day) and (overdue or not self.waits_for(day))
        required = any(self.settings.source(name).required for name in overdue)
        return required or bool(self.settings.has_deadline and has_nothing)

    @cached_property
    def waiting_days(self) -> dict[str, list[date]]:
        """By source, the days that have ended and wait for it, oldest first."""
        waiting: dict[str, list[date]] = {name: [] for name in self.timetables}
        for day in days_between(*self._due):
            for name in self.waits_for(day) or self._last_to_deliver(day):
                waiting[name].append(day)
        return waiting

    def _last_to_deliver(self, day: date) -> list[str]:
        """A new shop expects no source yet, but should still hear that its exports have stopped."""
        if self.reach.is_covered(day):
            return []
        ends = {name: max(it.covered) for name, it in self.reach.sources.items() if it.covered}
        last, number = max(ends.values(), default=0), day.toordinal()
        return [
            name
            for name, end in ends.items()
            if end == last < number <= last + WINDOW_DAYS
            and not self.reach.sources[name].has_been_ended(number)
        ]

    def sources(self) -> list[SourceState]:
        return [it.state(self.reach, self.waiting_days[name]) for name, it in self.timetables.items()]

    # Obstacles

    def doubt(self, day: date) -> Fault | None:
        return standing.doubt if (standing := self.ledger.standing.get(day)) else None

    def blocker(self, day: date) -> Fault | None:
        """Why the day's raw rows cannot be gathered."""
        if unread := self._unread_by_day.get(day):
            return unread.fault
        if day in self._lost:
            return lost_rows(self._lost[day])
        if doubt := self.doubt(day):
            return doubt
        if self.is_delivered(day) and not self.must_wait(day):
            return None
        waits = self.waits_for(day)
        required = [name for name in waits if self.settings.source(name).required]
        if required:
            cause = f"no file from the required source {' or '.join(required)} covers the day"
            fix = "put its export in " + " and ".join(f"inbox/{name}/" for name in required)
        else:
            cause = "no file covers the day" + (f": it {self.why_not_whole(day)}" if waits else "")
            fix = f"put an export that covers it, or pesanan_{day}.csv, in inbox/"
        return Fault(":".join([MISSING, *required]), cause, fix, transient=self.settings.still_waits_for(day))

    def blocker_for_attempt(self, day: date) -> Fault | None:
        """As `blocker`, but a missing day is blamed on a file that is stuck and may well hold it."""
        blocker = self.blocker(day)
        if blocker and blocker.code.startswith(MISSING):
            unread = [unread.fault for unread in self.ledger.unread.values() if not unread.day]
            if stuck := next((fault for fault in unread if fault.transient), None):
                return stuck
            if unread:
                return replace(
                    blocker, fix=f"mend {unread[0].file}, which could not be read, or {blocker.fix}"
                )
        return blocker

    def forgotten_delivery(self, record: DayRecord) -> str | None:
        """A file that the day's raw rows came from and that the ledger has lost."""
        deliveries = record.builds[RAW.name].deliveries if RAW.name in record.builds else {}
        return next((name for content, name in deliveries.items() if content not in self._contents), None)

    @cached_property
    def _contents(self) -> set[str]:
        return {*self.ledger.retractions, *(it.content for it in self.ledger.deliveries.values())}

    def is_withdrawn(self, day: date, record: DayRecord) -> bool:
        """Whether the day has outputs although nothing that counts delivers it any more."""
        return bool(record.builds) and not self.is_delivered(day) and not self.forgotten_delivery(record)

    # What is up to date

    def inputs(self, stage: Stage, day: date, record: DayRecord) -> str:
        """A fingerprint of all that decides the stage's output."""
        if stage.upstream is None:
            return self._raw_inputs(day)
        upstream = record.builds[stage.upstream.name].digest
        return fingerprint(RULES_VERSION, upstream, self._clean_rules(day) if stage == CLEAN else "")

    def day_inputs(self, day: date) -> str:
        """Changes whenever a failed day is worth another try."""
        blocker, unread = self.blocker(day), self._unread_by_day.get(day)
        obstacles = (
            blocker and blocker.code,
            unread and (unread.stamp, unread.reading),
            bool(self.listing_fault),
            _size_and_time(stamp_at(self.home.day_rows(day))),
        )
        policy = self.settings.policy.model_dump_json(exclude_unset=True)
        return fingerprint(RULES_VERSION, self._raw_inputs(day), self._clean_rules(day), obstacles, policy)

    def _raw_inputs(self, day: date) -> str:
        standing, file = self.ledger.standing.get(day), self.ledger.days.get(day)
        if not standing or not file:
            return fingerprint(FORMAT_VERSION)
        left_out = [] if standing.rows == file.rows else [verdict.versions for verdict in standing.verdicts]
        return fingerprint(FORMAT_VERSION, file.digest, left_out)

    def _clean_rules(self, day: date) -> str:
        standing = self.ledger.standing.get(day)
        tables = [
            (self._source_rules(it.source), self._layout_rules.get(it.table.layout))
            for it in self.tables(day)
        ]
        return fingerprint(self._shared_rules, standing and standing.digest, tables, self.waits_for(day))

    def _source_rules(self, name: str) -> tuple[str | None, ...]:
        options = self.settings.source(name)
        return name, options.name, options.city

    @cached_property
    def _layout_rules(self) -> dict[str, str]:
        return {name: fingerprint(layout.model_dump_json()) for name, layout in self.settings.layouts.items()}

    @cached_property
    def _shared_rules(self) -> str:
        rules = {"timezone", "currency", "cities", "products", "max_rejected_share", "max_line"}
        return fingerprint(self.settings.model_dump_json(include=rules))

    def is_current(self, stage: Stage, day: date, record: DayRecord, *, read_files: bool) -> bool:
        """Whether this one stage is as it should be, given what the stage before it now holds."""
        build = record.builds.get(stage.name)
        if stage in GOLD_STAGES and not self.is_whole(day):
            return build is None
        if not build or (
            self.blocker(day) if stage.upstream is None else stage.upstream.name not in record.builds
        ):
            return False
        return build.inputs == self.inputs(stage, day, record) and build.is_intact(
            self.home, read_files=read_files
        )

    def first_stale(self, day: date, record: DayRecord, *, read_files: bool = False) -> Stage | None:
        stale = (it for it in STAGES.values() if not self.is_current(it, day, record, read_files=read_files))
        return next(stale, None)


def _size_and_time(stamp: str | None) -> str | None:
    """Linking raw to the file moves its change time."""
    return stamp and stamp.rpartition(":")[0]
