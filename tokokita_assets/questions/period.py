"""A stretch of days, its totals, and what it can fairly be compared with. Reads no rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple, Self

from tokokita_assets.lake.records import Facts
from tokokita_assets.lake.stage import CLEAN, GOLD
from tokokita_assets.lake.states import DayState, DayStates

Measure = Literal["revenue", "orders", "per_order"]
WEEK = timedelta(days=7)


def is_counted(state: DayState) -> bool:
    """Any other day is unknown, which is not the same as zero."""
    return state.state == "up to date"


def row_facts(state: DayState) -> Facts | None:
    """What became of the day's rows, if that is known for the files as they now are."""
    return state.facts(CLEAN) if is_counted(state) or state.state == "provisional" else None


@dataclass(frozen=True)
class Period:
    states: Sequence[DayState]

    @classmethod
    def of(cls, states: DayStates, days: Iterable[date]) -> Self:
        return cls([states[day] for day in days])

    @property
    def first(self) -> date:
        return self.states[0].day

    @property
    def last(self) -> date:
        return self.states[-1].day

    @cached_property
    def counted(self) -> list[DayState]:
        return list(filter(is_counted, self.states))

    def facts(self) -> list[Facts]:
        return [facts for state in self.counted if (facts := row_facts(state))]

    @cached_property
    def revenue(self) -> Decimal | None:
        return (
            sum((state.revenue or Decimal(0) for state in self.counted), Decimal(0)) if self.counted else None
        )

    @cached_property
    def orders(self) -> int | None:
        golds = (state.facts(GOLD) for state in self.counted)
        return sum(gold.orders for gold in golds if gold) if self.counted else None

    @property
    def per_order(self) -> Decimal | None:
        return self.revenue / self.orders if self.revenue is not None and self.orders else None

    def months(self) -> list["Period"]:
        months = groupby(self.states, key=lambda state: state.day.replace(day=1))
        return [Period(list(states)) for _, states in months]


class Comparison(NamedTuple):
    now: Period
    before: Period
    """The same days as `now`, `shift` earlier. All days of both are counted."""
    shift: timedelta

    def change(self, measure: Measure) -> Decimal | None:
        now, before = getattr(self.now, measure), getattr(self.before, measure)
        return Decimal(now) / before - 1 if now is not None and before and before > 0 else None


def compare(states: DayStates, period: Period) -> Comparison | None:
    """With the days just before, if every day of both is known. Otherwise weekday against weekday.

    A gap would else weigh a weekend against a Tuesday. Under half of the days say too little to compare.
    """
    length = len(period.states)

    def known_in_both(shift: timedelta) -> Comparison:
        now = [state for state in period.counted if is_counted(states[state.day - shift])]
        return Comparison(Period(now), Period.of(states, (state.day - shift for state in now)), shift)

    if length > 1 and len((just_before := known_in_both(timedelta(days=length))).now.states) == length:
        return just_before
    by_weekday = known_in_both(WEEK * -(-length // 7))
    return by_weekday if 2 * len(by_weekday.now.states) >= length else None
