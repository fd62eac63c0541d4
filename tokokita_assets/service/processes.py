"""Keep the three children at work, and know when restarting them does not help."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait

from tokokita_assets.errors import Fault
from tokokita_assets.service.child import STALLED, Assignment, Child
from tokokita_assets.timeouts import Worker
from tokokita_assets.timeouts.group import ProcessGroup

_SETTLE, _SETTLE_LIMIT_S = "tokokita_assets.service.shutdown:settle_runs", 20
_MOST_FAILED_STARTS = 3
# Within the window, so many restarts of one child, or two stalls, show that restarting is no cure.
_MOST_RESTARTS, _WINDOW_S = 5, 600


class Processes:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self.code_server, self.daemon = Child("code-server"), Child("daemon")
        self.children = (self.code_server, self.daemon, Child("webserver"))
        self._group: ProcessGroup | None = None
        self._restarts: dict[str, list[float]] = defaultdict(list)
        self.hopeless: Fault | None = None

    @property
    def are_ready(self) -> bool:
        return all(child.is_ready for child in self.children)

    def wait(self, seconds: float) -> None:
        wait([child.link for child in self.children if child.link], seconds)

    def keep_running(
        self, assignment: Assignment, *, paused: bool, settings_are_broken: bool = False
    ) -> list[Child]:
        """Returns the children that had to be stopped. While `paused`, none is started."""
        if self._group and not self._group.is_guarded():
            self.stop(assignment)
        failed = []
        for child in self.children:
            if trouble := child.trouble():
                failed.append(child)
                child.stop(failed=True)
                if not paused:
                    self._note_restart(child, trouble)
        if self.daemon.problem == STALLED:  # Either of the two may be the cause.
            failed.append(self.daemon)
            is_explained = settings_are_broken or self.code_server.problem or not self.code_server.is_ready
            self.daemon.stop()
            if not is_explained:
                self.code_server.stop()
                self._note_restart(self.daemon, f"stalled: {STALLED.cause}", most=2)
        for child in self.children:
            if child.is_due_to_start and not paused:
                self._group = self._group or ProcessGroup()
                child.start(self._group, assignment)
        return failed

    def _note_restart(self, child: Child, trouble: str, most: int = _MOST_RESTARTS) -> None:
        name, now = f"Dagster's {child.role.replace('-', ' ')}", time.monotonic()
        self._say(f"{name} {trouble}. Restarting it.")
        kind = f"{child.role} {most}"
        self._restarts[kind] = [at for at in self._restarts[kind] if now - at < _WINDOW_S] + [now]
        waits_for_code = child is not self.code_server and self.code_server.failed_starts and not child.error
        is_hopeless = child.failed_starts >= _MOST_FAILED_STARTS or len(self._restarts[kind]) >= most
        if is_hopeless and not waits_for_code:
            fix = "check the machine's memory, and read the messages of `tokokita up`"
            cause = f"{name} keeps failing, and restarting it does not help"
            self.hopeless = child.error.fault if child.error else Fault("service", cause, fix)

    def stop(self, assignment: Assignment) -> None:
        """Stop them and their runs. A run that is cut short is picked up later, with no alert."""
        if not self._group:
            return
        was_at_work = self.code_server.is_ready or self.daemon.is_ready
        for child in reversed(self.children):  # The others would complain of a missing code server.
            child.stop()
        with Worker() as worker:
            if was_at_work:
                settle_runs(worker, assignment, were_stopped=False)
            self._group.kill()
            self._group = None
            if was_at_work:
                time.sleep(0.5)  # The killed runs' claims come free as the kernel clears them away.
                settle_runs(worker, assignment, were_stopped=True)


def settle_runs(worker: Worker, assignment: Assignment, *, were_stopped: bool) -> None:
    with suppress(Exception):  # Storage may be the very reason for the stop.
        worker.call(_SETTLE, assignment.home, assignment.settings, were_stopped, timeout_s=_SETTLE_LIMIT_S)
