"""The sensors that tell people: alerts, and the report."""

import time
from collections.abc import Callable, Collection, Sequence
from datetime import date

import dagster as dg

from tokokita_assets.alerts.delivery import deliver, delivery_summary, wait_for
from tokokita_assets.alerts.incidents import review, tell_of_broken_settings
from tokokita_assets.defs.internals.ticks import drop_repeated_ticks, is_sensor_stopped
from tokokita_assets.defs.runs import (
    BACKFILL_TAG,
    DIED_TAG,
    busy_days,
    command_of,
    days_of,
    own_runs,
    unfinished_runs,
)
from tokokita_assets.defs.supervision import supervise
from tokokita_assets.defs.watch import InboxWatch, Lull
from tokokita_assets.errors import PipelineError
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.schedule import claimed_days
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.states import DayStates
from tokokita_assets.report.freshness import WRITE_REPORT, is_report_stale
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import WorkerPair

_TICK_S = 10
# Dagster gives a tick 60 s.
_REPORT_LIMIT_S, _DELIVERY_WAIT_S = 45, 5
# A backfill's runs are one incident, so its first failure waits this long for the others.
_SIBLING_WAIT_S = 300
_ON = dg.DefaultSensorStatus.RUNNING


def look_for_trouble(
    instance: dg.DagsterInstance,
    home: Home,
    *,
    watch: InboxWatch | None = None,
    at_once: Collection[date] = (),
) -> DayStates:
    """Settle finished runs, and store an alert for whatever has not been told.

    With a `watch`, that includes what is late. The days of other runs wait, unless named `at_once`.
    """
    supervise(instance, home)
    runs = unfinished_runs(instance, home)
    held = (
        claimed_days(home).union(*map(days_of, runs), _days_of_siblings(instance, runs)).difference(at_once)
    )
    if not watch:
        return review(home, held=held)
    return review(
        home,
        held=held,
        watch_deadline=True,
        has_unread_news=lambda: watch.has_news(Snapshot.load(home).ledger),
    )


def shows_in_claims(home: Home, runs: Sequence[dg.DagsterRun], busy: Collection[date] = ()) -> bool:
    """Whether all unfinished work holds a claim, so that its end will break a lull."""
    names = {claim.name for claim in claims(home)}
    return claimed_days(home).issuperset(busy) and all(names & {run.run_id, command_of(run)} for run in runs)


def _days_of_siblings(instance: dg.DagsterInstance, runs: Sequence[dg.DagsterRun]) -> set[date]:
    launches = {
        (tag, run.tags[tag]) for run in runs for tag in (BACKFILL_TAG, "dagster/tick") if tag in run.tags
    }
    return {
        day
        for tag, value in launches
        for record in instance.get_run_records(
            dg.RunsFilter(tags={tag: value}, statuses=[dg.DagsterRunStatus.FAILURE])
        )
        if time.time() - record.update_timestamp.timestamp() < _SIBLING_WAIT_S
        if DIED_TAG not in record.dagster_run.tags  # Catch-up would mend its days before anyone was told.
        for day in days_of(record.dagster_run)
    }


def alert_sensors(watch: InboxWatch, loaded: Settings) -> list[dg.SensorDefinition]:
    home, lull, told_until = watch.home, Lull(watch.home), time.time()

    def tell(look: Callable[[], DayStates | None], since: float) -> str:
        settings, states = loaded, None
        try:
            settings = home.load_settings()
            states = look()
        except (
            PipelineError
        ) as error:  # Broken settings stop every run, so the last good ones carry the news.
            tell_of_broken_settings(home, settings, error.fault)
        wait_for(deliver(home, settings, states=states), _DELIVERY_WAIT_S)
        return delivery_summary(home, settings, since)

    @dg.run_failure_sensor(
        monitor_all_code_locations=True, minimum_interval_seconds=_TICK_S, default_status=_ON
    )
    def alert_on_failure(context: dg.RunFailureSensorContext) -> dg.SkipReason:
        """Alert as soon as a run has failed for good."""
        instance, run = context.instance, context.dagster_run
        if not own_runs(instance, home, [run]):
            return dg.SkipReason(f"Run {run.run_id[:8]} failed, but it is another home's.")
        # Without the other sensor, nothing would come back for an alert that waited.
        at_once = days_of(run) if is_sensor_stopped(instance, alert_outbox.name) else []
        record = instance.get_run_record_by_id(run.run_id)
        since = (record and record.end_time) or time.time()
        summary = tell(lambda: look_for_trouble(instance, home, at_once=at_once), since)
        return dg.SkipReason(f"Run {run.run_id[:8]} failed. {summary}")

    # The failure sensor moves on even when it raises, and never sees a run from before its first tick.
    @dg.sensor(minimum_interval_seconds=_TICK_S, default_status=_ON)
    def alert_outbox(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Deliver stored alerts until they arrive; watch for dead runs, unread files and late sources."""

        def look() -> DayStates | None:
            if lull.goes_on():
                return None
            states = look_for_trouble(context.instance, home, watch=watch)
            drop_repeated_ticks(context.instance)
            if shows_in_claims(home, unfinished_runs(context.instance, home)):
                lull.begin()
            return states

        nonlocal told_until
        summary, told_until = tell(look, since=told_until), time.time()
        context.update_cursor(
            summary
        )  # The list of ticks shows the cursor, but the reason only after a click.
        return dg.SkipReason(summary)

    return [alert_on_failure, alert_outbox]


def report_sensor(home: Home) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=30, default_status=_ON)
    def refresh_report(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Keep report.html in the home folder current."""
        if not is_report_stale(home):
            return dg.SkipReason("The report is current.")
        if len(busy_days(context.instance, home, unfinished_runs(context.instance, home))) > 1:
            return dg.SkipReason("The report waits for the days that are being built.")
        with WorkerPair() as worker:
            worker.call(WRITE_REPORT, home, timeout_s=_REPORT_LIMIT_S)
        return dg.SkipReason("Wrote report.html.")

    return refresh_report
