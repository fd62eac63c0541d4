"""Where a bar chart's parts go, in percent of its plot, so that its text keeps its size at any width."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import ceil, floor
from typing import NamedTuple

from tokokita_assets.days import ONE_DAY
from tokokita_assets.lake.states import DayStates
from tokokita_assets.questions.period import Comparison, Measure, Period
from tokokita_assets.questions.remarks import was_restated
from tokokita_assets.words import Words

_MOST_GRID_STEPS, _MOST_LABELS = 5, 5


class Bar(NamedTuple):
    label: str
    value: Decimal | None
    look: str
    """A class in report.css: built, context, partial or unknown."""
    earlier: Decimal | None = None
    restated: bool = False


@dataclass
class Chart:
    bars: Sequence[Bar]

    def __post_init__(self) -> None:
        values = [value for bar in self.bars for value in (bar.value, bar.earlier) if value is not None]
        low, high = min([*values, Decimal(0)]), max([*values, Decimal(1)])
        rough = max((high - low) / _MOST_GRID_STEPS, Decimal(1))
        power = Decimal(10) ** rough.adjusted()
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        self.grid = [step * number for number in range(floor(low / step), ceil(high / step) + 1)]
        self.label_every = ceil(len(self.bars) / _MOST_LABELS)

    def x(self, position: float) -> str:
        return f"{100 * position / len(self.bars):.2f}%"

    def y(self, value: Decimal) -> str:
        return self.height(self.grid[-1] - value)

    def height(self, value: Decimal) -> str:
        return f"{100 * abs(value) / (self.grid[-1] - self.grid[0]):.2f}%"

    def has(self, look: str) -> bool:
        return any(bar.look == look for bar in self.bars)


def _value(period: Period, measure: Measure) -> Decimal | None:
    value = getattr(period, measure)
    return None if value is None else Decimal(value)


def daily_chart(
    words: Words,
    states: DayStates,
    drawn: Period,
    period: Period,
    comparison: Comparison | None,
    measure: Measure,
) -> Chart:
    """`drawn` may start before `period`, to give a single day some company."""
    bars = []
    for state in drawn.states:
        value = _value(Period([state]), measure)
        look = "unknown" if value is None else "built" if state.day >= period.first else "context"
        if state.state == "provisional" and measure == "revenue":
            value, look = state.revenue_so_far, "partial"
        compared = comparison and state.day >= period.first
        earlier = Period([states[state.day - comparison.shift]]) if comparison and compared else Period([])
        label = words.day(state.day, "d MMM")
        bars.append(Bar(label, value, look, _value(earlier, measure), was_restated(state)))
    return Chart(bars)


def monthly_chart(words: Words, period: Period, measure: Measure) -> Chart:
    def bar(month: Period) -> Bar:
        is_full = (
            len(month.counted) == len(month.states)
            and month.first.day == 1
            and (month.last + ONE_DAY).day == 1
        )
        look = "built" if is_full else "partial" if month.counted else "unknown"
        return Bar(words.day(month.first, "MMM \u2019yy"), _value(month, measure), look)

    return Chart([bar(month) for month in period.months()])
