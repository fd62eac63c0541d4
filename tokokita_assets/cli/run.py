"""`tokokita run`: read the inbox, build what needs building through Dagster, and tell of what failed."""

import uuid
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tokokita_assets.cli.alerting import send_pending, store_alerts
from tokokita_assets.cli.arguments import from_first_day, is_month, open_home, requested_days
from tokokita_assets.cli.database import load_database
from tokokita_assets.cli.dry_run import show_dry_run
from tokokita_assets.cli.lines import DayPrinter, say
from tokokita_assets.cli.notes import notes_after_run
from tokokita_assets.cli.progress import progress_bar
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claim, claims
from tokokita_assets.lake.records import recorded_days
from tokokita_assets.lake.schedule import NextRun, next_runs
from tokokita_assets.lake.stage import STAGES
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.report.freshness import WRITE_REPORT, is_report_stale
from tokokita_assets.settings import Settings
from tokokita_assets.stages.attempt import BUILD_BATCH
from tokokita_assets.stages.reading import InboxRead, read_inbox
from tokokita_assets.threads import in_background
from tokokita_assets.timeouts import WorkerPair

if TYPE_CHECKING:
    from tokokita_assets.cli.launcher import Launcher

INTERRUPTED = 130
_SIDE_BY_SIDE = 8
_REPORT_LIMIT_S = 120


def run_days(
    folder: Path | None, first: str | None, last: str | None, *, force: bool, dry_run: bool, as_json: bool
) -> int:
    home, settings = open_home(folder)
    days = requested_days(settings, first, last)
    if dry_run:
        return show_dry_run(home, settings, days, force=force, as_json=as_json, by_month=is_month(first))
    with WorkerPair() as worker:
        return Command(home, settings, worker, force=force, as_json=as_json).run(
            days, by_month=is_month(first)
        )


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

    def run(self, requested: list[date] | None, *, by_month: bool = False) -> int:
        try:
            return self._run(requested, by_month)
        except KeyboardInterrupt:
            self.worker.abandon()
            say("cancelled: finished days are kept, and `tokokita run` builds the rest")
            return INTERRUPTED
        finally:
            if "launcher" in self.__dict__:
                self.launcher.instance.dispose()

    def _run(self, requested: list[date] | None, by_month: bool) -> int:
        if not all(found.alive for found in claims(self.home)):
            self.launcher.supervise()
            store_alerts(self.home)
        every_day = requested is None
        states = self._read_inbox(oldest_first=every_day)
        if requested and by_month:  # Only now is the shop's first day known.
            requested = from_first_day(requested, states)
        built = recorded_days(self.home) if requested is None else requested
        printer = DayPrinter(states, built, as_json=self.as_json, named=not every_day)
        if states.snapshot.ledger.postponed_from:
            self._execute(
                [run for run in next_runs(states, states.days_to_run()) if not run.may_wait], states
            )
            states = self._read_inbox()
        if every_day and states.snapshot.listing_fault:  # Nothing can be planned without the listing.
            states = self._execute(next_runs(states, [], asked=True), states)
        can_plan = every_day and not states.snapshot.listing_fault
        shown = states.days_to_run() if can_plan else requested or []
        runs = next_runs(states, shown, asked=True, force=self.force)
        if states.snapshot.listing_fault:  # The days' own runs try the listing again.
            runs = [run for run in runs if run.days]
        states = self._build(runs, states, shown, printer)
        if can_plan and runs:  # A file that came meanwhile may have changed more days.
            runs = self._left_to_build(states, states.days_to_run())
            more = sorted(day for run in runs for day in run.days)
            states = self._build(runs, states, more, printer)
            shown = [*shown, *more]

        printer.finish(states)
        unread = states.snapshot.unread_without_day()
        for note in notes_after_run(states, set(shown), every_day=every_day):
            say(note)
        send_pending(
            self.home, self.settings, store_alerts(self.home, watch_deadline=every_day and _is_live(states))
        )
        if self.home.report_file.exists() and is_report_stale(self.home):
            self.worker.call(WRITE_REPORT, self.home, timeout_s=_REPORT_LIMIT_S)
        is_loaded = not self.settings.database or load_database(self, shown if self.force else [])
        return int(printer.failed or bool(unread) or not is_loaded)

    def _build(
        self, runs: list[NextRun], states: DayStates, shown: list[date], printer: DayPrinter
    ) -> DayStates:
        """The days that may wait for a file come last, after the others have been printed and told of."""
        quick, slow = ([run for run in runs if run.may_wait == waits] for waits in (False, True))
        states = self._execute(quick, states)
        waiting = {day for run in slow for day in run.days}
        changed = self._left_to_build(states, [day for day in shown if day not in waiting])
        states = self._execute([run for run in changed if not run.may_wait], states)
        slow += [run for run in changed if run.may_wait]
        waiting.update(day for run in slow for day in run.days)
        printer.show(states, [day for day in shown if day not in waiting])
        if slow:
            send_pending(self.home, self.settings, store_alerts(self.home), wait=False)
            states = self._execute(slow, states)
            printer.show(states, [day for day in shown if day in waiting])
        return states

    def _left_to_build(self, states: DayStates, days: list[date]) -> list[NextRun]:
        """The runs for those of the days whose files changed while the command was at work.

        A day that another builder has begun is among them, since the command must give its result.
        """
        states.wait_for_builders(days)
        return [run for run in next_runs(states, days) if run.days]

    def _read_inbox(self, *, oldest_first: bool = False) -> DayStates:
        inbox = Inbox(self.home, self.settings, self.worker)
        listing, states = inbox.look(), DayStates.load(self.home)
        ledger = states.snapshot.ledger
        if not inbox.changed(listing, ledger) and not inbox.needs_upkeep(listing, ledger):
            return states
        with claim(self.home, f"read-{uuid.uuid4().hex}"), progress_bar("Reading the inbox") as advance:

            def read() -> InboxRead:
                found = read_inbox(inbox, listing, oldest_first=oldest_first, on_read=advance)
                self.worker.preload(BUILD_BATCH)
                return found

            reading = in_background(read)
            self.launcher.load_definitions(self.settings)  # On the other core meanwhile.
            self.launcher.show_read(reading.result())
        return DayStates.load(self.home)

    def _execute(self, runs: list[NextRun], states: DayStates) -> DayStates:
        if not runs:
            return states
        days, settings = [day for run in runs for day in run.days], states.snapshot.settings
        # With no start_date, a day that the user names is a partition even if it precedes all files.
        self.launcher.load_definitions(settings.delivered_from(min([settings.first_day, *days])))
        together = _SIDE_BY_SIDE if runs[0].may_wait else 1
        # The claim keeps catch-up off these days, and shows that the runs' process is alive.
        command = f"command-{uuid.uuid4().hex}"
        places = {str(day): place for place, day in enumerate(days, 1)}
        reached: dict[str, int] = {}
        with claim(self.home, command, days), progress_bar("Building") as advance:

            def count(stage: str, day: str) -> None:
                reached[stage] = max(reached.get(stage, 0), places.get(day, 0))
                advance(sum(reached.values()), len(days) * len(STAGES))

            self.launcher.on_day_done = count
            for start in range(0, len(runs), together):
                self.launcher.execute(runs[start : start + together], command)
        return DayStates.load(self.home)


def _is_live(states: DayStates) -> bool:
    """A home that is only being backfilled has nothing to be late for, unless a day is held up."""
    if any(states[day].state == "provisional" for day in states.known_days):
        return True
    watermark = states.watermark()
    return watermark is not None and (states.snapshot.settings.yesterday() - watermark).days <= 7
