"""Run a stage as a Dagster step over a range of days, keeping the days apart.

Each good day is reported as soon as it is published, and goes on to the next stage. A day that fails
goes no further. Its failure is raised by the run's last steps, so one run builds all the good days.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

import dagster as dg

from tokokita_assets.alerts.outbox import post_once
from tokokita_assets.alerts.wording import Problem, Wording
from tokokita_assets.defs.internals.asset_events import output_reports_nothing
from tokokita_assets.defs.internals.day_events import DayReporter
from tokokita_assets.defs.metadata import held_observation, materialization, read_observation
from tokokita_assets.defs.pipeline import (
    EXPLAINED,
    PIPELINE,
    Pipeline,
    interrupts_are_final,
    no_day_was_picked,
)
from tokokita_assets.defs.progress import stages_before
from tokokita_assets.defs.runs import BACKFILL_TAG, command_of, is_automatic, quiet_seconds
from tokokita_assets.errors import Fault, PipelineError
from tokokita_assets.intake.listing import STILL_GROWING
from tokokita_assets.lake.failures import Failure
from tokokita_assets.lake.schedule import is_passed_over, waits_for_file
from tokokita_assets.lake.snapshot import MISSING, Snapshot
from tokokita_assets.lake.stage import RAW, Stage
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.phrases import counted, day_list
from tokokita_assets.stages.attempt import Attempt
from tokokita_assets.stages.outcome import BEHIND, Done, Failed
from tokokita_assets.stages.reading import InboxRead, read_inbox

Events = Iterator[dg.AssetMaterialization | dg.AssetObservation | dg.Output[None]]
Faults = Mapping[date, tuple[Stage, Fault]]
_DAYS_IN_SUMMARY = 5


def attempts(context: dg.OpExecutionContext) -> tuple[int, int]:
    """This attempt's number, and how many there may be."""
    policy = context.op_def.retry_policy
    return context.retry_number + 1, (policy.max_retries if policy else 0) + 1


def run_stage(context: dg.AssetExecutionContext, stage: Stage, *, timeout_s: float) -> Events:
    pipeline: Pipeline = getattr(context.resources, PIPELINE)
    progress = pipeline.progress
    if not progress.days:
        raise no_day_was_picked()
    step = _Step(context, pipeline, *attempts(context.op_execution_context))
    with interrupts_are_final():
        try:
            yield from step.prepare(stage)
            yield from step.attempt(stage, timeout_s)
        except PipelineError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    failed = progress.stopped(stage)
    if step.to_retry:
        step.tell_of_retry()
        raise dg.Failure(_summary({**failed, **step.to_retry}), EXPLAINED)
    goes_on = progress.built[stage] or progress.held[stage]
    if failed and (progress.is_last(stage) or not goes_on):
        raise dg.Failure(_summary(failed), EXPLAINED, allow_retries=False)
    # With no output Dagster skips what follows, such as a user's asset that reads this day's gold.
    if progress.built[stage] or not progress.is_last(stage):
        with output_reports_nothing(context.run):
            yield dg.Output(None)


@dataclass
class _Step:
    """One attempt of a step."""

    context: dg.AssetExecutionContext
    pipeline: Pipeline
    number: int
    most: int
    to_retry: dict[date, tuple[Stage, Fault]] = field(default_factory=dict)

    def prepare(self, stage: Stage) -> Events:
        """A run that starts after raw must not work on rows that have been mended since."""
        home, progress = self.pipeline.home, self.pipeline.progress
        if RAW in progress.stages:
            return
        settings = home.load_settings()
        if self.context.run.parent_run_id:
            for earlier in (earlier for earlier in stages_before(stage) if earlier not in progress.stages):
                yield from self.attempt(earlier, settings.policy.of(earlier.policy).timeout_s)
        elif not progress.has_read_inbox:
            inbox = Inbox(home, settings, self.pipeline.worker)
            yield from read_observation(
                read_inbox(inbox, inbox.look(), quiet_s=quiet_seconds(self.context.run))
            )
            progress.has_read_inbox = True

    def attempt(self, stage: Stage, timeout_s: float) -> Events:
        context, pipeline = self.context, self.pipeline
        run, home, progress = context.run, pipeline.home, pipeline.progress
        days = [day for day in progress.todo(stage) if day not in self.to_retry]
        if not days:
            return
        heading = f"{stage.name}: attempt {self.number} of {self.most}"
        context.log.info(f"{heading} at {day_list(days)}, limit {timeout_s:g} s a day")
        earlier, before = Failure.load_all(home), Snapshot.load(home)
        # Whoever read the oldest of a flood of files reads the rest, after this run.
        leaves_inbox = before.ledger.postponed_from and (is_automatic(run) or command_of(run))
        attempt = Attempt(
            before, pipeline.worker, stage, timeout_s, pipeline.force, quiet_seconds(run), not leaves_inbox
        )
        upstream_event = _latest_event(context.instance, stage.upstream)
        reporter = DayReporter(context.instance, len(days))
        held, passed_over, waiting = [], [], []
        for outcome in attempt.outcomes(days):
            day = outcome.day
            if isinstance(outcome, Failed):
                if self._is_passed_over(attempt.snapshot, outcome):
                    passed_over.append(day)
                elif self._is_left_to_catch_up(attempt.snapshot, outcome):
                    waiting.append(day)
                    self._store(attempt, outcome, is_own_fault=False)
                else:
                    self._fail(attempt, outcome)
                continue
            if isinstance(outcome, Done):
                progress.built[stage].add(day)
                yield from reporter.report(materialization(attempt.snapshot, stage, outcome, upstream_event))
            else:
                held.append(day)
                yield held_observation(attempt.snapshot, stage, outcome)
            if day in earlier and earlier[day].stage == stage.name:
                Failure.delete(home, day)
        reporter.flush()
        if attempt.snapshot is not before:
            yield from read_observation(InboxRead.between(before.ledger, attempt.snapshot.ledger))
        progress.hold(stage, held)
        progress.leave_out(passed_over + waiting)
        if passed_over:
            context.log.warning(f"Passed over, since no file covers them: {day_list(passed_over)}.")
        if waiting:
            context.log.warning(f"Left to catch_up, since a file is still awaited: {day_list(waiting)}.")

    def _is_passed_over(self, snapshot: Snapshot, failed: Failed) -> bool:
        """A day with no file fails only if a person asks for it alone, or the settings make it due."""
        run, day = self.context.run, failed.day
        is_range = len(self.pipeline.progress.days) > 1 or BACKFILL_TAG in run.tags
        if not is_passed_over(snapshot, day) or snapshot.listing_fault:
            return False
        is_absent = failed.fault.code.startswith(MISSING) or failed.fault == snapshot.blocker_for_attempt(day)
        return is_absent and (is_range or (is_automatic(run) and not snapshot.must_wait(day)))

    def _is_left_to_catch_up(self, snapshot: Snapshot, failed: Failed) -> bool:
        """A backoff would hold up the range's other days, or a file that is complete in a moment."""
        if failed.fault.code == STILL_GROWING.code:
            return is_automatic(self.context.run)
        has_others = len(self.pipeline.progress.days) > 1
        return has_others and failed.fault.transient and waits_for_file(snapshot, failed.day)

    def _fail(self, attempt: Attempt, failed: Failed) -> None:
        stage, day, fault, progress = attempt.stage, failed.day, failed.fault, self.pipeline.progress
        if fault.transient and self.number < self.most:
            self.to_retry[day] = stage, fault
        else:
            progress.failed[stage][day] = fault
        progress.show_failing(stage, day)
        self.context.log.error(f"[{day}] {stage.name} attempt {self.number} of {self.most} failed: {fault}")
        self._store(attempt, failed, is_own_fault=fault.code != BEHIND)

    def _store(self, attempt: Attempt, failed: Failed, *, is_own_fault: bool) -> None:
        run, snapshot, day = self.context.run, attempt.snapshot, failed.day
        Failure(
            kind="failed" if is_own_fault else "interrupted",
            stage=attempt.stage.name,
            fault=failed.fault,
            inputs=snapshot.day_inputs(day),
            run_id=run.run_id,
            attempts=self.number,
            final=day not in self.to_retry and not _nightly_run_is_still_to_come(run, snapshot, failed),
            force=attempt.force,
        ).save(snapshot.home, day)

    def tell_of_retry(self) -> None:
        home = self.pipeline.home
        if (settings := home.load_settings()).alerts.on_retry:
            problems = [
                Problem(str(day), stage.name, fault, self.number, self.context.run.run_id)
                for day, (stage, fault) in sorted(self.to_retry.items())
            ]
            post_once(home, Wording(home, settings).retry(problems))


def _latest_event(instance: dg.DagsterInstance, stage: Stage | None) -> int | None:
    records = instance.fetch_materializations(dg.AssetKey(stage.name), limit=1).records if stage else []
    return records[0].storage_id if records else None


def _nightly_run_is_still_to_come(run: dg.DagsterRun, snapshot: Snapshot, failed: Failed) -> bool:
    """Catch-up starts on a day when its first source arrives. The others have until `run_at`."""
    settings = snapshot.settings
    early = failed.day == settings.yesterday() and not settings.is_past(settings.run_at)
    return early and failed.fault.code.startswith(MISSING) and "dagster/sensor_name" in run.tags


def _summary(faults: Faults) -> str:
    lines = []
    for stage in dict.fromkeys(stage for stage, _ in faults.values()):
        days = sorted(day for day, (where, _) in faults.items() if where == stage)
        lines.append(f"{stage.name} failed for {counted(len(days), 'day')}: {day_list(days)}")
        lines += [f"[{day}] {faults[day][1]}" for day in days[:_DAYS_IN_SUMMARY]]
    return "\n".join(lines)
