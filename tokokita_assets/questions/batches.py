"""Read a long period a few days at a time, so that memory does not grow with it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tokokita_assets.days import batches_by_rows
from tokokita_assets.errors import Fault, PipelineError
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.lake.states import DayState

_ROWS_AT_ONCE = 100_000


def batches(states: Sequence[DayState]) -> Iterator[list[DayState]]:
    sizes = ((state, state.record.builds[CLEAN.name].facts.rows) for state in states)
    return batches_by_rows(sizes, _ROWS_AT_ONCE)


@contextmanager
def as_recorded(home: Home, states: Sequence[DayState]) -> Iterator[None]:
    """Rows that are read inside are those that the states describe. A lock would hold up gold instead."""
    yield
    for state in states:
        if not state.record.builds[CLEAN.name].is_intact(home, read_files=True):
            cause = f"{state.day} was rebuilt while it was being read"
            raise PipelineError(Fault("rebuilt", cause, "try again", transient=True))
