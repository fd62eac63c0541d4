"""Run a stage as a Dagster step over a range of days, keeping the days apart.

Each good day is reported as soon as it is published. If some days fail, the step fails after the
rest are done: those days turn red, and the others are launched again for their later stages.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date

import dagster as dg

from tokokita_assets.alerts.outbox import post_once
from tokokita_assets.alerts.wording import Problem, Wording
from tokokita_assets.defs.metadata import materialization
from tokokita_assets.defs.pipeline import PIPELINE, Pipeline, interrupts_are_final
from tokokita_assets.defs.runs import EXPLAINED_TAG, quiet_seconds
from tokokita_assets.errors import Fault, PipelineError
from tokokita_assets.lake.failures import Failure
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import Stage
from tokokita_assets.phrases import counted, day_list
from tokokita_assets.stages.attempt import Attempt
from tokokita_assets.stages.outcome import BEHIND, WITHDRAWN, Done

Events = Iterator[dg.AssetMaterialization | dg.Output[None]]
_DAYS_IN_SUMMARY = 5


def attempts(context: dg.OpExecutionContext) -> tuple[int, int]:
    """This attempt's number, and how many there may be."""
    policy = context.op_def.retry_policy
    return context.retry_number + 1, (policy.max_retries if policy else 0) + 1


def run_stage(context: dg.AssetExecutionContext, stage: Stage, *, timeout_s: float) -> Events:
    pipeline: Pipeline = getattr(context.resources, PIPELINE)
    home, decided = pipeline.home, pipeline.decided[stage.name]
    days = [day for day in map(date.fromisoformat, context.partition_keys) if day not in decided]
    number, most = attempts(context.op_execution_context)
    context.log.info(
        f"{stage.name}: attempt {number} of {most} at {day_list(days)}, limit {timeout_s:g} s a day"
    )
    faults = {day: fault for day, fault in decided.items() if fault}

    with interrupts_are_final():
        try:
            snapshot, earlier = Snapshot.load(home), Failure.load_all(home)
        except PipelineError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        attempt = Attempt(
            snapshot, pipeline.worker, stage, timeout_s, pipeline.force, quiet_seconds(context.run)
        )
        upstream_event = _latest_event(context.instance, stage.upstream)
        for outcome in attempt.outcomes(days):
            day = outcome.day
            if isinstance(outcome, Done):
                decided[day] = None
                yield materialization(home, stage, outcome, upstream_event)
                if day in earlier or number > 1:
                    _clear_failure(pipeline, stage, day)
                continue
            fault = faults[day] = outcome.fault
            if not fault.transient:
                decided[day] = fault
            context.log.error(f"[{day}] {stage.name} attempt {number} of {most} failed: {fault}")
            _record_failure(context, attempt, day, fault, number, final=not fault.transient or number == most)

    if faults:
        raise _step_failure(context, attempt.snapshot, stage, faults, number, most)
    with _own_asset_events(context.run):
        yield dg.Output(None)


def _latest_event(instance: dg.DagsterInstance, stage: Stage | None) -> int | None:
    records = instance.fetch_materializations(dg.AssetKey(stage.name), limit=1).records if stage else []
    return records[0].storage_id if records else None


@contextmanager
def _own_asset_events(run: dg.DagsterRun) -> Iterator[None]:
    """Keep the output from reporting the range again, which would give all its days one data version.

    The tag is set on this process's copy of the run only, so other assets are reported as usual.
    """
    tags: dict[str, str] = run.tags  # type: ignore[assignment]
    tags["dagster/defer_asset_events"] = "true"
    try:
        yield
    finally:
        del tags["dagster/defer_asset_events"]


def _clear_failure(pipeline: Pipeline, stage: Stage, day: date) -> None:
    if (failure := Failure.load(pipeline.home, day)) and failure.stage == stage.name:
        Failure.delete(pipeline.home, day)


def _record_failure(
    context: dg.AssetExecutionContext, attempt: Attempt, day: date, fault: Fault, number: int, *, final: bool
) -> None:
    snapshot = attempt.snapshot
    inputs = snapshot.day_inputs(day)
    earlier = Failure.load(snapshot.home, day)
    follows_from_earlier = (
        earlier and earlier.stage != attempt.stage.name and fault.code in (BEHIND, earlier.fault.code)
    )
    if (
        attempt.stage.upstream
        and follows_from_earlier
        and earlier
        and (earlier.kind, earlier.inputs) == ("failed", inputs)
    ):
        return  # The earlier stage's own failure says more.
    Failure(
        kind="interrupted" if fault.code == BEHIND else "cancelled" if fault.code == WITHDRAWN else "failed",
        stage=attempt.stage.name,
        fault=fault,
        inputs=inputs,
        run_id=context.run.run_id,
        at=time.time(),
        attempts=number,
        final=final and not _nightly_run_is_still_to_come(context.run, snapshot, day, fault),
        force=attempt.force,
    ).save(snapshot.home, day)


def _nightly_run_is_still_to_come(run: dg.DagsterRun, snapshot: Snapshot, day: date, fault: Fault) -> bool:
    """Catch-up starts on a day when its first source arrives. The others have until `run_at`."""
    early = day == snapshot.settings.yesterday() and not snapshot.settings.is_past(snapshot.settings.run_at)
    return early and fault.code.startswith("missing") and "dagster/sensor_name" in run.tags


def _step_failure(
    context: dg.AssetExecutionContext,
    snapshot: Snapshot,
    stage: Stage,
    faults: Mapping[date, Fault],
    number: int,
    most: int,
) -> dg.Failure:
    passing = {day: fault for day, fault in faults.items() if fault.transient}
    run_id = context.run.run_id
    if not passing or number == most:
        context.instance.add_run_tags(run_id, {EXPLAINED_TAG: run_id})
    elif snapshot.settings.alerts.on_retry:
        problems = [
            Problem(str(day), stage.name, fault, number, run_id) for day, fault in sorted(passing.items())
        ]
        post_once(snapshot.home, Wording(snapshot.home, snapshot.settings).retry(problems))
    lines = [f"[{day}] {fault}" for day, fault in sorted(faults.items())[:_DAYS_IN_SUMMARY]]
    heading = f"{stage.name} failed for {counted(len(faults), 'day')}: {day_list(faults)}"
    return dg.Failure("\n".join([heading, *lines]), allow_retries=bool(passing))
