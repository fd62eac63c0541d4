"""The two jobs, and the nightly schedule."""

from datetime import date
from typing import Any

import dagster as dg

from tokokita_assets.days import ONE_DAY
from tokokita_assets.defs.pipeline import PIPELINE, Pipeline, interrupts_are_final
from tokokita_assets.defs.policies import retry_policy
from tokokita_assets.defs.runs import (
    BUILD_DAYS,
    EXPLAINED_TAG,
    OUR_ASSETS,
    READ_INBOX,
    days_in_flight,
    quiet_seconds,
    unfinished_runs,
)
from tokokita_assets.defs.step import attempts
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.settings import Settings

# Each stage has its own policy. Retrying whole runs as well would multiply the attempts.
_NO_RUN_RETRIES = {"dagster/retry_on_asset_or_op_failure": "false"}


def build_days_job() -> Any:  # Dagster does not export the type of an unresolved asset job.
    return dg.define_asset_job(
        BUILD_DAYS,
        dg.AssetSelection.assets(*sorted(OUR_ASSETS)),
        description="Build raw, clean and gold for a day or a range of days.",
        run_tags=_NO_RUN_RETRIES,
    )


def read_inbox_job(settings: Settings) -> dg.JobDefinition:
    policy = settings.policy.of("raw")

    @dg.op(retry_policy=retry_policy(policy), required_resource_keys={PIPELINE}, out=dg.Out(dg.Nothing))
    def read_files(context: dg.OpExecutionContext) -> None:
        pipeline: Pipeline = getattr(context.resources, PIPELINE)
        number, most = attempts(context)
        with interrupts_are_final():
            snapshot = Snapshot.load(pipeline.home)
            inbox = Inbox(snapshot.home, snapshot.settings, pipeline.worker, policy.timeout_s)
            # A stuck file that is named for a day is retried by that day's run.
            ledger = inbox.read(
                inbox.look(), insist=lambda day: not snapshot.is_due(day), quiet_s=quiet_seconds(context.run)
            )
        unread = Snapshot(snapshot.home, snapshot.settings, ledger).unread_without_day()
        for problem in unread.values():
            context.log.error(f"reading the inbox, attempt {number} of {most} failed: {problem.fault}")
        if stuck := {name: problem.fault for name, problem in unread.items() if problem.fault.transient}:
            inbox.note_attempt(stuck, number, context.run_id, final=number == most)
            context.instance.add_run_tags(context.run_id, {EXPLAINED_TAG: context.run_id})
            raise dg.Failure("\n".join(map(str, stuck.values())))

    @dg.job(name=READ_INBOX, run_tags=_NO_RUN_RETRIES, executor_def=dg.in_process_executor)
    def read_inbox() -> None:
        """Read new inbox files, to learn which days they cover."""
        read_files()

    return read_inbox


def nightly_schedule(home: Home, settings: Settings, job: Any) -> dg.ScheduleDefinition:
    @dg.schedule(
        cron_schedule=f"{settings.run_at.minute} {settings.run_at.hour} * * *",
        execution_timezone=settings.timezone,
        job=job,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Build yesterday."""
        day = context.scheduled_execution_time.astimezone(settings.zone).date() - ONE_DAY
        if day < (settings.start_date or date(2024, 1, 1)):
            return dg.SkipReason(f"{day} is before start_date.")
        if day in days_in_flight(context.instance, home, unfinished_runs(context.instance)):
            return dg.SkipReason(f"{day} is being built already.")
        return dg.RunRequest(partition_key=str(day))

    return nightly
