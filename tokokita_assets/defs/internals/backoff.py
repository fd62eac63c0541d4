"""Let Terminate end the sleep before a retry.

Dagster holds an interrupt back while it sleeps, which can be many minutes. This listens for the
retry's event, because Dagster undoes any signal handler that a step or a resource sets.
"""

import signal
import threading
from types import FrameType

import dagster as dg


def make_backoff_interruptible(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    instance.add_event_listener(run.run_id, _hear)


def _hear(entry: dg.EventLogEntry) -> None:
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
