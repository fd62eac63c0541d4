"""The process of `tokokita up` itself. It imports no Dagster, so it can alert whatever befalls the others."""

import os
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import Thread

from tokokita_assets.alerts.delivery import deliver
from tokokita_assets.alerts.outages import forget_outages, tell_outage
from tokokita_assets.errors import Fault, PipelineError, fault_of
from tokokita_assets.lake.files import stamp_at
from tokokita_assets.lake.storage import cannot_write, damaged_database, main_databases
from tokokita_assets.service.child import STALLED, Assignment
from tokokita_assets.service.processes import Processes, settle_runs
from tokokita_assets.timeouts import Worker

_TURN_S, _ROUND_S = 1, 5
_THOROUGH_CHECK_S, _TELL_AGAIN_S = 30, 60


class Supervisor:
    def __init__(self, assignment: Assignment, say: Callable[[str], None]) -> None:
        self._assignment, self._home, self._say = assignment, assignment.home, say
        self._processes = Processes(say)
        self._settings_stamp = stamp_at(self._home.settings_file)
        self._settings_fault: Fault | None = None
        self._storage_fault: Fault | None = None
        self._databases: list[int | None] = []
        self._suspected: set[Fault] = set()
        self._told_at: dict[Fault, float] = {}
        self._sending: list[Thread] = []
        self._checked_at = -float("inf")

    def run(self, on_ready: Callable[[], None]) -> None:
        """Until interrupted. Raises if a child cannot start at all, for a reason that the user must mend."""
        has_been_ready, next_round = False, 0.0
        while True:
            failed = self._processes.keep_running(
                self._assignment,
                paused=bool(self._storage_fault),
                settings_are_broken=bool(self._settings_fault),
            )
            for child in failed:
                if child.error and not has_been_ready:
                    raise child.error
            if not has_been_ready and (has_been_ready := self._processes.are_ready):
                forget_outages(self._home)
                on_ready()
            if failed or time.monotonic() >= next_round:
                next_round = time.monotonic() + _ROUND_S
                self._check_settings()
                self._check_storage(is_suspect=bool(failed))
                self._tell()
                _reassure_systemd()
            self._processes.wait(_TURN_S)

    def stop(self) -> None:
        self._processes.stop(self._assignment)

    def _check_settings(self) -> None:
        try:
            if (stamp := stamp_at(self._home.settings_file)) == self._settings_stamp:
                return
            self._settings_stamp = stamp
            settings = self._home.load_settings()
        except (PipelineError, OSError) as error:  # The last good ones stay, and carry the news.
            self._settings_fault = fault_of(error)
            return
        self._settings_fault = None
        if settings.cluster != self._assignment.settings.cluster:
            self.stop()
        self._assignment = replace(self._assignment, settings=settings)

    def _check_storage(self, *, is_suspect: bool) -> None:
        """While storage is broken nothing runs, since every tick and run would fail and add to the damage."""
        was_broken = self._storage_fault
        fault = cannot_write(self._home)
        if not fault and not self._assignment.settings.cluster:
            is_due = time.monotonic() - self._checked_at > _THOROUGH_CHECK_S
            if thorough := bool(was_broken) or (is_suspect and is_due):
                self._checked_at = time.monotonic()
            fault = damaged_database(self._home, thorough=thorough)
        self._storage_fault = fault
        if fault and not was_broken:
            self._tell()
            self.stop()
        elif was_broken and not fault:
            self._say("Storage works again.")
            forget_outages(self._home)
            with Worker() as worker:  # It could not be recorded at the time that the runs were stopped.
                settle_runs(worker, self._assignment, were_stopped=True)
        elif self._databases_were_replaced():
            self.stop()

    def _databases_were_replaced(self) -> bool:
        """The children would go on with the files that they have open, and runs with the new ones."""
        earlier, self._databases = self._databases, []
        if self._processes.daemon.is_ready:
            for path in main_databases(self._home):
                try:
                    self._databases.append(path.stat().st_ino)
                except OSError:
                    self._databases.append(None)
        return any(old and old != new for old, new in zip(earlier, self._databases, strict=False))

    def _tell(self) -> None:
        processes, settings = self._processes, self._assignment.settings
        # An editor may leave a file half written for a moment, so these must be seen twice.
        reports = (child.problem for child in processes.children if child.problem != STALLED)
        suspected = {self._settings_fault} if self._settings_fault else set(filter(None, reports))
        faults = (suspected & self._suspected) | set(filter(None, [processes.hopeless]))
        self._suspected, processes.hopeless = suspected, None
        if self._storage_fault:
            faults = {self._storage_fault}
        self._told_at = {fault: at for fault, at in self._told_at.items() if fault in faults}
        self._sending = [thread for thread in self._sending if thread.is_alive()]
        for fault in faults:
            if fault not in self._told_at:
                self._say(f"error: {fault}")
            elif not self._may_have_missed_a_target(fault):
                continue
            self._told_at[fault] = time.monotonic()
            self._sending += tell_outage(self._home, settings, fault)
        with suppress(OSError, PipelineError):
            deliver(self._home, settings)

    def _may_have_missed_a_target(self, fault: Fault) -> bool:
        """The outbox repeats its own tries, but cannot be relied on while storage is broken."""
        is_due = time.monotonic() - self._told_at[fault] > _TELL_AGAIN_S
        return fault == self._storage_fault and is_due and not self._sending


def _reassure_systemd() -> None:
    """With `WatchdogSec` in the unit, systemd restarts a supervisor that has itself stalled."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"WATCHDOG=1", socket.MSG_DONTWAIT, re.sub("^@", "\0", address))
