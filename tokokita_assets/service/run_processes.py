"""A process for each run. When a run is likely, its process starts early to import Dagster."""

import gc
import signal
import subprocess
import sys
import time
from contextlib import suppress
from threading import Lock

import dagster as dg

from tokokita_assets.defs.runs import READ_INBOX
from tokokita_assets.errors import fault_of
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.storage import storage_fault

_START = (
    "import gc, sys; gc.set_threshold(100_000); "
    "from tokokita_assets.service.run_processes import execute_when_told; execute_when_told()"
)
# A process that waits for good would take a quarter of the service's memory.
_KEPT_READY_S = 8


class RunProcesses:
    def __init__(self, instance: dg.DagsterInstance, *, keeps_one_ready: bool) -> None:
        self._instance, self._keeps_one_ready = instance, keeps_one_ready
        self._lock = Lock()
        self._ready: subprocess.Popen[bytes] | None = None
        self._ready_until = 0.0
        self._running: dict[subprocess.Popen[bytes], str] = {}

    def expect_one(self) -> None:
        with self._lock:
            if self._keeps_one_ready:
                self._ready = self._take_ready()
                self._ready_until = time.monotonic() + _KEPT_READY_S

    def start(self, run_id: str, job_name: str) -> None:
        with self._lock:
            process = self._take_ready()
            self._running[process] = run_id
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(run_id.encode() + b"\n")
        if job_name == READ_INBOX:  # A build follows it.
            self.expect_one()

    def _take_ready(self) -> "subprocess.Popen[bytes]":
        process, self._ready = self._ready, None
        if process and process.poll() is None:
            return process
        return subprocess.Popen([sys.executable, "-W", "ignore", "-c", _START], stdin=subprocess.PIPE)

    def look_after(self) -> None:
        with self._lock:
            if self._ready and time.monotonic() > self._ready_until:
                unused, self._ready = self._ready, None
                unused.kill()
                unused.communicate()
            ended = {
                process: run_id for process, run_id in self._running.items() if process.poll() is not None
            }
            for process in ended:
                del self._running[process]
            for process in self._running:  # A stopped run would hold its days for ever.
                process.send_signal(signal.SIGCONT)
        for process, run_id in ended.items():
            run = self._instance.get_run_by_id(run_id) if process.returncode else None
            if run and run.status == dg.DagsterRunStatus.CANCELING:
                self._instance.report_run_canceled(run)
            elif run and run.status == dg.DagsterRunStatus.STARTED:  # One that never started is queued again.
                self._instance.report_run_failed(run, f"The run's process ended with {process.returncode}.")


def execute_when_told() -> None:
    import tokokita_assets.definitions
    import tokokita_assets.defs.event_log
    import tokokita_assets.defs.internals.open_storage  # noqa: F401 - imported ahead of the run
    from tokokita_assets.defs.internals.launched_runs import execute_launched_run

    if run_id := sys.stdin.readline().strip():
        try:
            execute_launched_run(run_id)
        except Exception as error:
            sys.exit(f"run {run_id}: {storage_fault(error, Home.locate()) or fault_of(error)}")
        gc.freeze()  # There is no point in collecting on the way out.
