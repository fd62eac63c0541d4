"""Fail runs whose process has died, and record what every unsuccessful run left undone."""

import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

import dagster as dg
from pydantic import Field

from tokokita_assets.alerts.outbox import post_once
from tokokita_assets.alerts.wording import Wording
from tokokita_assets.defs.internals.runs import planned_steps
from tokokita_assets.defs.pipeline import EXPLAINED, is_forced
from tokokita_assets.defs.runs import DIED_TAG, READ_INBOX, command_of, days_of, own_runs, unfinished_runs
from tokokita_assets.errors import Fault
from tokokita_assets.lake import failures
from tokokita_assets.lake.files import clear_abandoned_drafts
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims, drop_claim, lock
from tokokita_assets.lake.schedule import is_passed_over
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import STAGES
from tokokita_assets.lake.stored import Stored

Status, EventType = dg.DagsterRunStatus, dg.DagsterEventType
RUN_DIED = Fault(
    failures.RUN_DIED,
    "the run's process was killed, or its machine went down",
    "nothing, if it happens once: the days are picked up again. Otherwise check the machine's memory",
    transient=True,
)
_CANCELLED = Fault(failures.CANCELLED, "its run was cancelled", "run the day again")
_INTERRUPTED = Fault(failures.INTERRUPTED, "its run ended before this stage", "run the day again")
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
            snapshot, runs = Snapshot.load(home), instance.get_runs(dg.RunsFilter(run_ids=list(unsettled)))
            for run in reversed(own_runs(instance, home, runs)):
                _settle(instance, snapshot, run, after_shutdown)
            _Settled(run_ids=list(ended)).write(path)


def _fail_dead_runs(instance: dg.DagsterInstance, home: Home) -> None:
    runs = unfinished_runs(instance, home)
    alive = {claim.name: claim.alive for claim in claims(home)}
    for listed in runs:
        if command := command_of(listed):
            dead = not alive.get(command)
        elif listed.run_id in alive:
            dead = not alive[listed.run_id]
        else:
            ours = listed.job_name == READ_INBOX or bool(_planned_stages(instance, listed))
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
    steps = planned_steps(instance, run)
    return [name for name in STAGES if name in steps]


def _settle(
    instance: dg.DagsterInstance, snapshot: Snapshot, run: dg.DagsterRun, after_shutdown: bool
) -> None:
    if _planned_stages(instance, run) and not days_of(run):
        return  # Whoever launched it with no partition has been told to pick one.
    kind: failures.Kind
    if run.status == Status.CANCELED:
        kind, fault = "cancelled", _CANCELLED
    elif unexplained := RUN_DIED if run.tags.get(DIED_TAG) == run.run_id else _unexplained(instance, run):
        kind, fault = ("interrupted", _INTERRUPTED) if after_shutdown else ("failed", unexplained)
    else:
        return

    undone = _undone(instance, snapshot, run)
    if kind == "failed" and not undone:
        is_named_job = not run.job_name.startswith("__")
        title = f"a run of {run.job_name} failed" if is_named_job else "a materialization failed"
        post_once(snapshot.home, Wording(snapshot.home, snapshot.settings).notice(title, fault, run.run_id))
    for day, stage in undone.items():
        failures.Failure(
            kind=kind,
            stage=stage,
            fault=fault,
            inputs=snapshot.day_inputs(day),
            run_id=run.run_id,
            force=is_forced(run),
        ).save(snapshot.home, day)


def _undone(instance: dg.DagsterInstance, snapshot: Snapshot, run: dg.DagsterRun) -> dict[date, str]:
    """Each day that the run did not finish, with the first stage that said nothing of it."""
    stages, days = _planned_stages(instance, run), days_of(run)
    reported = {
        (event.step_key, event.partition)
        for kind in (EventType.ASSET_MATERIALIZATION, EventType.ASSET_OBSERVATION)
        for event in _events(instance, run, kind)
    }
    return {
        day: stage
        for day in days
        if len(days) == 1 or not is_passed_over(snapshot, day)
        if (stage := next((name for name in stages if (name, str(day)) not in reported), None))
    }


def _unexplained(instance: dg.DagsterInstance, run: dg.DagsterRun) -> Fault | None:
    """None if each failed step stored its cause. Of a foreign error only the type is safe to tell."""
    events = list(_events(instance, run, EventType.STEP_FAILURE))
    cause = None if events else "the run could not start, or was interrupted"
    for event in events:
        error, raised = event.step_failure_data.error, event.step_failure_data.user_failure_data
        while error and error.cause:
            error = error.cause
        if not (raised and EXPLAINED.keys() <= raised.metadata.keys()):
            cause = f"the step {event.step_key} raised {error.cls_name if error else 'an error'}"
    return (
        Fault(failures.RUN_FAILED, cause, "read the run's log in the UI", transient=True) if cause else None
    )
