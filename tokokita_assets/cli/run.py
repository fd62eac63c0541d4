"""`tokokita run`: read the inbox, build what needs building through Dagster, and tell of what failed."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tokokita_assets.cli.alerting import send_pending, store_alerts
from tokokita_assets.cli.arguments import open_home, requested_days
from tokokita_assets.cli.background import in_background
from tokokita_assets.cli.dry_run import show_dry_run
from tokokita_assets.cli.lines import DayPrinter, say
from tokokita_assets.cli.notes import notes_after_run
from tokokita_assets.cli.progress import progress_bar
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claim, claims
from tokokita_assets.lake.schedule import divide
from tokokita_assets.lake.stage import STAGES
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.report.freshness import WRITE_REPORT, is_report_stale
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import WorkerPair

if TYPE_CHECKING:
    from tokokita_assets.cli.launcher import Launcher

INTERRUPTED = 130
READ_ONLY: list[date] = []
# One for each stage that can stop a range, and a few for files that change meanwhile.
_MOST_ROUNDS = 8
_SIDE_BY_SIDE = 8
_REPORT_LIMIT_S = 120


def run_days(
    folder: Path | None, first: str | None, last: str | None, *, force: bool, dry_run: bool, as_json: bool
) -> int:
    home, settings = open_home(folder)
    days = requested_days(settings, first, last)
    if dry_run:
        return show_dry_run(home, settings, days, force=force, as_json=as_json)
    with WorkerPair() as worker:
        return Command(home, settings, worker, force=force, as_json=as_json).run(days)


class Command:
    def __init__(
        self,
        home: Home,
        settings: Settings,
        worker: WorkerPair,
        *,
        force: bool = False,
        as_json: bool = False,
    ) -> None:
        self.home, self.settings, self.worker = home, settings, worker
        self.force, self.as_json = force, as_json

    @cached_property
    def launcher(self) -> "Launcher":
        """Dagster takes a second to load, which a run with nothing to do need not pay."""
        from tokokita_assets.cli.launcher import Launcher

        return Launcher(self.home, self.settings, self.worker)

    def run(self, requested: list[date] | None) -> int:
        try:
            return self._run(requested)
        except KeyboardInterrupt:
            self.worker.abandon()
            say("cancelled: finished days are kept, and `tokokita run` builds the rest")
            return INTERRUPTED
        finally:
            if "launcher" in self.__dict__:
                self.launcher.instance.dispose()

    def _run(self, requested: list[date] | None) -> int:
        if not all(found.alive for found in claims(self.home)):
            self.launcher.supervise()
            store_alerts(self.home)
        states = self._read_inbox()
        every_day = requested is None
        printer = DayPrinter(
            states, states.known_days if requested is None else requested, as_json=self.as_json
        )
        if every_day and states.snapshot.listing_fault:  # Nothing can be planned without the listing.
            states = self._build_waiting([READ_ONLY])
        can_plan = every_day and not states.snapshot.listing_fault
        shown = states.days_to_run() if can_plan else requested or []
        states = self._build(states, shown, printer, retry_files=not states.snapshot.listing_fault)
        if can_plan:  # A file that came late may have changed more days.
            seen = set(shown)
            more = [day for day in states.days_to_run() if day not in seen or _is_owed(states, day)]
            states = self._build(states, more, printer, retry_files=False)
            shown = [*shown, *more]

        unread = states.snapshot.unread_without_day()
        for note in notes_after_run(states, set(shown), every_day=every_day):
            say(note)
        send_pending(
            self.home, self.settings, store_alerts(self.home, watch_deadline=every_day and _is_live(states))
        )
        if self.home.report_file.exists() and is_report_stale(self.home):
            self.worker.call(WRITE_REPORT, self.home, timeout_s=_REPORT_LIMIT_S)
        return int(printer.failed or bool(unread))

    def _build(
        self, states: DayStates, days: list[date], printer: DayPrinter, *, retry_files: bool
    ) -> DayStates:
        todo = [
            day for day in days if self.force or states[day].needs_run or states[day].state != "up to date"
        ]
        division = divide(states, todo)
        if division.ranges:
            states = self._build_ranges(division.ranges)
        printer.show(states, sorted(set(days) - set(division.waiting)))
        slow = [[day] for day in division.waiting]
        if retry_files and any(
            unread.fault.transient for unread in states.snapshot.unread_without_day().values()
        ):
            slow.insert(0, READ_ONLY)
        if slow:
            send_pending(self.home, self.settings, store_alerts(self.home), wait=False)
            states = self._build_waiting(slow)
            printer.show(states, division.waiting)
        return states

    def _read_inbox(self) -> DayStates:
        inbox = Inbox(self.home, self.settings, self.worker)
        listing, states = inbox.look(), DayStates.load(self.home)
        ledger = states.snapshot.ledger
        if not inbox.changed(listing, ledger) and not inbox.needs_upkeep(listing, ledger):
            return states
        with claim(self.home, f"read-{uuid.uuid4().hex}"), progress_bar("Reading the inbox") as advance:
            reading = in_background(lambda: inbox.read(listing, on_read=advance))
            _ = self.launcher  # Loads on the other core meanwhile.
            reading.result()
        return DayStates.load(self.home)

    @contextmanager
    def _claimed(self, days: Sequence[date]) -> Iterator[str]:
        """Keeps the catch-up sensor off these days, and shows that the runs' process is alive."""
        name = f"command-{uuid.uuid4().hex}"
        with claim(self.home, name, days):
            yield name

    def _build_ranges(self, ranges: list[list[date]]) -> DayStates:
        days = [day for group in ranges for day in group]
        done: set[tuple[str, str]] = set()
        with self._claimed(days) as name, progress_bar("Building") as advance:

            def count(stage: str, day: str) -> None:
                done.add((stage, day))
                advance(len(done), len(days) * len(STAGES))

            self.launcher.on_day_done = count
            for _ in range(_MOST_ROUNDS):
                for group in ranges:
                    self.launcher.execute([group], name, force=self.force)
                states = DayStates.load(self.home)
                owed = [day for day in days if _is_owed(states, day)]
                division = divide(states, owed)
                if not (ranges := division.ranges + [[day] for day in division.waiting]):
                    break
        return states

    def _build_waiting(self, groups: list[list[date]]) -> DayStates:
        for start in range(0, len(groups), _SIDE_BY_SIDE):
            together = groups[start : start + _SIDE_BY_SIDE]
            with self._claimed([day for group in together for day in group]) as name:
                self.launcher.execute(together, name, force=self.force)
        return DayStates.load(self.home)


def _is_owed(states: DayStates, day: date) -> bool:
    """Whether the day was only in the same run as a bad one, or got new rows while it was built."""
    state = states[day]
    return state.needs_run and (not state.failure or state.failure.kind == "interrupted")


def _is_live(states: DayStates) -> bool:
    """A home that is only being backfilled has no deadline to miss."""
    watermark = states.watermark()
    return watermark is not None and (states.snapshot.settings.yesterday() - watermark).days <= 7
