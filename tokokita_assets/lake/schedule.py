"""What runs next. The command line and the catch-up sensor both ask `next_runs`."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date

from tokokita_assets.days import days_between, stretches
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.records import DayRecord
from tokokita_assets.lake.snapshot import MISSING, Snapshot
from tokokita_assets.lake.states import DayState, DayStates

# How long a file must have been left alone before it is read unasked.
QUIET_S = 3
# A transient fault that outlasted its retries may still end.
_COOL_DOWN_S = 3600
# Scattered days share a run, since a run costs more than a day does. These keep its tags short.
_LONGEST_GAP, _MOST_STRETCHES = 92, 40


@dataclass(frozen=True)
class NextRun:
    days: list[date]
    """With none, the run reads the inbox."""
    force: bool = False
    may_wait: bool = False
    """It may spend minutes in backoff, so no other day is put in it."""
    job: str | None = None
    """Set for a run that builds nothing, such as a load of the database."""


READ_THE_INBOX = NextRun([], may_wait=True)


def claimed_days(home: Home) -> set[date]:
    """The days that a run or a command is working on."""
    return {day for claim in claims(home) for day in claim.days}


def next_runs(
    states: DayStates,
    days: Iterable[date],
    *,
    busy: Collection[date] = (),
    asked: bool = False,
    force: bool = False,
    longest: int | None = None,
) -> list[NextRun]:
    """The runs that bring `days` up to date, the quick ones first.

    When a person has `asked`, what failed before is tried again. Otherwise a failure is left until
    its inputs change, or for an hour if it is transient.
    """
    snapshot, days = states.snapshot, sorted(days)
    if len(days) > 1 and not snapshot.listing_fault:
        days = [day for day in days if not is_passed_over(snapshot, day)]
    due = [day for day in days if day not in busy and (force or _needs_run(states[day], asked))]
    forced = {day for day in due if force or _is_owed_a_rebuild(states, day)}
    waiting = {day for day in due if waits_for_file(snapshot, day)}

    runs = []
    for is_forced in (False, True):
        ready = {day for day in due if (day in forced) == is_forced} - waiting
        groups = _share_runs(ready, {*busy, *due, *states.failures}, longest)
        runs += [NextRun(group, is_forced) for group in groups]
    if _has_file_to_retry(snapshot, asked):
        runs.append(READ_THE_INBOX)
    return runs + [NextRun([day], day in forced, may_wait=True) for day in sorted(waiting)]


def waits_for_file(snapshot: Snapshot, day: date) -> bool:
    blocker = snapshot.blocker(day)
    return bool(blocker and blocker.transient)


def is_passed_over(snapshot: Snapshot, day: date) -> bool:
    """Whether a range leaves the day alone, since no file covers it and it has nothing to withdraw."""
    return not snapshot.is_delivered(day) and not DayRecord.load(snapshot.home, day).builds


def _needs_run(state: DayState, asked: bool) -> bool:
    failure = state.failure
    if asked:
        return state.needs_run or state.state not in ("up to date", "provisional", "withdrawn")
    if not state.needs_run or not failure:
        return state.needs_run
    if failure.kind != "failed":
        return failure.kind == "interrupted"
    if not failure.fault.transient or failure.fault.code.startswith(MISSING):
        return False  # Until its inputs change, at which point its state no longer shows the failure.
    first_death = failure.is_of_whole_run and not failure.repeated
    return first_death or time.time() - failure.at > _COOL_DOWN_S


def _is_owed_a_rebuild(states: DayStates, day: date) -> bool:
    failure = states.failures.get(day)
    return bool(failure and failure.force and failure.kind == "interrupted")


def _has_file_to_retry(snapshot: Snapshot, asked: bool) -> bool:
    """An unread file that no day fails for gets a run of its own, so that it shows as a failure."""

    def is_due(final: bool, at: float) -> bool:
        return asked or not final or time.time() - at > _COOL_DOWN_S

    return any(
        not unread.run_id or (unread.fault.transient and is_due(unread.final, unread.at))
        for unread in snapshot.unread_without_day().values()
    )


def _share_runs(days: set[date], barriers: set[date], longest: int | None) -> list[list[date]]:
    """No run's range spans one of the `barriers`, so that the range never shows another run's day."""
    groups: list[list[list[date]]] = []
    for stretch in stretches(days, longest):
        if groups and len(groups[-1]) < _MOST_STRETCHES:
            gap = days_between(groups[-1][-1][-1], stretch[0])[1:-1]
            size = sum(map(len, groups[-1])) + len(stretch)
            if len(gap) <= _LONGEST_GAP and barriers.isdisjoint(gap) and size <= (longest or size):
                groups[-1].append(stretch)
                continue
        groups.append([stretch])
    return [[day for stretch in group for day in stretch] for group in groups]
