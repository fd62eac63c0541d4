"""A process group that cannot outlive the process that made it."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

# Only the parent holds the guard's standard input, so `read` returns when the parent dies, even by
# SIGKILL. A thread inside the child could not do this while C code held the GIL.
_GUARD = ("/bin/sh", "-c", "trap '' INT TERM HUP; read _; kill -s KILL 0")
_REAP_S = 5


class GuardedProcess:
    def __init__(self, command: Sequence[str], **options: Any) -> None:
        self._guard = subprocess.Popen(
            _GUARD,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        # subprocess, since multiprocessing may not start children inside Celery's workers.
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, process_group=self._guard.pid, **options
        )

    def signal_kill(self) -> None:
        if self._guard.returncode is None:  # Until it is reaped, no other group can have its id.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)

    def kill(self) -> None:
        """End the process and all that it started, and wait for that."""
        self.signal_kill()
        if self._guard.returncode is None:
            self._guard.communicate()
        # A process stuck in the kernel dies only when its call returns, but it runs no more code.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_REAP_S)
