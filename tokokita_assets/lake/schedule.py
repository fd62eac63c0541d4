"""Divide days into runs, so that no good day waits behind a bad one."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from tokokita_assets.days import stretches
from tokokita_assets.lake.states import DayStates


@dataclass(frozen=True)
class Runs:
    ranges: list[list[date]]
    """Ready days first, then the days that are known to fail."""
    waiting: list[date]
    """Each gets a run of its own, since it may spend minutes in backoff."""


def divide(states: DayStates, days: Iterable[date], longest: int | None = None) -> Runs:
    ready, doomed, waiting = [], [], []
    for day in sorted(days):
        blocker, failure = states.snapshot.blocker(day), states[day].failure
        if blocker and blocker.transient:
            waiting.append(day)
        elif blocker or (failure and failure.kind == "failed" and not failure.fault.transient):
            doomed.append(day)
        else:
            ready.append(day)
    return Runs(stretches(ready, longest) + stretches(doomed, longest), waiting)
