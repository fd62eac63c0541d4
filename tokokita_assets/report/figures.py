"""The numbers that the report shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa

from tokokita_assets.days import ONE_DAY, days_between
from tokokita_assets.lake.gold import gold_table
from tokokita_assets.lake.stage import CLEAN, GOLD, Stage
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.orders.rules import rules
from tokokita_assets.settings import Settings

DEFAULT_DAYS = 30
_TOP = 10
_DAYS_READ_AT_ONCE = 60


class Ranked(NamedTuple):
    name: str
    revenue: Decimal
    orders: int


@dataclass(frozen=True)
class Period:
    states: list[DayState]

    @property
    def counted(self) -> list[DayState]:
        """Only days that are up to date count. Any other is unknown, which is not the same as zero."""
        return [state for state in self.states if state.state == "up to date"]

    def daily(self, measure: str) -> list[Decimal | None]:
        """`revenue` or `orders` for each day, and None where it is unknown."""
        return [
            Decimal(getattr(state.facts(GOLD), measure)) if state.state == "up to date" else None
            for state in self.states
        ]

    def total(self, measure: str) -> Decimal:
        return sum(filter(None, self.daily(measure)), Decimal(0))

    def per_day(self, measure: str) -> Decimal | None:
        return self.total(measure) / len(self.counted) if self.counted else None

    @property
    def per_order(self) -> Decimal | None:
        return self.total("revenue") / self.total("orders") if self.total("orders") else None


def periods(states: DayStates, days: Sequence[date] | None) -> tuple[Period, Period]:
    """The days to show, and as many days before them."""
    if not days:
        yesterday, known = states.snapshot.settings.yesterday(), states.known_days
        # A shop that is still running should see that its last days are missing.
        last = known[-1] if known and yesterday - known[-1] > timedelta(days=14) else yesterday
        first = last - (DEFAULT_DAYS - 1) * ONE_DAY
        days = days_between(max(first, known[0]) if known else first, last)
    before = [day - len(days) * ONE_DAY for day in days]
    return Period([states[day] for day in days]), Period([states[day] for day in before])


def change(now: Decimal | None, before: Decimal | None) -> Decimal | None:
    return now / before - 1 if now is not None and before else None


def top(states: DayStates, period: Period, stage: Stage) -> list[Ranked]:
    days, key = [state.day for state in period.counted], stage.grouped_by
    names = [key, "omzet", "jumlah_pesanan"]

    def added_up(table: pa.Table) -> pa.Table:
        sums = table.group_by(key).aggregate([(name, "sum") for name in names[1:]])
        return sums.select([key, "omzet_sum", "jumlah_pesanan_sum"]).rename_columns(names)

    starts = range(0, max(len(days), 1), _DAYS_READ_AT_ONCE)
    parts = [
        added_up(gold_table(states.snapshot.home, stage, days[at : at + _DAYS_READ_AT_ONCE])) for at in starts
    ]
    best = added_up(pa.concat_tables(parts)).sort_by([("omzet", "descending"), (key, "ascending")])
    return [Ranked(*row.values()) for row in best.slice(0, _TOP).to_pylist()]


def rejects(period: Period) -> list[tuple[str, int]]:
    rejected = {rule.reason for rule in rules(Settings()) if rule.row_class == "rejected"}
    counts: Counter[str] = Counter()
    for facts in filter(None, (state.facts(CLEAN) for state in period.counted)):
        counts.update({reason: rows for reason, rows in facts.reasons.items() if reason in rejected})
    return [(reason.replace("_", " ").capitalize(), rows) for reason, rows in counts.most_common()]
