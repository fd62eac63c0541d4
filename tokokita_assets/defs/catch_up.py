"""The catch-up sensor. It lists files, and leaves parsing to runs."""

import time
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import dagster as dg

from tokokita_assets.defs.pipeline import force_config
from tokokita_assets.defs.policies import longest_range
from tokokita_assets.defs.runs import (
    BUILD_DAYS,
    QUIET_S,
    READ_INBOX,
    days_in_flight,
    range_tags,
    unfinished_runs,
)
from tokokita_assets.defs.sensors import TICK_S, list_inbox, look_for_trouble
from tokokita_assets.defs.supervision import supervise
from tokokita_assets.errors import PipelineError
from tokokita_assets.intake.listing import Entry, named_day
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.schedule import divide
from tokokita_assets.lake.states import DayState, DayStates

# A passing fault that outlasted its retries may still pass.
_COOL_DOWN_S = 3600
_MOST_RUNS = 25


def catch_up_sensor(home: Home, build_days: Any, read_inbox: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=[build_days, read_inbox],
        minimum_interval_seconds=TICK_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def catch_up(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Build the days that are missing or out of date: late files, corrections, missed nights."""
        try:
            requests = list(_requests(context.instance, home))
        except PipelineError as error:
            return dg.SensorResult(skip_reason=str(error))
        return dg.SensorResult(
            requests[:_MOST_RUNS], None if requests else "Nothing is missing or out of date."
        )

    return catch_up


def _requests(instance: dg.DagsterInstance, home: Home) -> Iterator[dg.RunRequest]:
    supervise(instance, home)
    # In flight first: a run that ends after this look has left its records before the states.
    runs = unfinished_runs(instance)
    busy = days_in_flight(instance, home, runs)
    states = look_for_trouble(instance, home)
    snapshot = states.snapshot
    inbox, listing = list_inbox(snapshot)
    changed = inbox.changed(listing, snapshot.ledger)
    growing = [entry for entry in changed if 0 <= time.time() - entry.changed_at < QUIET_S]
    settled = {
        named_day(entry.name)
        for entry in set(changed).difference(growing)
        if not _was_cancelled(states, entry)
    }

    # One file named for a day can go straight to that day's run. Anything else must be read to be planned.
    arrived = {day for day in settled if day and snapshot.is_due(day)}
    must_read = bool(settled - arrived) or len(arrived) > 1
    if must_read or inbox.needs_upkeep(listing, snapshot.ledger) or _has_stuck_file(states):
        if not _is_being_read(instance, home, runs, has_news=must_read):
            yield dg.RunRequest(job_name=READ_INBOX)
        if must_read:
            return
    if listing.faults:
        return

    busy.update(day for entry in growing if (day := named_day(entry.name)))
    due = {day for day in states.known_days if day not in busy and _is_worth_a_run(states[day])}
    forced = {
        day
        for day in due
        if (failure := states.failures.get(day)) and failure.force and failure.kind != "failed"
    }
    for force, days in ((False, due - forced - arrived), (True, forced - arrived)):
        division = divide(states, days, longest_range(snapshot.settings))
        for group in (*division.ranges, *([day] for day in division.waiting)):
            yield _build(group, force)
    yield from (_build([day], False) for day in arrived - busy)


def _build(days: Sequence[date], force: bool) -> dg.RunRequest:
    config = force_config(True) if force else None
    if len(days) == 1:
        return dg.RunRequest(job_name=BUILD_DAYS, partition_key=str(days[0]), run_config=config)
    return dg.RunRequest(job_name=BUILD_DAYS, tags=range_tags(days), run_config=config)


def _is_worth_a_run(state: DayState) -> bool:
    failure = state.failure
    if not state.needs_run or not failure:
        return state.needs_run
    if failure.kind != "failed":
        return failure.kind == "interrupted"
    if not failure.fault.transient or failure.fault.code.startswith("missing"):
        return False  # Until its inputs change, at which point the states no longer shows the failure.
    first_death = failure.fault.code in ("run_died", "run_failed") and not failure.repeated
    return first_death or time.time() - failure.at > _COOL_DOWN_S


def _has_stuck_file(states: DayStates) -> bool:
    return any(
        unread.fault.transient and (not unread.final or time.time() - unread.at > _COOL_DOWN_S)
        for unread in states.snapshot.unread_without_day().values()
    )


def _was_cancelled(states: DayStates, entry: Entry) -> bool:
    """Whether someone stopped the run that was to read this very file."""
    day = named_day(entry.name)
    failure = states.failures.get(day) if day else None
    return bool(
        failure and failure.kind == "cancelled" and failure.at > max(entry.changed_at, entry.saved_at)
    )


def _is_being_read(
    instance: dg.DagsterInstance, home: Home, runs: Sequence[dg.DagsterRun], *, has_news: bool
) -> bool:
    """New files need not wait for a run that backs off from a stuck one, but runs must not pile up."""
    readers = [run for run in runs if run.job_name == READ_INBOX]
    if has_news and len(readers) == 1:
        readers = [
            run
            for run in readers
            if not instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_UP_FOR_RETRY)
        ]
    return bool(readers) or any(claim.alive and claim.name.startswith("read") for claim in claims(home))
