"""The resource that lives as long as a run: its worker, its claim, and what its attempts have done."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import dagster as dg
from pydantic import Field

from tokokita_assets.defs.checks import report_skipped_checks
from tokokita_assets.defs.internals.backoff import make_backoff_interruptible
from tokokita_assets.defs.progress import Progress
from tokokita_assets.defs.runs import HOME_TAG
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claim
from tokokita_assets.lake.stage import RAW
from tokokita_assets.timeouts import Abandoned, WorkerPair

PIPELINE = "pipeline"
# In a Failure's metadata, it says that the step has stored its cause for the alert.
EXPLAINED = {"explained": True}


@dataclass(frozen=True)
class Pipeline:
    home: Home
    worker: WorkerPair
    force: bool
    progress: Progress


@dataclass(frozen=True)
class Workplace:
    """What the launchpad has no say in."""

    home: Home
    warm_worker: WorkerPair | None = None


class PipelineResource(dg.ConfigurableResource[Pipeline]):
    """The home folder, and the worker that builds in it."""

    force: bool = Field(default=False, description="Rebuild days even if they are up to date.")
    workplace: dg.ResourceDependency[Workplace]

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Pipeline]:
        instance, run = context.instance, context.run
        home, warm_worker = self.workplace.home, self.workplace.warm_worker
        assert instance
        assert run
        if run.tags.get(HOME_TAG) != str(home.root):
            instance.add_run_tags(run.run_id, {HOME_TAG: str(home.root)})
        make_backoff_interruptible(instance, run)
        progress = Progress(instance, run)
        if progress.stages and not progress.days and RAW not in progress.stages:
            raise no_day_was_picked()  # Dagster would fail a later stage before the step could say so.
        with (
            claim(home, run.run_id, progress.days),
            nullcontext(warm_worker) if warm_worker else WorkerPair() as worker,
        ):
            progress.begin()
            yield Pipeline(home, worker, self.force, progress)
            progress.end()
            report_skipped_checks(instance, run, home)


def no_day_was_picked() -> dg.Failure:
    message = "This run has no day. Fix: pick a partition, or a range of them, and launch it again."
    return dg.Failure(message, allow_retries=False)


def force_config(force: bool) -> dict[str, object]:
    return {"resources": {PIPELINE: {"config": {"force": force}}}}


def is_forced(run: dg.DagsterRun) -> bool:
    return run.run_config.get("resources") == force_config(True)["resources"]


@contextmanager
def interrupts_are_final() -> Iterator[None]:
    """Left alone, a RetryPolicy takes Terminate for a failure and retries."""
    try:
        yield
    except (dg.DagsterExecutionInterruptedError, KeyboardInterrupt, Abandoned):
        raise dg.Failure("The run was stopped.", allow_retries=False) from None
