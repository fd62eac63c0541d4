"""Run a function in a process that is killed when it overruns. Nothing here knows about orders."""

from tokokita_assets.timeouts.pair import WorkerPair
from tokokita_assets.timeouts.worker import Abandoned, TimedOut, Worker, WorkerDied, run_with_timeout

__all__ = ["Abandoned", "TimedOut", "Worker", "WorkerDied", "WorkerPair", "run_with_timeout"]
