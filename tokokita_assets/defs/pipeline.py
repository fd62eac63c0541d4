"""The resource that lives as long as a run: its worker, its claim, and what its attempts have done."""

import signal
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import date
from types import FrameType

import dagster as dg

from tokokita_assets.errors import Fault
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claim
from tokokita_assets.timeouts import Abandoned, WorkerPair

PIPELINE = "pipeline"


@dataclass
class Pipeline:
    home: Home
    worker: WorkerPair
    force: bool
    decided: dict[str, dict[date, Fault | None]] = field(default_factory=lambda: defaultdict(dict))
    """By stage, the days that a retry need not touch: done, or failed for good."""


def force_config(force: bool) -> dict[str, object]:
    return {"resources": {PIPELINE: {"config": {"force": force}}}}


def pipeline_resource(home: Home, warm_worker: WorkerPair | None) -> dg.ResourceDefinition:
    force = dg.Field(bool, default_value=False, description="Rebuild days even if they are up to date.")

    @dg.resource(
        config_schema={"force": force}, description="The home folder, and the worker that builds in it."
    )
    def pipeline(context: dg.InitResourceContext) -> Iterator[Pipeline]:
        assert context.run
        assert context.instance
        context.instance.add_event_listener(context.run.run_id, _make_backoff_interruptible)
        with (
            claim(home, context.run.run_id),
            nullcontext(warm_worker) if warm_worker else WorkerPair() as running,
        ):
            yield Pipeline(home, running, context.resource_config["force"])

    return pipeline


@contextmanager
def interrupts_are_final() -> Iterator[None]:
    """Left alone, a RetryPolicy takes Terminate for a failure and retries."""
    try:
        yield
    except (dg.DagsterExecutionInterruptedError, KeyboardInterrupt, Abandoned):
        raise dg.Failure("The run was stopped.", allow_retries=False) from None


def _make_backoff_interruptible(entry: dg.EventLogEntry) -> None:
    """Dagster holds an interrupt back while it sleeps before a retry, which can be many minutes.

    This listens for the retry's event, because Dagster undoes any handler that a step or a resource sets.
    """
    is_retry = entry.dagster_event_type == dg.DagsterEventType.STEP_UP_FOR_RETRY
    held_back = signal.getsignal(signal.SIGINT)
    if not is_retry or not callable(held_back) or threading.current_thread() is not threading.main_thread():
        return

    def interrupt(number: int, frame: FrameType | None) -> None:
        if frame and frame.f_code.co_name == "sleep_til_ready":
            raise dg.DagsterExecutionInterruptedError
        held_back(number, frame)

    if getattr(held_back, "__qualname__", "") != interrupt.__qualname__:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, interrupt)
