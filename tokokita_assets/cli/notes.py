"""What a run or `status` must say about files and rows that are in no day's result."""

from collections.abc import Collection, Iterator
from datetime import date

from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.states import DayStates
from tokokita_assets.phrases import counted, day_list


def waiting_notes(snapshot: Snapshot) -> Iterator[str]:
    waiting, settings = snapshot.rows_left_waiting(), snapshot.settings
    early = {day for day in waiting if day < settings.first_day}
    running = {day for day in waiting if day > settings.yesterday()}
    too_early = f"before start_date, {settings.start_date}, and so not built"
    if not settings.start_date:
        too_early = "before the first export, and so not built. If the date is right, run that day by name"
    for days, why in ((early, too_early), (running, "waiting for the day to end")):
        if days:
            files = sorted({live.table.name for day in days for live in snapshot.tables(day)})
            names = ", ".join(files[:3]) + (", …" if files[3:] else "")
            yield f"{counted(sum(waiting[day] for day in days), 'row')} of {day_list(days)} in {names}: {why}"
    for source in snapshot.reach.sources.values():
        for live, why in source.fragments.items():
            if any(snapshot.is_due(day) and source.name in snapshot.waits_for(day) for day in live.held):
                yield f"{live.table.name} makes no day whole: {why}"


def notes_after_run(states: DayStates, shown: Collection[date], *, every_day: bool) -> Iterator[str]:
    yield from (f"unread: {unread.fault}" for unread in states.snapshot.unread_without_day().values())
    yield from (f"note: {note}" for note in waiting_notes(states.snapshot))
    if every_day and not shown and not states.snapshot.ledger.unread:
        yield f"nothing to build: no file in {states.snapshot.home.inbox} covers a day that has ended"
    if not every_day:
        # Only the days that share a file with these, so that the cost does not grow with history.
        related = {
            other for day in shown for live in states.snapshot.ledger.holders(day)[-1:] for other in live.held
        }
        if stale := [day for day in related.difference(shown) if states[day].state == "out of date"]:
            yield f"note: out of date now: {day_list(stale)}; `tokokita run` rebuilds every such day"
