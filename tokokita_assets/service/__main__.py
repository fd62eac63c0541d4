"""One of the supervisor's children: `python -m tokokita_assets.service ROLE DESCRIPTOR`."""

import importlib
import logging
import os
import sys
import time
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection

from tokokita_assets.errors import PipelineError, fault_of
from tokokita_assets.lake.storage import storage_fault
from tokokita_assets.service import memory
from tokokita_assets.service.child import Assignment

_REPEAT_AFTER_S = 600
_REPORTS_BETWEEN_TRIMS = 4


class _Brief(logging.Handler):
    """One line for each of Dagster's complaints, and no repeats. The UI has the tracebacks."""

    def __init__(self, role: str) -> None:
        super().__init__(logging.WARNING)
        self._role, self._said = role, dict[str, float]()

    def emit(self, record: logging.LogRecord) -> None:
        line = record.getMessage().strip()
        if not record.name.startswith("tokokita"):
            line = record.name.rpartition(".")[2] + ": " + line.partition("\n")[0]
        if record.exc_info and record.exc_info[0]:
            line += f" ({record.exc_info[0].__name__})"
        now = time.monotonic()
        self._said = {said: at for said, at in self._said.items() if now - at < _REPEAT_AFTER_S}
        if line not in self._said:
            self._said[line] = now
            with suppress(OSError):
                print(f"{self._role}: {line}", file=sys.stderr, flush=True)


def main(role: str, descriptor: str) -> None:
    warnings.simplefilter("ignore")
    logging.basicConfig(handlers=[_Brief(role)], level=logging.WARNING)
    supervisor = Connection(int(descriptor))
    assignment: Assignment = supervisor.recv()
    try:
        with memory.lean_imports():
            importlib.import_module("tokokita_assets.defs.internals.open_storage")
            work = importlib.import_module(f"tokokita_assets.service.{role.replace('-', '_')}").work
        for number, problem in enumerate(work(assignment)):
            if number % _REPORTS_BETWEEN_TRIMS == 0:
                memory.give_back()
            supervisor.send(problem)
    except Exception as error:
        fault = storage_fault(error, assignment.home)
        supervisor.send(
            error if isinstance(error, PipelineError) else PipelineError(fault or fault_of(error))
        )
    finally:
        os._exit(1)  # Dagster's threads would keep the process alive.


if __name__ == "__main__":
    main(*sys.argv[1:])
