"""What each day should be built from, and what stands in its way. Reads no rows, so it is quick."""

from collections import defaultdict
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from itertools import pairwise
from typing import Self

from tokokita_assets.days import days_between
from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import FORMAT_VERSION, fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.records import DayRecord
from tokokita_assets.lake.stage import CLEAN, RAW, STAGES, Stage
from tokokita_assets.ledger.index import Ledger, Part, Unread
from tokokita_assets.settings import Settings
from tokokita_assets.versions import RULES_VERSION

LONGEST_QUIET_STRETCH = 7


class Snapshot:
    def __init__(self, home: Home, settings: Settings, ledger: Ledger) -> None:
        self.home, self.settings, self.ledger = home, settings, ledger
        self._parts: dict[date, list[Part]] = defaultdict(list)
        self.covered_by: dict[date, set[str]] = {}
        for part in sorted(ledger.parts(), key=lambda part: part.name):
            for day in part.pieces:
                self._parts[day].append(part)
            for day in self._days_covered(part):
                self.covered_by.setdefault(day, set()).add(part.source)
        self._unread_by_day = {unread.day: unread for unread in ledger.unread.values() if unread.day}

    @classmethod
    def load(cls, home: Home) -> Self:
        return cls(home, home.load_settings(), Ledger.load(home))

    def _days_covered(self, part: Part) -> list[date]:
        if part.named_day:
            return [part.named_day]
        days = set(part.pieces)
        for earlier, later in pairwise(sorted(days)):
            if (later - earlier).days - 1 <= LONGEST_QUIET_STRETCH:
                days.update(days_between(earlier, later))
        saved_on = datetime.fromtimestamp(part.saved_at, self.settings.zone).date()
        return [day for day in days if day < saved_on]

    def parts(self, day: date) -> list[Part]:
        return self._parts.get(day, [])

    def rows(self, day: date) -> int:
        return sum(part.pieces[day].rows for part in self.parts(day))

    def is_due(self, day: date | None) -> bool:
        return (
            day is not None
            and (self.settings.start_date or date(2024, 1, 1)) <= day <= self.settings.yesterday()
        )

    def delivered_days(self) -> set[date]:
        """The days that have ended and that some file covers, or would cover if it could be read."""
        first, last = (self.settings.start_date or date(2024, 1, 1)), self.settings.yesterday()
        return {day for day in (*self.covered_by, *self._unread_by_day) if first <= day <= last}

    def rows_left_waiting(self) -> dict[date, int]:
        """Delivered rows that no build will take yet."""
        delivered = self.delivered_days()
        return {day: self.rows(day) for day in sorted(self._parts) if day not in delivered}

    def unread_without_day(self) -> dict[str, Unread]:
        """Unread files that no day fails for."""
        return {name: unread for name, unread in self.ledger.unread.items() if not self.is_due(unread.day)}

    @cached_property
    def listing_fault(self) -> Fault | None:
        return next((unread.fault for name, unread in self.ledger.unread.items() if name.endswith("/")), None)

    @cached_property
    def ranks(self) -> dict[str, int]:
        return self.ledger.ranks()

    @cached_property
    def delivery_of(self) -> dict[str, str]:
        return {
            part.name: name for name, delivery in self.ledger.deliveries.items() for part in delivery.parts
        }

    def missing_sources(self, day: date) -> list[str]:
        required = [name for name, source in self.settings.sources.items() if source.required]
        return [name for name in required if name not in self.covered_by.get(day, ())]

    def blocker(self, day: date) -> Fault | None:
        """Why the day's raw rows cannot be gathered."""
        if unread := self._unread_by_day.get(day):
            return unread.fault
        missing = self.missing_sources(day)
        if day in self.covered_by and not missing:
            return None
        if missing:
            cause = f"no file from the required source {' or '.join(missing)} covers the day"
            fix = "put its export in " + " and ".join(f"inbox/{name}/" for name in missing)
        else:
            cause, fix = (
                "no file covers the day",
                f"put an export that covers it, or pesanan_{day}.csv, in inbox/",
            )
        if not missing and self.rows(day):
            cause += ": its rows are in a file for another day, or in one saved before the day had ended"
        code = ":".join(["missing", *missing])
        return Fault(code, cause, fix, transient=self.settings.still_waits_for(day))

    def blocker_for_attempt(self, day: date) -> Fault | None:
        """As `blocker`, but a missing day is blamed on a file that is stuck and may well hold it."""
        blocker = self.blocker(day)
        if blocker and blocker.code.startswith("missing"):
            unread = [unread.fault for unread in self.ledger.unread.values() if not unread.day]
            if stuck := next((fault for fault in unread if fault.transient), None):
                return stuck
            if unread:
                return replace(
                    blocker, fix=f"mend {unread[0].file}, which could not be read, or {blocker.fix}"
                )
        return blocker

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
        )
        policy = self.settings.policy.model_dump_json(exclude_unset=True)
        return fingerprint(RULES_VERSION, self._raw_inputs(day), self._clean_rules(day), obstacles, policy)

    def _raw_inputs(self, day: date) -> str:
        return fingerprint(FORMAT_VERSION, [part.pieces[day].digest for part in self.parts(day)])

    def _clean_rules(self, day: date) -> str:
        parts = sorted(self.parts(day), key=lambda part: self.ranks[part.name])
        contents = [part.content for part in parts]
        files = [
            (part.name, self._layout_rules.get(part.layout), part.has_status, contents.index(part.content))
            for part in parts
        ]
        moves = self.ledger.moves.get(day)
        order_ids = [self.settings.source(part.source).order_ids for part in parts] if moves else None
        return fingerprint(self._shared_rules, files, moves, order_ids)

    @cached_property
    def _layout_rules(self) -> dict[str, str]:
        return {name: fingerprint(layout.model_dump_json()) for name, layout in self.settings.layouts.items()}

    @cached_property
    def _shared_rules(self) -> str:
        settings = self.settings
        return fingerprint(settings.timezone, sorted(settings.cities.items()), settings.max_rejected_share)

    def is_current(self, stage: Stage, day: date, record: DayRecord, *, read_files: bool) -> bool:
        """Whether this one stage is built from what the stage before it now holds."""
        build = record.builds.get(stage.name)
        if not build or (
            self.blocker(day) if stage.upstream is None else stage.upstream.name not in record.builds
        ):
            return False
        return build.inputs == self.inputs(stage, day, record) and build.is_intact(
            self.home, read_files=read_files
        )

    def first_stale(self, day: date, record: DayRecord, *, read_files: bool = False) -> Stage | None:
        stale = (
            stage
            for stage in STAGES.values()
            if not self.is_current(stage, day, record, read_files=read_files)
        )
        return next(stale, None)

    def forgotten_delivery(self, record: DayRecord) -> str | None:
        """A file that the day's raw rows came from and that the ledger has lost."""
        names = record.builds[RAW.name].facts.deliveries if RAW.name in record.builds else []
        return next((name for name in names if name not in self.ledger.deliveries), None)

    def is_withdrawn(self, day: date, record: DayRecord) -> bool:
        """Whether the day has outputs although its files were retracted or no longer hold it."""
        uncovered = day not in self.covered_by and day not in self._unread_by_day
        return uncovered and bool(record.builds) and not self.forgotten_delivery(record)
