"""The database asset. It has its own job and sensor, so a database that is down holds up no gold."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import dagster as dg

from tokokita_assets.database.loading import Loader
from tokokita_assets.database.record import (
    DATABASE_ASSET,
    LOAD_DATABASE,
    LoadFailure,
    LoadRecord,
    days_for_run,
    editing_record,
    is_partition,
    record_file,
)
from tokokita_assets.defs.internals.asset_events import forget_days, output_reports_nothing
from tokokita_assets.defs.jobs import run_tags
from tokokita_assets.defs.metadata import OWNER
from tokokita_assets.defs.pipeline import (
    EXPLAINED,
    PIPELINE,
    Pipeline,
    interrupts_are_final,
    no_day_was_picked,
)
from tokokita_assets.defs.policies import daily_partitions, retry_policy
from tokokita_assets.defs.runs import busy_days, range_tags, run_days, unfinished_runs
from tokokita_assets.defs.step import Events, attempts
from tokokita_assets.defs.watch import Lull
from tokokita_assets.errors import PipelineError, fault_of
from tokokita_assets.lake.files import stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import CLEAN, GOLD
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.phrases import counted, day_list
from tokokita_assets.questions.period import is_counted
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import Worker

_TICK_S, _LOOK_EVERY_S, _PAUSE_AFTER_STOP_S = 10, 600, 300
_IN_STEP = dg.SkipReason("The database holds every day as it is.")


def database_definitions(home: Home, settings: Settings) -> dg.Definitions:
    if not settings.database:
        return dg.Definitions()
    job = dg.define_asset_job(
        LOAD_DATABASE,
        [DATABASE_ASSET],
        description="Bring the database in step with a day or a range of days.",
        run_tags=run_tags(home),
    )
    return dg.Definitions(assets=[_asset(settings)], jobs=[job], sensors=[_sensor(home, job)])


def _asset(settings: Settings) -> dg.AssetsDefinition:
    @dg.asset(
        name=DATABASE_ASSET,
        deps=[CLEAN.name, GOLD.name],
        partitions_def=daily_partitions(settings),
        backfill_policy=dg.BackfillPolicy.single_run(),
        retry_policy=retry_policy(settings.policy.of("database")),
        group_name="database",
        kinds={"sql"},
        owners=[OWNER],
        dagster_type=cast(dg.DagsterType, dg.Nothing),
        output_required=False,
        required_resource_keys={PIPELINE},
        op_tags={"dagster/priority": -1},  # In a run of every asset, gold comes first.
    )
    def database_sales(context: dg.AssetExecutionContext) -> Events:
        """The valid lines of whole days in the table `penjualan`, and each day's state in `hari`."""
        with interrupts_are_final():
            yield from _load(context, settings)
        with output_reports_nothing(context.run):
            yield dg.Output(None)

    return database_sales


def _load(context: dg.AssetExecutionContext, loaded_with: Settings) -> Iterator[Any]:
    pipeline: Pipeline = getattr(context.resources, PIPELINE)
    home, (number, most) = pipeline.home, attempts(context.op_execution_context)
    settings = home.load_settings()
    if not settings.database:
        return
    if not (days := set(run_days(context.run))):
        raise no_day_was_picked()
    with editing_record(home, settings) as record:
        states = DayStates.load(
            home, read_files=True
        )  # Under the lock, so that no older view is loaded last.
        days = days.intersection([*states.known_days, *record.versions])
        outside = {day for day in record.days_behind(states) if not is_partition(loaded_with, day)}
        loads = Loader(home, settings, pipeline.worker).load(
            record, [states[day] for day in sorted(days | outside)], force=pipeline.force
        )
        without_lines = []
        try:
            for state, skipped in loads:
                if state.day in days and is_counted(state):
                    yield _materialization(state, skipped)
                elif state.day in days:
                    without_lines.append(state.day)
        except Exception as error:
            # With one code, an outage is one alert, whatever it looks like from run to run.
            fault = replace(fault_of(error), code="database")
            context.log.error(
                f"[{day_list(days)}] {DATABASE_ASSET} attempt {number} of {most} failed: {fault}"
            )
            if is_final := number == most or not fault.transient:
                runs = record.failure.runs + 1 if record.failure else 1
                record.failure = LoadFailure(
                    fault=fault, attempts=number, run_id=context.run.run_id, runs=runs
                )
            raise dg.Failure(str(fault), EXPLAINED, allow_retries=not is_final) from None
        record.failure = None
    forget_days(context.instance, DATABASE_ASSET, without_lines)
    if without_lines:
        context.log.info(
            f"Only a state was loaded for {day_list(without_lines)}, since no line counts there."
        )


def _materialization(state: DayState, skipped: bool) -> dg.AssetMaterialization:
    clean = state.record.builds[CLEAN.name]
    metadata = {
        "dagster/partition_row_count": clean.facts.count("valid"),
        "revenue": float(state.revenue or 0),
    }
    tags = {"dagster/data_version": clean.digest, "dagster/data_version_is_user_provided": "true"}
    description = "Skipped: already loaded." if skipped else None
    return dg.AssetMaterialization(DATABASE_ASSET, description, metadata, str(state.day), tags)


def _sensor(home: Home, job: Any) -> dg.SensorDefinition:
    lull = Lull(home)

    @dg.sensor(job=job, minimum_interval_seconds=_TICK_S, default_status=dg.DefaultSensorStatus.RUNNING)
    def database_catch_up(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Load the days that are new, restated or withdrawn, and catch up when the database is back."""
        try:
            if lull.goes_on(stamp_at(record_file(home))):
                return _IN_STEP
            if (result := _next_load(context.instance, home)) is _IN_STEP:
                lull.begin()
            return result
        except PipelineError as error:
            return dg.SkipReason(str(error))

    return database_catch_up


def _next_load(instance: dg.DagsterInstance, home: Home) -> dg.RunRequest | dg.SkipReason:
    runs = unfinished_runs(instance, home)
    busy, states = busy_days(instance, home, runs), DayStates.load(home, read_files=True)
    settings = states.snapshot.settings
    if not settings.database or any(run.job_name == LOAD_DATABASE for run in runs):
        return dg.SkipReason("A load is running." if settings.database else "No database is set.")
    record = LoadRecord.load(home, settings)
    failure = record.failure
    if failure and not failure.is_worth_another_run:
        return dg.SkipReason(f"The last load failed: {failure.fault}")
    if failure or time.time() - record.checked_at > _LOOK_EVERY_S:
        with Worker() as worker:
            if not Loader(home, settings, worker).answers() and failure:
                return dg.SkipReason(f"Waiting for the database: {failure.fault}")
        record = LoadRecord.load(home, settings)
    behind = record.days_behind(states)
    if not behind and not failure:
        return _IN_STEP
    # A day that is about to be built is loaded once, afterwards.
    ready = [day for day in behind if day not in busy and (states[day].failure or not states[day].needs_run)]
    if behind and not ready:
        return dg.SkipReason(f"Waiting for {counted(len(behind), 'day')} to be built.")
    if _was_just_stopped(instance, failure):
        return dg.SkipReason("The last load was cancelled or died, so the next waits a few minutes.")
    return dg.RunRequest(tags=range_tags(days_for_run(settings, ready)))


def _was_just_stopped(instance: dg.DagsterInstance, failure: LoadFailure | None) -> bool:
    return any(
        last.dagster_run.is_failure_or_canceled
        and last.dagster_run.run_id != (failure and failure.run_id)
        and time.time() - last.update_timestamp.timestamp() < _PAUSE_AFTER_STOP_S
        for last in instance.get_run_records(dg.RunsFilter(job_name=LOAD_DATABASE), limit=1)
    )
