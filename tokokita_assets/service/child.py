"""One supervised process. It reports every few seconds, each time after it has seen its own work done."""

import subprocess
import sys
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Literal

from tokokita_assets.errors import Fault, PipelineError
from tokokita_assets.lake.home import Home
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts.group import ProcessGroup, reap

Role = Literal["code-server", "daemon", "webserver"]
# The UI has no login, so it is never offered to the network.
HOST = "127.0.0.1"
REPORT_EVERY_S = 5
STALLED = Fault("stalled", "its sensors or its run queue have stopped working", "")
_SILENCE_LIMIT_S, _START_LIMIT_S = 25, 50
_LONGEST_PAUSE_S = 60
# Without the columns that tracebacks underline, Dagster's code takes less memory.
_PYTHON = (sys.executable, "-X", "no_debug_ranges")


@dataclass(frozen=True)
class Assignment:
    home: Home
    settings: Settings
    """The last good ones."""
    port: int
    definitions: Path | None
    socket: Path
    """The code server's."""


class Child:
    def __init__(self, role: Role) -> None:
        self.role = role
        self.link: Connection | None = None
        self.is_ready = False
        self.problem: Fault | None = None
        """What its last report complained of."""
        self.error: PipelineError | None = None
        """What it ended with."""
        self.failed_starts = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._heard_at = self._start_at = 0.0

    @property
    def is_due_to_start(self) -> bool:
        return not self._process and time.monotonic() >= self._start_at

    def start(self, group: ProcessGroup, assignment: Assignment) -> None:
        self.link, theirs = Pipe()
        with theirs:
            self.link.send(assignment)
            command = [*_PYTHON, "-m", "tokokita_assets.service", self.role, str(theirs.fileno())]
            self._process = group.start(command, pass_fds=[theirs.fileno()], cwd=assignment.home.state)
        self._heard_at, self.error = time.monotonic(), None

    def trouble(self) -> str | None:
        """Take its reports in, and say why it needs a restart, if it does."""
        if not self._process or not self.link:
            return None
        try:
            while self.link.poll():
                report = self.link.recv()
                if isinstance(report, PipelineError):
                    self.error = report
                    return f"failed: {report.fault.cause}"
                self._heard_at, self.problem, self.is_ready = time.monotonic(), report, True
                self.failed_starts = 0
        except (EOFError, OSError):
            reap(self._process)
        if (status := self._process.poll()) is not None:
            return f"was killed by signal {-status}" if status < 0 else f"ended with exit status {status}"
        # A machine too slow for one start gets longer for the next.
        limit = _SILENCE_LIMIT_S if self.is_ready else _START_LIMIT_S * min(self.failed_starts + 1, 4)
        return f"did no work for {limit} s" if time.monotonic() - self._heard_at > limit else None

    def stop(self, *, failed: bool = False) -> None:
        """SIGKILL is safe: all that Dagster and the pipeline store survives it."""
        if self._process and self.link:
            self._process.kill()
            reap(self._process)
            self.link.close()
        if failed and not self.is_ready:
            self.failed_starts += 1
            self._start_at = time.monotonic() + min(2 ** min(self.failed_starts, 10) - 2, _LONGEST_PAUSE_S)
        self._process, self.link, self.is_ready, self.problem = None, None, False, None
