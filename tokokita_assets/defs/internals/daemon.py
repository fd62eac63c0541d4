"""Dagster's daemon, at a pace that follows the work, and with an account of what it gets done.

The stock loops run at fixed intervals: too slowly for a file that has just come, and too often for a
night with nothing to do. Their heartbeats go on while every tick fails or none is due.
"""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from threading import Event
from typing import Any

import dagster as dg
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.utils import InheritContextThreadPoolExecutor
from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance
from dagster._daemon.daemon import BackfillDaemon, SensorDaemon
from dagster._daemon.run_coordinator.queued_run_coordinator_daemon import QueuedRunCoordinatorDaemon
from dagster._daemon.sensor import execute_sensor_iteration

from tokokita_assets.defs.internals.code_server import LOCATION

# The sensors without which nothing is built or told. A user's own may fail without stalling the service.
_ESSENTIAL = ("catch_up", "alert_outbox")
_IDLE_S, _BUSY_S = 5, 0.2
_BUSY_FOR_S = 8
_SENSOR_THREADS = 4
_CLOCK_SLACK_S = 5


class Pace:
    def __init__(self) -> None:
        self._busy_until, self._stirred = 0.0, Event()

    def hurry(self) -> None:
        self._busy_until = time.monotonic() + _BUSY_FOR_S
        self._stirred.set()

    def rest(self, idle_s: float) -> None:
        time.sleep(_BUSY_S)
        if time.monotonic() > self._busy_until:
            self._stirred.clear()
            self._stirred.wait(idle_s - _BUSY_S)


class _Sensors(SensorDaemon):
    def __init__(self, pace: Pace, needs_reload: Callable[[], bool]) -> None:
        super().__init__({})
        self._pace, self._needs_reload = pace, needs_reload
        self._threads = InheritContextThreadPoolExecutor(max_workers=_SENSOR_THREADS)
        self._ticks: dict[str, Future[Any]] = {}
        self._due: dict[str, tuple[float, float]] = {}
        """By essential sensor: when it was first and last due, since its last good tick."""
        self.passed_at = time.monotonic()

    @property
    def overdue_s(self) -> float:
        return max((last - first for first, last in list(self._due.values())), default=0)

    def core_loop(self, workspace_process_context: Any, shutdown_event: Event) -> Iterator[Any]:  # type: ignore[override]
        workspace = workspace_process_context
        while True:
            # Between ticks, or a sensor could ask for a day that the daemon's partitions lack.
            if self._needs_reload():
                wait(self._ticks.values(), 2)
                workspace.reload_code_location(LOCATION)
            self._collect_ticks()
            yield from execute_sensor_iteration(
                workspace, self._logger, self._threads, None, self._ticks, instrument_elapsed=self._note_due
            )
            if workspace.has_code_location(LOCATION):
                self.passed_at = time.monotonic()
            yield None
            self._pace.rest(_IDLE_S)

    def _note_due(self, sensor: Any, elapsed: float | None, min_interval: int) -> None:
        if sensor.name in _ESSENTIAL:
            now = time.monotonic()
            first, last = self._due.get(sensor.selector_id, (now, now))
            was_switched_off = now - last > min_interval + 6 * _IDLE_S
            self._due[sensor.selector_id] = (now if was_switched_off else first, now)

    def _collect_ticks(self) -> None:
        for sensor, tick in list(self._ticks.items()):
            if tick.done():
                del self._ticks[sensor]
                if not tick.exception() and not any(tick.result()):  # A tick yields its errors.
                    self._due.pop(sensor, None)


class _Queue(QueuedRunCoordinatorDaemon):
    def __init__(self, pace: Pace, interval_s: float) -> None:
        super().__init__(interval_s)
        self._pace, self.passed_at = pace, time.monotonic()

    def core_loop(self, workspace_process_context: Any, shutdown_event: Event) -> Iterator[Any]:  # type: ignore[override]
        while True:
            if workspace_process_context.has_code_location(LOCATION):  # Else each launch would fail.
                for step in self.run_iteration(workspace_process_context):
                    self.passed_at = time.monotonic()
                    yield step
            self.passed_at = time.monotonic()
            yield None
            self._pace.rest(self.interval_seconds)


class _ShortWaits(Event):
    def wait(self, timeout: float | None = None) -> bool:
        return super().wait(min(timeout or 0, _IDLE_S))


class _Backfills(BackfillDaemon):
    """The stock one lets a backfill from the UI wait for up to 30 s."""

    def core_loop(self, workspace_process_context: Any, shutdown_event: Event) -> Any:
        return super().core_loop(workspace_process_context, _ShortWaits())


class Daemon:
    """Starts the daemon's threads. They end with the process."""

    def __init__(self, workspace: Any, pace: Pace, needs_reload: Callable[[], bool]) -> None:
        instance = workspace.instance
        self._sensors = _Sensors(pace, needs_reload)
        daemons: list[Any] = []
        for stock in create_daemons_from_instance(instance):
            if isinstance(stock, SensorDaemon):
                daemons.append(self._sensors)
            elif isinstance(stock, QueuedRunCoordinatorDaemon):
                daemons.append(_Queue(pace, stock.interval_seconds))
            elif isinstance(stock, BackfillDaemon):
                daemons.append(_Backfills(instance.get_backfill_settings()))
            else:
                daemons.append(stock)
        self._paced = [daemon for daemon in daemons if isinstance(daemon, _Sensors | _Queue)]
        self._controller = DagsterDaemonController(workspace, daemons)

    def stalled_s(self) -> float:
        """For how long sensors have had no good tick, or the queue no turn. Raises if a thread has died."""
        self._controller.check_daemon_threads()
        return max(self._sensors.overdue_s, *(time.monotonic() - loop.passed_at for loop in self._paced))


def undo_future_ticks(instance: dg.DagsterInstance) -> None:
    """Nothing ticks while its last tick lies in the future, as it does after the clock is set back."""
    now = time.time()
    for state in instance.all_instigator_state():
        data: Any = state.instigator_data
        times = {
            name: value for name, value in (data._asdict() if data else {}).items() if "timestamp" in name
        }
        if not (future := [name for name, value in times.items() if (value or 0) > now + _CLOCK_SLACK_S]):
            continue
        logging.getLogger("dagster.daemon").warning("The clock was set back for %s.", state.instigator_name)
        if state.instigator_type == InstigatorType.SCHEDULE:
            later = instance.get_ticks(state.instigator_origin_id, state.selector_id, after=now)
            for tick in later:
                instance.update_tick(tick._replace(tick_data=tick.tick_data._replace(timestamp=now)))
        instance.update_instigator_state(state.with_data(data._replace(**dict.fromkeys(future, now))))
