"""The caller's side: keep one warm worker, and replace it whenever it has to be killed."""

import os
import pickle
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, Self, TypeVar

from tokokita_assets.timeouts.group import GuardedProcess

Result = TypeVar("Result")
# "module:name" spares the caller an import that only the worker needs.
Function = Callable[..., Any] | str
Calls = Sequence[tuple[Sequence[object], float]]

_IMPORT_LIMIT_S = 120
# Nothing here multiplies matrices, and each idle thread of OpenBLAS would spin for a while.
_TUNING = {"OPENBLAS_NUM_THREADS": "1"}
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from tokokita_assets.timeouts.child import serve; serve(int(sys.argv[1]))"
)


class TimedOut(Exception):
    """The work overran its limit, and is dead."""


class WorkerDied(Exception):
    """The worker ended without an answer."""


class Abandoned(BaseException):
    """Another thread called `Worker.abandon`. Like an interrupt, it is no failure of the work."""


class Worker:
    """Runs module-level functions, one at a time. Arguments and results are pickled."""

    def __init__(self) -> None:
        self._running: tuple[GuardedProcess, Connection] | None = None
        self._abandoned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(self, function: Function, *arguments: object, timeout_s: float) -> Any:
        (outcome,) = self.each(function, (), [(arguments, timeout_s)])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def each(self, function: Function, leading: Sequence[object], calls: Calls) -> Generator[Any, None, None]:
        """Yield `function(*leading, *arguments)`, or its exception, for each `(arguments, timeout_s)`.

        The worker runs ahead while the caller handles an outcome. A call that hangs or crashes
        costs a new worker and no other call.
        """
        done = 0
        try:
            while done < len(calls):
                try:
                    work = pickle.dumps((function, leading, [arguments for arguments, _ in calls[done:]]))
                    self._send((_import_root(function), work))
                    if import_error := self._receive(_IMPORT_LIMIT_S):
                        raise import_error
                    for _, timeout_s in calls[done:]:
                        outcome = self._receive(timeout_s)
                        done += 1
                        yield outcome
                except (TimedOut, WorkerDied) as error:
                    self.stop()
                    done += 1
                    yield error
        finally:
            if done < len(calls):  # Interrupted: the work must not go on unwatched.
                self.stop()

    def preload(self, function: str) -> None:
        """Have the worker import a function's module now, while the caller goes on."""
        with suppress(WorkerDied):  # The next call starts another.
            self._send((None, function))

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].kill()
            running[1].close()

    def abandon(self) -> None:
        """From another thread: kill the work, and take no more."""
        self._abandoned = True
        if running := self._running:
            running[0].signal_kill()

    def _send(self, request: object) -> None:
        if self._abandoned:
            raise Abandoned
        if self._running and self._running[0].process.poll() is not None:
            self.stop()
        if not self._running:
            ours, theirs = Pipe()
            with theirs:
                command = [sys.executable, "-c", _START, str(theirs.fileno()), *sys.path]
                # Its prints go to standard error, so they cannot mix with a caller's data.
                self._running = (
                    GuardedProcess(command, pass_fds=[theirs.fileno()], stdout=2, env=_TUNING | os.environ),
                    ours,
                )
        try:
            self._running[1].send(request)
        except ConnectionError:
            raise WorkerDied("the worker process died before it took the work") from None

    def _receive(self, timeout_s: float) -> Any:
        assert self._running
        child, connection = self._running
        try:
            if connection.poll(timeout_s):
                return connection.recv()
        except (EOFError, OSError):
            child.kill()
            if self._abandoned:
                raise Abandoned from None
            status = child.process.returncode or 0
            how = f"signal {-status}" if status < 0 else f"exit status {status}"
            raise WorkerDied(f"the worker process died ({how})") from None
        raise TimedOut(f"the work timed out after {timeout_s:g} s and was stopped")


def _import_root(function: Function) -> str | None:
    """Dagster takes a definitions file's folder off `sys.path` once it is loaded, but the worker needs it."""
    name = getattr(function, "__module__", None) or ""
    if file := getattr(sys.modules.get(name), "__file__", None):
        return str(Path(file).parents[name.count(".") + file.endswith("__init__.py")])
    return None


def run_with_timeout(function: Callable[..., Result], *arguments: object, timeout_s: float) -> Result:
    """Call `function` in a new process. Raises `TimedOut` once that process is dead."""
    with Worker() as worker:
        result: Result = worker.call(function, *arguments, timeout_s=timeout_s)
        return result
