"""Execute Dagster runs inside the command, in the same instance that the UI shows."""

import logging
import uuid
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from datetime import date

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
from tokokita_assets.timeouts import Crew

_NO_CONSOLE_LOG = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_POLL_S = 0.5


@dataclass
class Run:
    days: Sequence[date]
    """None of them means a run that only reads the inbox."""
    worker: Crew
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    failed_attempts: list[str] = field(default_factory=list)


class Launcher:
    def __init__(self, home: Home, settings: Settings, worker: Crew) -> None:
        warnings.simplefilter(
            "ignore"
        )  # Dagster's notes on its own beta features are not the user's concern.
        self.home, self.settings, self.worker = home, settings, worker
        self.instance = open_instance(home, settings)
        self._build_days = self._job(BUILD_DAYS, worker)
        self.on_day_done: Callable[[str, str], None] = lambda stage, day: None

    def _job(self, name: str, worker: Crew) -> dg.JobDefinition:
        return build_definitions(self.home, self.settings, worker).resolve_job_def(name)

    def supervise(self) -> None:
        supervise(self.instance, self.home)

    def execute(self, groups: Sequence[Sequence[date]], command: str, *, force: bool) -> None:
        """One run for each group of days, side by side. Ctrl-C, or Terminate in the UI, cancels them."""
        runs = [Run(days, Crew() if index else self.worker) for index, days in enumerate(groups)]
        futures = [self._start(run, command, force) for run in runs]
        try:
            while wait(futures, _POLL_S).not_done:
                statuses = {run.status for run in self._records(runs)}
                if statuses & {dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED}:
                    raise KeyboardInterrupt
            for future in futures:
                future.result()
        except KeyboardInterrupt:
            self._cancel(runs, futures)
            raise
        finally:
            for run in runs[1:]:
                run.worker.abandon()
            self.supervise()

    def _start(self, run: Run, command: str, force: bool) -> Future[object]:
        warm = run.days and run.worker is self.worker
        job = self._build_days if warm else self._job(BUILD_DAYS if run.days else READ_INBOX, run.worker)
        self.instance.add_event_listener(run.id, lambda entry: self._hear(run, entry))
        return in_background(
            lambda: job.execute_in_process(
                _NO_CONSOLE_LOG | force_config(force),
                self.instance,
                raise_on_error=False,
                run_id=run.id,
                tags={COMMAND_TAG: command, **(range_tags(run.days) if run.days else {})},
            )
        )

    def _hear(self, run: Run, entry: dg.EventLogEntry) -> None:
        event = entry.dagster_event
        if event is None:
            if entry.level == logging.ERROR:
                run.failed_attempts.append(entry.user_message)
        elif event.is_step_materialization:
            self.on_day_done(event.step_key or "", event.partition or "")
        elif event.is_step_up_for_retry:  # A last attempt needs no line: the day's result says it.
            delay = event.step_retry_data.seconds_to_wait or 0
            say("\n".join([*run.failed_attempts, f"{event.step_key}: retrying in {delay:.1f} s"]))
            run.failed_attempts.clear()
            deliver(self.home, self.settings)

    def _records(self, runs: Sequence[Run]) -> Sequence[dg.DagsterRun]:
        return self.instance.get_runs(dg.RunsFilter(run_ids=[run.id for run in runs]))

    def _cancel(self, runs: Sequence[Run], futures: Sequence[Future[object]]) -> None:
        for record in self._records(runs):
            if not record.is_finished and record.status != dg.DagsterRunStatus.CANCELING:
                self.instance.report_run_canceling(record, "The command was interrupted.")
        for run in runs:
            run.worker.abandon()
        wait(futures, 1)
        for record in self._records(runs):  # One that sleeps before a retry ends with this process.
            if not record.is_finished:
                self.instance.report_run_canceled(record)
