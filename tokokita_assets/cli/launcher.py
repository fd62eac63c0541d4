"""Execute Dagster runs inside the command, in the same instance that the UI shows."""

import logging
import uuid
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial

import dagster as dg

from tokokita_assets.alerts.delivery import deliver
from tokokita_assets.cli.lines import say
from tokokita_assets.definitions import build_definitions
from tokokita_assets.defs.instance import open_instance
from tokokita_assets.defs.internals.runs import execute_in_location
from tokokita_assets.defs.metadata import read_observation
from tokokita_assets.defs.pipeline import force_config
from tokokita_assets.defs.runs import BUILD_DAYS, COMMAND_TAG, READ_INBOX, range_tags
from tokokita_assets.defs.supervision import supervise
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.schedule import NextRun
from tokokita_assets.settings import Settings
from tokokita_assets.stages.reading import InboxRead
from tokokita_assets.threads import in_background
from tokokita_assets.timeouts import Worker, WorkerPair

_NO_CONSOLE_LOG = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_POLL_S = 0.5
_DAY_S = 86_400


@dataclass(frozen=True)
class Run:
    work: NextRun
    command: str
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


class Launcher:
    def __init__(self, home: Home, settings: Settings, worker: WorkerPair) -> None:
        warnings.simplefilter("ignore")  # Dagster's notes on its beta features are not the user's concern.
        self.home, self.settings, self.worker = home, settings, worker
        self.instance = open_instance(home, settings)
        self._definitions = build_definitions(home, settings, worker)
        self.on_day_done: Callable[[str, str], None] = lambda stage, day: None

    def supervise(self) -> None:
        supervise(self.instance, self.home)

    def show_read(self, read: InboxRead) -> None:
        for observation in read_observation(read):
            self.instance.report_runless_asset_event(observation)

    def load_definitions(self, settings: Settings) -> None:
        """Their partitions start at the first day of `settings`, which a read of the inbox can move."""
        if settings.first_day != self.settings.first_day:
            self.settings, self._definitions = settings, build_definitions(self.home, settings, self.worker)
        self._definitions.resolve_job_def(BUILD_DAYS)

    def execute(self, works: Sequence[NextRun], command: str) -> None:
        """These runs, side by side. Ctrl-C, or Terminate in the UI, cancels them."""
        self.supervise()  # Settled later, a run that died earlier would fail the days that these build.
        runs = [Run(work, command) for work in works]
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
        days = run.work.days
        execute_in_location(
            self.instance,
            self._definitions.resolve_job_def(run.work.job or (BUILD_DAYS if days else READ_INBOX)),
            run_id=run.id,
            config=_NO_CONSOLE_LOG | force_config(run.work.force),
            tags={COMMAND_TAG: run.command, **(range_tags(days) if days else {})},
            listener=partial(self._hear, []),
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
