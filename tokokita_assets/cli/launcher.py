"""Execute Dagster runs inside the command, in the same instance that the UI shows."""

import logging
import uuid
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import dagster as dg

from tokokita_assets.alerts.delivery import deliver
from tokokita_assets.cli.background import in_background
from tokokita_assets.cli.lines import say
from tokokita_assets.definitions import build_definitions
from tokokita_assets.defs.instance import open_instance
from tokokita_assets.defs.pipeline import force_config
from tokokita_assets.defs.runs import BUILD_DAYS, COMMAND_TAG, READ_INBOX, range_tags
from tokokita_assets.defs.supervision import supervise
from tokokita_assets.lake.home import Home
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import Worker, WorkerPair

_NO_CONSOLE_LOG = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_POLL_S = 0.5
_DAY_S = 86_400


@dataclass(frozen=True)
class Run:
    days: Sequence[date]
    """With none, the run only reads the inbox."""
    command: str
    force: bool
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


class Launcher:
    def __init__(self, home: Home, settings: Settings, worker: WorkerPair) -> None:
        warnings.simplefilter("ignore")  # Dagster's notes on its beta features are not the user's concern.
        self.home, self.settings, self.worker = home, settings, worker
        self.instance = open_instance(home, settings)
        self._definitions = build_definitions(home, settings, worker)
        self._definitions.resolve_job_def(BUILD_DAYS)  # Now, while the other core reads the inbox.
        self.on_day_done: Callable[[str, str], None] = lambda stage, day: None

    def supervise(self) -> None:
        supervise(self.instance, self.home)

    def execute(self, groups: Sequence[Sequence[date]], command: str, *, force: bool) -> None:
        """One run for each group of days, side by side. Ctrl-C, or Terminate in the UI, cancels them."""
        runs = [Run(days, command, force) for days in groups]
        # Two runs in one process deadlock in Dagster's set-up of logging, so each further run gets its own.
        hosts = [Worker() for _ in runs[1:]]
        futures = [in_background(partial(self.execute_here, runs[0]))] + [
            in_background(
                partial(host.call, _execute_apart, self.home, self.settings, run, timeout_s=20 * _DAY_S)
            )
            for host, run in zip(hosts, runs[1:], strict=True)
        ]
        try:
            while wait(futures, _POLL_S).not_done:
                statuses = {run.status for run in self._records(runs)}
                if statuses & {dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED}:
                    raise KeyboardInterrupt
            for future in futures:
                future.result()
        except KeyboardInterrupt:
            self._cancel(runs, [self.worker, *hosts], futures)
            raise
        finally:
            for host in hosts:
                host.stop()
            self.supervise()

    def execute_here(self, run: Run) -> None:
        self.instance.add_event_listener(run.id, partial(self._hear, []))
        self._definitions.resolve_job_def(BUILD_DAYS if run.days else READ_INBOX).execute_in_process(
            _NO_CONSOLE_LOG | force_config(run.force),
            self.instance,
            raise_on_error=False,
            run_id=run.id,
            tags={COMMAND_TAG: run.command, **(range_tags(run.days) if run.days else {})},
        )

    def _hear(self, failed_attempts: list[str], entry: dg.EventLogEntry) -> None:
        event = entry.dagster_event
        if event is None:
            if entry.level == logging.ERROR:
                failed_attempts.append(entry.user_message)
        elif event.is_step_materialization:
            self.on_day_done(event.step_key or "", event.partition or "")
        elif event.is_step_up_for_retry:  # A last attempt needs no line: the day's result says it.
            delay = event.step_retry_data.seconds_to_wait or 0
            say("\n".join([*failed_attempts, f"{event.step_key}: retrying in {delay:.1f} s"]))
            failed_attempts.clear()
            deliver(self.home, self.settings)

    def _records(self, runs: Sequence[Run]) -> Sequence[dg.DagsterRun]:
        return self.instance.get_runs(dg.RunsFilter(run_ids=[run.id for run in runs]))

    def _cancel(
        self, runs: Sequence[Run], workers: Sequence[Worker], futures: Sequence[Future[None]]
    ) -> None:
        for record in self._records(runs):
            if not record.is_finished and record.status != dg.DagsterRunStatus.CANCELING:
                self.instance.report_run_canceling(record, "The command was interrupted.")
        for worker in workers:
            worker.abandon()
        wait(futures, 1)
        for record in self._records(runs):  # One that sleeps before a retry ends with this process.
            if not record.is_finished:
                self.instance.report_run_canceled(record)


def _execute_apart(home: Home, settings: Settings, run: Run) -> None:
    with WorkerPair() as worker:
        Launcher(home, settings, worker).execute_here(run)
