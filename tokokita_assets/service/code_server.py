"""The code server: it holds the definitions, evaluates the sensors and starts the runs."""

import time
from collections.abc import Iterator

from tokokita_assets.defs.instance import open_instance
from tokokita_assets.defs.internals.code_server import CodeServer, CodeServerClient
from tokokita_assets.errors import Fault, PipelineError
from tokokita_assets.service.child import REPORT_EVERY_S, Assignment
from tokokita_assets.service.run_processes import RunProcesses


def work(assignment: Assignment) -> Iterator[Fault | None]:
    instance = open_instance(assignment.home, assignment.settings)
    runs = RunProcesses(instance, keeps_one_ready=not assignment.settings.cluster)
    server = CodeServer(instance, assignment.home, assignment.definitions, runs.start, runs.expect_one)
    assignment.socket.parent.mkdir(mode=0o700, exist_ok=True)
    server.listen(assignment.socket)
    client = CodeServerClient(assignment.socket)
    while True:
        if client.answers():
            yield _load_fault(server.load_error, assignment) if server.load_error else None
        for _ in range(REPORT_EVERY_S):
            time.sleep(1)
            runs.look_after()


def _load_fault(error: BaseException, assignment: Assignment) -> Fault | None:
    """Only the type of a foreign error is told, since its text could hold anything."""
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, PipelineError):
        # The supervisor reads the settings itself, and so knows sooner when they are mended.
        return None if error.fault.file == assignment.home.settings_file.name else error.fault
    cause = f"the definitions cannot be loaded ({type(error).__name__})"
    fix = "correct them. Reload, under Deployment in the UI, shows the error"
    return Fault("definitions", cause, fix, str(assignment.definitions) if assignment.definitions else None)
