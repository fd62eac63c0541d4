"""A process group that cannot outlive the process that made it."""

import os
import select
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

# Only the parent holds the guard's standard input, so `read` returns when the parent dies, even by
# SIGKILL. A thread inside the child could not do this while C code held the GIL.
_GUARD = ("/bin/sh", "-c", "trap '' INT TERM HUP; read _; kill -s KILL 0")
_REAP_S = 5


class ProcessGroup:
    def __init__(self) -> None:
        self._guard = subprocess.Popen(
            _GUARD,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def start(self, command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        # subprocess, since multiprocessing may not start children inside Celery's workers.
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=self._guard.pid, **options)

    def is_guarded(self) -> bool:
        """Asks the guard's pipe, which has an error once nobody reads it, so that the guard is not reaped."""
        assert self._guard.stdin
        pipe = select.poll()
        pipe.register(self._guard.stdin, select.POLLERR)
        return not pipe.poll(0)

    def signal_kill(self) -> None:
        if self._guard.returncode is None:  # Until it is reaped, no other group can have its id.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)

    def kill(self) -> None:
        self.signal_kill()
        if self._guard.returncode is None:
            self._guard.communicate()


class GuardedProcess(ProcessGroup):
    def __init__(self, command: Sequence[str], **options: Any) -> None:
        super().__init__()
        self.process = self.start(command, **options)

    def kill(self) -> None:
        """End the process and all that it started, and wait for that."""
        super().kill()
        reap(self.process)


def reap(process: "subprocess.Popen[bytes]") -> None:
    """A process stuck in the kernel dies only when its call returns, but it runs no more code."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(_REAP_S)
