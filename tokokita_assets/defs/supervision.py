"""Fail runs whose process has died, and record what every unsuccessful run left undone."""

import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Literal

import dagster as dg
from pydantic import Field

from tokokita_assets.alerts.outbox import post_once
from tokokita_assets.alerts.wording import Wording
from tokokita_assets.defs.pipeline import force_config
from tokokita_assets.defs.runs import (
    COMMAND_TAG,
    DIED_TAG,
    EXPLAINED_TAG,
    READ_INBOX,
    days_of,
    unfinished_runs,
)
from tokokita_assets.errors import Fault
from tokokita_assets.lake.failures import Failure
from tokokita_assets.lake.files import clear_abandoned_drafts
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims, drop_claim, lock
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import STAGES
from tokokita_assets.lake.stored import Stored

Status, EventType = dg.DagsterRunStatus, dg.DagsterEventType
RUN_DIED = Fault(
    "run_died",
    "the run's process was killed, or its machine went down",
    "nothing, if it happens once: the days are picked up again. Otherwise check the machine's memory",
    transient=True,
)
_CANCELLED = Fault("cancelled", "its run was cancelled", "run the day again")
_INTERRUPTED = Fault("interrupted", "its run ended before this stage", "run the day again")
# A run takes its claim a moment after it starts and drops it a moment before it ends.
_UNCLAIMED_GRACE_S = 60
_LOOK_BACK = timedelta(days=14)


class _Settled(Stored):
    run_ids: list[str] = Field(default_factory=list)


def supervise(instance: dg.DagsterInstance, home: Home, *, after_shutdown: bool = False) -> None:
    """`after_shutdown` says that the dead runs were stopped on purpose, so they are no cause for alarm."""
    with lock(home, "supervision"):
        _fail_dead_runs(instance, home)
        clear_abandoned_drafts(home.root, home.state / "failures", home.state / "claims")
        path = home.state / "settled_runs.json"
        settled = (_Settled.read(path) or _Settled()).run_ids
        since = datetime.now(UTC) - _LOOK_BACK
        ended = instance.get_run_ids(
            dg.RunsFilter(statuses=[Status.FAILURE, Status.CANCELED], updated_after=since)
        )
        if unsettled := set(ended) - set(settled):
            snapshot = Snapshot.load(home)
            for run in reversed(instance.get_runs(dg.RunsFilter(run_ids=list(unsettled)))):
                _settle(instance, snapshot, run, after_shutdown)
            _Settled(run_ids=list(ended)).write(path)


def _fail_dead_runs(instance: dg.DagsterInstance, home: Home) -> None:
    runs = unfinished_runs(instance)
    alive = {claim.name: claim.alive for claim in claims(home)}
    for listed in runs:
        if command := listed.tags.get(COMMAND_TAG):
            dead = not alive.get(command)
        elif listed.run_id in alive:
            dead = not alive[listed.run_id]
        else:
            ours = listed.job_name == READ_INBOX or bool(
                days_of(listed) and _planned_stages(instance, listed)
            )
            dead = (
                listed.status in (Status.STARTED, Status.CANCELING) and ours and _is_silent(instance, listed)
            )
        run = instance.get_run_by_id(listed.run_id) if dead else None
        if run and run.status == Status.CANCELING:
            instance.report_run_canceled(run)
        elif run and not run.is_finished:
            instance.add_run_tags(run.run_id, {DIED_TAG: run.run_id})
            instance.report_run_failed(run, str(RUN_DIED))
    for name in (name for name, is_alive in alive.items() if not is_alive):
        if instance.has_run(name):  # Dagster's code server may have failed the run first.
            instance.add_run_tags(name, {DIED_TAG: name})
        drop_claim(home, name)


def _is_silent(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    records = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return bool(records) and time.time() - records[0].timestamp > _UNCLAIMED_GRACE_S


def _events(
    instance: dg.DagsterInstance, run: dg.DagsterRun, kind: dg.DagsterEventType
) -> Iterator[dg.DagsterEvent]:
    return (entry.get_dagster_event() for entry in instance.all_logs(run.run_id, of_type=kind))


def _planned_stages(instance: dg.DagsterInstance, run: dg.DagsterRun) -> list[str]:
    planned = {event.asset_key for event in _events(instance, run, EventType.ASSET_MATERIALIZATION_PLANNED)}
    return [name for name in STAGES if dg.AssetKey(name) in planned]


def _settle(
    instance: dg.DagsterInstance, snapshot: Snapshot, run: dg.DagsterRun, after_shutdown: bool
) -> None:
    stages = _planned_stages(instance, run)
    reported = {
        (event.step_key, event.partition) for event in _events(instance, run, EventType.ASSET_MATERIALIZATION)
    }
    undone = {
        day: stage
        for day in days_of(run)
        if (stage := next((name for name in stages if (name, str(day)) not in reported), None))
    }
    died, explained = (run.tags.get(tag) == run.run_id for tag in (DIED_TAG, EXPLAINED_TAG))

    kind: Literal["failed", "cancelled", "interrupted"]
    if run.status == Status.CANCELED:
        kind, fault = "cancelled", _CANCELLED
    elif after_shutdown or (explained and not died):
        kind, fault = "interrupted", _INTERRUPTED
    else:
        kind, fault = "failed", RUN_DIED if died else _unexplained(instance, run)
        if not undone:
            is_named_job = not run.job_name.startswith("__")
            title = f"a run of {run.job_name} failed" if is_named_job else "a materialization failed"
            post_once(
                snapshot.home,
                Wording(snapshot.home, snapshot.settings).notice(title, fault, run.run_id),
            )
    for day, stage in undone.items():
        _mark(snapshot, run, day, stage, kind, fault)


def _mark(
    snapshot: Snapshot,
    run: dg.DagsterRun,
    day: date,
    stage: str,
    kind: Literal["failed", "cancelled", "interrupted"],
    fault: Fault,
) -> None:
    earlier, inputs = Failure.load(snapshot.home, day), snapshot.day_inputs(day)
    if earlier:
        own = earlier.run_id == run.run_id and (
            earlier.final or (kind == "interrupted" and run.tags.get(DIED_TAG) is None)
        )
        lasting = earlier.kind == "failed" and not earlier.fault.transient and earlier.inputs == inputs
        if own or lasting:
            return
    config = run.run_config.get("resources") or {}
    Failure(
        kind=kind,
        stage=stage,
        fault=fault,
        inputs=inputs,
        run_id=run.run_id,
        at=time.time(),
        force=config == force_config(True)["resources"],
        repeated=bool(earlier and earlier.kind == "failed" and earlier.fault.code == fault.code),
    ).save(snapshot.home, day)


def _unexplained(instance: dg.DagsterInstance, run: dg.DagsterRun) -> Fault:
    """Only the type of a foreign error is told, since its text could hold anything."""
    cause = "the run could not start, or was interrupted"
    for event in _events(instance, run, EventType.STEP_FAILURE):
        error = event.step_failure_data.error
        while error and error.cause:
            error = error.cause
        cause = f"the step {event.step_key} raised {error.cls_name if error else 'an error'}"
    return Fault("run_failed", cause, "read the run's log in the UI", transient=True)
