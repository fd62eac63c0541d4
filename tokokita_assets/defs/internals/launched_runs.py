"""Execute a launched run in this process, on one machine or on a cluster's worker.

Dagster ties a run to the code server or the Celery task that started it: when that is lost, the run
cannot be stopped, or never starts. Here a run watches its own record for Terminate, and a launch may be
repeated, since only the first process to claim the run executes it.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Event, Thread

import dagster as dg
from dagster._core.storage.dagster_run import CANCELABLE_RUN_STATUSES
from dagster._utils import send_interrupt
from dagster._utils.interrupts import capture_interrupts

from tokokita_assets.defs.runs import HOME_TAG
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claim, claims, lock

Status = dg.DagsterRunStatus
_POLL_S = 0.5
_UNCLAIMED_S = 20
_MOST_LAUNCHES = 25


def execute_launched_run(run_id: str) -> None:
    from dagster._cli.api import _execute_run_command_body  # Only a run's process needs its weight.

    with dg.DagsterInstance.get() as instance, capture_interrupts(), ExitStack() as held:
        home = _home_of(instance.get_run_by_id(run_id), Home.locate())
        os.environ["TOKOKITA_HOME"] = str(home.root)
        with lock(home, "launch"):
            run = instance.get_run_by_id(run_id)
            if not run or run_id in _claimed(home):
                return
            if run.status == Status.CANCELING:
                instance.report_run_canceled(run)
            if run.status != Status.STARTING:
                return
            held.enter_context(claim(home, run_id))
        with _interrupted_on_terminate(instance, run_id):
            _execute_run_command_body(run_id, instance, lambda _: None, set_exit_code_on_failure=False)
        # Dagster ignores a run that was terminated while its definitions were loading.
        if (run := instance.get_run_by_id(run_id)) and run.status == Status.CANCELING:
            instance.report_run_canceled(run)


@contextmanager
def _interrupted_on_terminate(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    ended = Event()

    def watch() -> None:
        while not ended.wait(_POLL_S):
            with suppress(Exception):  # The database may be away for a moment.
                run = instance.get_run_by_id(run_id)
                if not run or run.status in (Status.CANCELING, Status.CANCELED):
                    send_interrupt()
                    return

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def offer_terminate_while_starting() -> None:
    """Dagster does not, but on a cluster that is the status of every run that waits for a worker."""
    CANCELABLE_RUN_STATUSES.append(Status.STARTING)


def cancel_if_unclaimed(instance: dg.DagsterInstance, home: Home, run_id: str) -> None:
    """Terminate for a run that no process has taken up, and that therefore cannot end itself."""
    with lock(home, "launch"):
        record = instance.get_run_record_by_id(run_id)
        is_waiting = record and record.start_time is None and run_id not in _claimed(home)
        if record and is_waiting and record.dagster_run.status == Status.CANCELING:
            instance.report_run_canceled(record.dagster_run)


def requeue_lost_launches(instance: dg.DagsterInstance, home: Home, after_s: float = _UNCLAIMED_S) -> None:
    """Put back in the queue the runs that were launched, but that no process has taken up."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=[Status.STARTING])):
        run_id = record.dagster_run.run_id
        launches = instance.all_logs(run_id, of_type=dg.DagsterEventType.RUN_STARTING)
        if _home_of(record.dagster_run, home) != home:
            continue
        if not launches or abs(time.time() - launches[-1].timestamp) < after_s:
            continue
        with lock(home, "launch"):
            run = instance.get_run_by_id(run_id)
            if not run or run.status != Status.STARTING or run_id in _claimed(home):
                continue
            if len(launches) >= _MOST_LAUNCHES:
                instance.report_run_failed(run, f"No process took the run up in {len(launches)} launches.")
            else:
                instance.report_engine_event("The launch was lost, so the run is queued again.", run)
                instance.report_dagster_event(dg.DagsterEvent.job_enqueue(run), run_id)


def _home_of(run: dg.DagsterRun | None, own: Home) -> Home:
    """Homes that share an instance share its queue, so a launched run may be another's."""
    name = run.tags.get(HOME_TAG) if run and not run.parent_run_id else None
    return Home.locate(name) if name and Home.locate(name).root.exists() else own


def _claimed(home: Home) -> set[str]:
    return {found.name for found in claims(home) if found.alive}
