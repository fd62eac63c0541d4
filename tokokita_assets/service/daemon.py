"""The daemon: the schedule, the sensors and the run queue. It hurries when something in the home changes."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event

import dagster as dg
from watchdog import events
from watchdog.observers import Observer

from tokokita_assets.defs.instance import open_instance
from tokokita_assets.defs.internals.code_server import CodeServerClient
from tokokita_assets.defs.internals.daemon import Daemon, Pace, undo_future_ticks
from tokokita_assets.defs.internals.launched_runs import offer_terminate_while_starting, requeue_lost_launches
from tokokita_assets.errors import Fault, PipelineError
from tokokita_assets.lake.files import make_folder, stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.service.child import REPORT_EVERY_S, STALLED, Assignment

# Dagster gives a tick 60 s.
_STALL_LIMIT_S = 70
_CLOCK_JUMP_S = 5
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
]
_NO_REDIS = Fault("redis", "Redis cannot be reached", "check the server, and redis_url under [cluster]")
_REDIS_AWAY_S = 60


def work(assignment: Assignment) -> Iterator[Fault | None]:
    home, client = assignment.home, CodeServerClient(assignment.socket)
    instance = open_instance(home, assignment.settings)
    while not client.answers():
        time.sleep(0.1)
    offer_terminate_while_starting()
    undo_future_ticks(instance)
    pace, has_news = Pace(), Event()
    daemon = Daemon(
        client.workspace(instance, watch_every_s=REPORT_EVERY_S), pace, _Sources(assignment).have_changed
    )
    _watch(home, pace.hurry, has_news.set)
    pace.hurry()
    clock_offset, broker_seen_at = time.time() - time.monotonic(), time.monotonic()
    while True:
        if daemon.stalled_s() > _STALL_LIMIT_S:
            yield STALLED
        else:
            yield _NO_REDIS if time.monotonic() - broker_seen_at > _REDIS_AWAY_S else None
        if has_news.wait(REPORT_EVERY_S):
            has_news.clear()
            client.expect_a_run()
            time.sleep(1)
        earlier, clock_offset = clock_offset, time.time() - time.monotonic()
        if clock_offset < earlier - _CLOCK_JUMP_S:  # Dagster's other loops would sleep until it caught up.
            raise PipelineError(Fault("clock", "the clock was set back", "check the machine's time service"))
        undo_future_ticks(instance)
        if _relaunch_lost_runs(instance, home):
            broker_seen_at = time.monotonic()


def _relaunch_lost_runs(instance: dg.DagsterInstance, home: Home) -> bool:
    """False if a cluster's broker cannot be reached."""
    launcher = instance.run_launcher
    if has_waiting_tasks := getattr(launcher, "has_waiting_tasks", None):
        try:
            if has_waiting_tasks():  # Unclaimed runs may only be waiting for a worker.
                return True
        except Exception:
            return False
    elif not isinstance(launcher, dg.DefaultRunLauncher):  # Another launcher's runs take no claim.
        return True
    requeue_lost_launches(instance, home)
    return True


class _Sources:
    """The files that the definitions are built from."""

    def __init__(self, assignment: Assignment) -> None:
        self._home = home = assignment.home
        self._paths = [
            path for path in (home.settings_file, home.first_day_file, assignment.definitions) if path
        ]
        self._loaded: object = None

    def have_changed(self) -> bool:
        stamps = [stamp_at(path) for path in self._paths]
        changed, self._loaded = stamps != self._loaded, stamps
        return changed


class _OnChange(events.FileSystemEventHandler):
    def __init__(self, *calls: Callable[[], None], only: Path | None = None) -> None:
        self._calls, self._only = calls, only and str(only)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if not self._only or self._only in (event.src_path, event.dest_path):
            for call in self._calls:
                call()


def _watch(home: Home, hurry: Callable[[], None], expect_a_run: Callable[[], None]) -> None:
    """This only saves time. A change that the kernel does not announce is found by the next idle tick."""
    observer = Observer()
    observer.start()
    for folder, handler in (
        (home.inbox, _OnChange(hurry, expect_a_run)),
        (home.state / "claims", _OnChange(hurry)),  # A run has started or ended.
        (home.root, _OnChange(hurry, only=home.settings_file)),
    ):
        with suppress(OSError):
            make_folder(folder)
            observer.schedule(handler, str(folder), recursive=folder == home.inbox, event_filter=_CHANGES)
