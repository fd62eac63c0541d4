"""The sensors that tell people: alerts, and the report."""

import time
from collections.abc import Sequence
from datetime import date

import dagster as dg

from tokokita_assets.alerts.delivery import deliver, wait_for
from tokokita_assets.alerts.incidents import review
from tokokita_assets.alerts.outbox import post_once
from tokokita_assets.alerts.wording import Wording
from tokokita_assets.defs.runs import DIED_TAG, days_in_flight, days_of, unfinished_runs
from tokokita_assets.defs.supervision import supervise
from tokokita_assets.errors import PipelineError
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.inbox import Inbox, Listing
from tokokita_assets.report.freshness import WRITE_REPORT, is_report_stale
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import WorkerPair

TICK_S = 10
# Dagster gives a tick 60 s.
_LISTING_LIMIT_S, _REPORT_LIMIT_S, _DELIVERY_WAIT_S = 15, 45, 3
# A backfill's runs are one incident, so its first failure waits this long for the others.
_SIBLING_WAIT_S = 300
_ON = dg.DefaultSensorStatus.RUNNING


def list_inbox(snapshot: Snapshot) -> tuple[Inbox, Listing]:
    with WorkerPair() as worker:
        inbox = Inbox(
            snapshot.home,
            snapshot.settings,
            worker,
            min(snapshot.settings.policy.of("raw").timeout_s, _LISTING_LIMIT_S),
        )
        return inbox, inbox.look()


def look_for_trouble(instance: dg.DagsterInstance, home: Home, *, watch_deadline: bool = False) -> DayStates:
    """Settle finished runs, and store an alert for whatever has not been told."""

    def has_unread_news() -> bool:
        snapshot = Snapshot.load(home)
        inbox, listing = list_inbox(snapshot)
        return bool(inbox.changed(listing, snapshot.ledger))

    supervise(instance, home)
    runs = unfinished_runs(instance)
    held = {day for run in runs for day in days_of(run)} | {
        day for claim in claims(home) for day in claim.days
    }
    held |= _days_of_siblings(instance, runs)
    return review(home, held=held, watch_deadline=watch_deadline, has_unread_news=has_unread_news)


def _days_of_siblings(instance: dg.DagsterInstance, runs: Sequence[dg.DagsterRun]) -> set[date]:
    launches = {
        (tag, run.tags[tag])
        for run in runs
        for tag in ("dagster/backfill", "dagster/tick")
        if tag in run.tags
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


def alert_sensors(home: Home, loaded: Settings) -> list[dg.SensorDefinition]:
    def tell(instance: dg.DagsterInstance) -> None:
        settings, states = loaded, None
        try:
            settings = home.load_settings()
            states = look_for_trouble(instance, home, watch_deadline=True)
        except (
            PipelineError
        ) as error:  # Broken settings stop every run, so the last good ones carry the news.
            post_once(home, Wording(home, settings).notice("the pipeline cannot run", error.fault))
        wait_for(deliver(home, settings, states=states), _DELIVERY_WAIT_S)

    @dg.run_failure_sensor(monitor_all_code_locations=True, minimum_interval_seconds=5, default_status=_ON)
    def alert_on_failure(context: dg.RunFailureSensorContext) -> None:
        """Alert as soon as a run has failed for good."""
        tell(context.instance)

    # The failure sensor moves on even when it raises, and never sees a run from before its first tick.
    @dg.sensor(minimum_interval_seconds=TICK_S, default_status=_ON)
    def alert_outbox(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Deliver stored alerts until they arrive; watch for dead runs, unread files and the deadline."""
        tell(context.instance)
        return dg.SkipReason("This sensor sends alerts and launches no runs.")

    return [alert_on_failure, alert_outbox]


def report_sensor(home: Home) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=30, default_status=_ON)
    def refresh_report(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Keep report.html in the home folder current."""
        runs = unfinished_runs(context.instance)
        if len(days_in_flight(context.instance, home, runs)) > 1 or not is_report_stale(home):
            return dg.SkipReason("The report is current, or waits for a backfill to end.")
        with WorkerPair() as worker:
            worker.call(WRITE_REPORT, home, timeout_s=_REPORT_LIMIT_S)
        return dg.SkipReason("Wrote report.html.")

    return refresh_report
