"""The catch-up sensor. Like `tokokita run`, it reads the inbox and then asks `next_runs` what to build."""

import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, wait
from datetime import date
from typing import Any

import dagster as dg

from tokokita_assets.defs.metadata import read_observation
from tokokita_assets.defs.pipeline import force_config
from tokokita_assets.defs.policies import longest_range
from tokokita_assets.defs.runs import BUILD_DAYS, READ_INBOX, busy_days, range_tags, unfinished_runs
from tokokita_assets.defs.sensors import look_for_trouble, shows_in_claims
from tokokita_assets.defs.watch import TICK_WAIT_S, InboxWatch, Lull
from tokokita_assets.errors import PipelineError
from tokokita_assets.intake.listing import Entry, named_day
from tokokita_assets.lake import schedule
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.schedule import READ_THE_INBOX, NextRun, next_runs
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.inbox import READ_ENTRY, RECORD, Inbox, Listing
from tokokita_assets.phrases import counted, day_list
from tokokita_assets.settings import Settings
from tokokita_assets.stages.reading import InboxRead, read_inbox
from tokokita_assets.threads import in_background
from tokokita_assets.timeouts import WorkerPair

_TICK_S = 2
_MOST_RUNS = 25
# A morning's exports are read in the tick, which spares them the start of a run. More get a run.
_FEW_FILES, _FEW_BYTES = 20, 10_000_000


def catch_up_sensor(watch: InboxWatch, loaded: Settings, jobs: Sequence[Any]) -> dg.SensorDefinition:
    ticker = _CatchUp(watch, loaded.first_day)

    @dg.sensor(jobs=jobs, minimum_interval_seconds=_TICK_S, default_status=dg.DefaultSensorStatus.RUNNING)
    def catch_up(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Build the days that are missing or out of date: late files, corrections, missed nights."""
        try:
            runs, reason = ticker.tick(context)
        except PipelineError as error:
            runs, reason = [], str(error)
        runs = runs[:_MOST_RUNS]
        if days := [day for run in runs for day in run.days]:
            reason = f"Building {day_list(days)}."
        elif runs:
            reason = "Reading the inbox."
        # The list of ticks shows each one's cursor, but its reason only after a click.
        return dg.SensorResult(list(map(_request, runs)), None if runs else reason, cursor=reason)

    return catch_up


def _request(run: NextRun) -> dg.RunRequest:
    config = force_config(True) if run.force else None
    if len(run.days) == 1:
        return dg.RunRequest(job_name=BUILD_DAYS, partition_key=str(run.days[0]), run_config=config)
    if run.days:
        return dg.RunRequest(job_name=BUILD_DAYS, tags=range_tags(run.days), run_config=config)
    return dg.RunRequest(job_name=READ_INBOX)


class _CatchUp:
    def __init__(self, watch: InboxWatch, first_partition: date) -> None:
        self._watch, self._home, self._first_partition = watch, watch.home, first_partition
        self._lull, self._reason = Lull(watch.home), ""
        self._reading: Future[InboxRead] | None = None

    def tick(self, context: dg.SensorEvaluationContext) -> tuple[list[NextRun], str]:
        """The runs to launch, and what to say if there are none."""
        if (listing := self._watch.listing()) is None:
            return [], "Still listing the inbox."
        if self._lull.goes_on(listing) and not self._reading:
            return [], self._reason
        instance, inbox = context.instance, self._watch.inbox()
        # Runs first: one that ends after this look has left its records before the states are loaded.
        runs = unfinished_runs(instance, self._home)
        busy = busy_days(instance, self._home, runs)
        states = look_for_trouble(instance, self._home)
        news = _news(inbox, listing, states)
        if not self._reading and _are_few(news) and not self._is_being_read(instance, runs, has_news=True):
            self._reading = in_background(lambda: self._read(news))
        if self._reading:
            if not self._has_read(instance) or (listing := self._watch.listing()) is None:
                return [], "Still reading the inbox."
            runs = unfinished_runs(instance, self._home)
            busy, states = busy_days(instance, self._home, runs), DayStates.load(self._home)
            news = _news(inbox, listing, states)

        growing = [entry for entry in news if not _is_quiet(entry)]
        must_read = len(growing) < len(news)
        held = busy.union(filter(None, (named_day(entry.name) for entry in growing)))
        # Until the definitions are loaded again they lack the days before their first partition.
        days = [day for day in states.known_days if day >= self._first_partition]
        # After the first read of a flood, the days before the files that it left are safe to build.
        is_flood = states.snapshot.ledger.postponed_from is not None
        days = [] if (must_read and not is_flood) or listing.faults else days
        todo = next_runs(states, days, busy=held, longest=longest_range(states.snapshot.settings))
        wants_read = (
            must_read or READ_THE_INBOX in todo or inbox.needs_upkeep(listing, states.snapshot.ledger)
        )
        todo = [run for run in todo if run.days]
        if wants_read and not self._is_being_read(instance, runs, has_news=must_read):
            todo.insert(0, READ_THE_INBOX)

        self._reason = " ".join(self._remarks(states, busy, news)) or "Nothing is missing or out of date."
        if not todo and not news and shows_in_claims(self._home, runs, busy):
            self._lull.begin()
        return todo, self._reason

    def _read(self, news: Sequence[Entry]) -> InboxRead:
        """The worker starts while the files come to rest."""
        quiet_at = min(time.time(), max(entry.changed_at for entry in news)) + schedule.QUIET_S
        with WorkerPair() as worker:
            worker.preload(READ_ENTRY)
            worker.preload(RECORD)
            time.sleep(max(quiet_at - time.time(), 0))
            while (listing := self._watch.listing(fresh=True)) is None:
                continue  # Each call waits for the listing.
            inbox = Inbox(self._home, self._home.load_settings(), worker)
            return read_inbox(inbox, listing, quiet_s=schedule.QUIET_S)

    def _has_read(self, instance: dg.DagsterInstance) -> bool:
        assert self._reading
        if not wait([self._reading], TICK_WAIT_S).done:
            return False
        reading, self._reading = self._reading, None
        for observation in read_observation(reading.result()):
            instance.report_runless_asset_event(observation)
        return True

    def _is_being_read(
        self, instance: dg.DagsterInstance, runs: Sequence[dg.DagsterRun], *, has_news: bool
    ) -> bool:
        """New files need not wait for a run that backs off from a stuck one, but runs must not pile up."""
        readers = [run for run in runs if run.job_name == READ_INBOX]
        if has_news and len(readers) == 1:
            retry = dg.DagsterEventType.STEP_UP_FOR_RETRY
            readers = [run for run in readers if not instance.all_logs(run.run_id, of_type=retry)]
        return bool(readers) or any(
            claim.alive and claim.name.startswith("read") for claim in claims(self._home)
        )

    def _remarks(self, states: DayStates, busy: Collection[date], news: Sequence[Entry]) -> Iterator[str]:
        """All that is not up to date, and why this tick launches nothing for it."""
        if news:
            yield f"Waiting for {counted(len(news), 'new file')} to be complete and read."
        if busy:
            yield f"Being built: {day_list(busy)}."
        by_remark: dict[str, list[date]] = {}
        for state in (states[day] for day in states.known_days if day not in busy):
            if state.failure and state.failure.kind != "interrupted":
                remark = f"{state.failure.kind.capitalize()} in {state.failure.stage}"
            elif state.needs_run and state.day < self._first_partition:
                remark = "Waiting for the definitions to be reloaded with an earlier first day"
            elif state.state == "provisional" and not state.needs_run:
                remark = f"Provisional, {states.snapshot.why_not_whole(state.day)}"
            elif state.needs_run:
                remark = "Waiting for the inbox to be read"
            else:
                continue
            by_remark.setdefault(remark, []).append(state.day)
        yield from (f"{remark}: {day_list(days)}." for remark, days in by_remark.items())
        if unread := list(states.snapshot.ledger.unread.values()):
            yield f"Could not read {counted(len(unread), 'file')}, such as {unread[0].fault}"


def _news(inbox: Inbox, listing: Listing, states: DayStates) -> list[Entry]:
    """The files to read. One whose run somebody stopped is left until it changes."""

    def was_cancelled(entry: Entry) -> bool:
        day = named_day(entry.name)
        failure = states.failures.get(day) if day else None
        return bool(
            failure and failure.kind == "cancelled" and failure.at > max(entry.changed_at, entry.saved_at)
        )

    return [entry for entry in inbox.changed(listing, states.snapshot.ledger) if not was_cancelled(entry)]


def _are_few(news: Sequence[Entry]) -> bool:
    is_local = not any(entry.remote for entry in news)
    return is_local and 0 < len(news) <= _FEW_FILES and sum(entry.size for entry in news) <= _FEW_BYTES


def _is_quiet(entry: Entry) -> bool:
    return not 0 <= time.time() - entry.changed_at < schedule.QUIET_S
