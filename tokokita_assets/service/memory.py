"""Keep the processes that stay for months small."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Dagster's dependencies load these if they can, to colour tracebacks and to reload a development server.
_OPTIONAL = ("rich", "pygments", "watchfiles")
_M_ARENA_MAX = -8


@contextmanager
def lean_imports() -> Iterator[None]:
    """Afterwards the optional libraries can be imported as ever, as a user's definitions may."""
    with suppress(AttributeError):  # Only glibc has this, and only it keeps a heap for each thread.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    hidden = [name for name in _OPTIONAL if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    thresholds = gc.get_threshold()
    gc.set_threshold(20_000)  # Importing Dagster would otherwise spend a fifth of its time collecting.
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.collect()
        gc.freeze()
        gc.set_threshold(*thresholds)


def give_back() -> None:
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
