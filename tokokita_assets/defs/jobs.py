"""The two jobs, and the nightly schedule."""

from datetime import date
from typing import Any

import dagster as dg

from tokokita_assets.days import ONE_DAY
from tokokita_assets.defs.internals.asset_events import OWN_ASSET_EVENTS
from tokokita_assets.defs.metadata import read_observation
from tokokita_assets.defs.pipeline import EXPLAINED, PIPELINE, Pipeline, interrupts_are_final
from tokokita_assets.defs.policies import retry_policy
from tokokita_assets.defs.runs import (
    BUILD_DAYS,
    HOME_TAG,
    OUR_ASSETS,
    READ_INBOX,
    busy_days,
    is_automatic,
    quiet_seconds,
    unfinished_runs,
)
from tokokita_assets.defs.step import attempts
from tokokita_assets.defs.watch import InboxWatch
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.settings import Settings
from tokokita_assets.stages.reading import read_inbox


def run_tags(home: Home) -> dict[str, str]:
    # Each stage has its own policy. Retrying whole runs as well would multiply the attempts.
    return {HOME_TAG: str(home.root), "dagster/retry_on_asset_or_op_failure": "false"}


def build_days_job(home: Home) -> Any:  # Dagster does not export the type of an unresolved asset job.
    return dg.define_asset_job(
        BUILD_DAYS,
        dg.AssetSelection.assets(*sorted(OUR_ASSETS)),
        description="Build raw, clean and gold for a day or a range of days.",
        run_tags=run_tags(home) | OWN_ASSET_EVENTS,
    )


def read_inbox_job(home: Home, settings: Settings) -> dg.JobDefinition:
    policy = settings.policy.of("raw")

    @dg.op(retry_policy=retry_policy(policy), required_resource_keys={PIPELINE}, out=dg.Out(dg.Nothing))
    def read_files(context: dg.OpExecutionContext) -> None:
        pipeline: Pipeline = getattr(context.resources, PIPELINE)
        number, most = attempts(context)
        with interrupts_are_final():
            snapshot = Snapshot.load(home)
            inbox = Inbox(home, snapshot.settings, pipeline.worker, policy.timeout_s)
            # A stuck file that is named for a day is retried by that day's run.
            read = read_inbox(
                inbox,
                inbox.look(),
                insist=lambda day: not snapshot.is_due(day),
                quiet_s=quiet_seconds(context.run),
                oldest_first=is_automatic(context.run),
            )
        for observation in read_observation(read):
            context.log_event(observation)
        faults = {name: unread.fault for name, unread in Snapshot.load(home).unread_without_day().items()}
        for fault in faults.values():
            context.log.error(f"reading the inbox, attempt {number} of {most} failed: {fault}")
        stuck = {name for name, fault in faults.items() if fault.transient}
        if faults.keys() - stuck:
            inbox.note_attempt(faults.keys() - stuck, 1, context.run_id, final=True)
        if stuck:
            inbox.note_attempt(stuck, number, context.run_id, final=number == most)
        if faults:
            message = "\n".join(map(str, faults.values()))
            raise dg.Failure(message, EXPLAINED, allow_retries=bool(stuck) and number < most)

    @dg.job(name=READ_INBOX, run_tags=run_tags(home), executor_def=dg.in_process_executor)
    def job() -> None:
        """Read new inbox files, to learn which days they cover. It fails while one cannot be read."""
        read_files()

    return job


def nightly_schedule(watch: InboxWatch, settings: Settings, job: Any) -> dg.ScheduleDefinition:
    home = watch.home

    @dg.schedule(
        cron_schedule=f"{settings.run_at.minute} {settings.run_at.hour} * * *",
        execution_timezone=settings.timezone,
        job=job,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Build yesterday."""
        day = context.scheduled_execution_time.astimezone(settings.zone).date() - ONE_DAY
        if day < settings.first_day:
            return dg.SkipReason(f"{day} is before the first day, {settings.first_day}.")
        if day in busy_days(context.instance, home, unfinished_runs(context.instance, home)):
            return dg.SkipReason(f"{day} is being built already.")
        states = DayStates.load(home)
        if (why := _why_a_run_is_useless(states, day)) and not watch.has_news(states.snapshot.ledger):
            return dg.SkipReason(f"No run for {day}: {why}")
        return dg.RunRequest(partition_key=str(day))

    return nightly


def _why_a_run_is_useless(states: DayStates, day: date) -> str | None:
    snapshot, state = states.snapshot, states[day]
    if snapshot.must_wait(day):
        return None
    if state.failure and state.failure.kind == "failed" and not state.failure.fault.transient:
        return f"it would fail as before. {state.failure.fault}"
    if not snapshot.is_whole(day) and not state.needs_run:
        why = f"it {snapshot.why_not_whole(day)}" if state.waits_for else snapshot.why_not_whole(day)
        return f"{why}. Catch-up builds it when the export arrives."
    return None
