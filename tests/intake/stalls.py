import fcntl
import signal
from contextlib import contextmanager

import pytest


@contextmanager
def stalled(path):
    """Other processes hang for 45 s when they open the file, as on a network disk that has gone away."""
    if not hasattr(fcntl, "F_SETLEASE"):
        pytest.skip("only Linux has file leases")
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    try:
        with path.open("r+b") as file:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            yield
    finally:
        signal.signal(signal.SIGIO, before)
