"""What can go wrong, and whether trying again can help."""

import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from tokokita_assets.timeouts import TimedOut, WorkerDied


@dataclass(frozen=True)
class Fault:
    """A failure in the user's terms. Faults that share a `code` share an alert."""

    code: str
    cause: str
    fix: str
    file: str | None = None
    transient: bool = False

    def __str__(self) -> str:
        where = f"{self.file}: " if self.file else ""
        return f"{where}{self.cause}. Fix: {self.fix}."

    def about(self, file: str) -> "Fault":
        return self if self.file else replace(self, file=file)


class PipelineError(Exception):
    """An expected error, shown as one message with no traceback."""

    exit_status = 1

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


class UsageError(PipelineError):
    """A bad argument or setting."""

    exit_status = 2


def refusal(code: str, cause: str, fix: str, file: str | None = None) -> PipelineError:
    """An error that no retry can mend."""
    return PipelineError(Fault(code, cause, fix, file))


def usage_error(cause: str, fix: str, file: str | None = None) -> UsageError:
    return UsageError(Fault("usage", cause, fix, file))


def fault_of(error: BaseException) -> Fault:
    match error:
        case PipelineError():
            return error.fault
        case TimedOut():
            fix = "look for a stalled disk or server, or raise timeout_s under [policy] in tokokita.toml"
            return Fault("timeout", str(error), fix, transient=True)
        case WorkerDied() | MemoryError():
            cause = str(error) if isinstance(error, WorkerDied) else "the work ran out of memory"
            return Fault("worker_died", cause, "check that the machine has enough memory", transient=True)
        case OSError():
            where = f" at {error.filename}" if error.filename else ""
            cause = f"reading or writing failed{where}: {error.strerror or type(error).__name__}"
            return Fault("io", cause, "check the disk's free space and permissions", transient=True)
    # A library's own message may quote a row, and rows hold buyers' details.
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "tokokita_assets" in frame.filename]
    place = f" at {Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else ""
    return Fault("bug", f"unexpected {type(error).__name__}{place}", "report this as a bug in tokokita")
