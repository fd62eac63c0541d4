"""How far each source's exports reach, which sources a day waits for, and so which days are whole.

Days are ordinals in here, since a history of overlapping exports has very many of them.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import cached_property
from itertools import pairwise

from tokokita_assets.ledger.fragments import fragments
from tokokita_assets.ledger.index import Ledger, LiveTable
from tokokita_assets.ledger.silences import is_usual_silence
from tokokita_assets.settings import Settings

WINDOW_DAYS, FEWEST_ORDER_DAYS = 45, 5
LONGEST_EMPTY_STRETCH = 7
_DAY_S = 86_400


def first_day_of(ledger: Ledger) -> date | None:
    """The first day of any export, retracted or not, so that the partitions never shrink."""
    starts = (first for table in ledger.tables() for first, _ in table.spans if first not in table.strays)
    ahead_of_the_clock = (day for table in ledger.tables() if not table.spans for day in table.held)
    named = (unread.day for unread in ledger.unread.values() if unread.day)
    return min((day for day in (*starts, *ahead_of_the_clock, *named) if day.year >= 2000), default=None)


def arrival_of(live: LiveTable) -> float:
    """When it reached the inbox. A file that was first seen days after it was saved is history."""
    saved, seen = live.delivery.saved_at, live.delivery.seen_at
    return seen if seen - saved < _DAY_S else saved


class SourceReach:
    def __init__(
        self, name: str, settings: Settings, tables: Sequence[LiveTable], orders: Counter[int]
    ) -> None:
        self.name, self.settings, self.options = name, settings, settings.source(name)
        self.tables, self.orders, self.order_days = tables, orders, sorted(orders)
        self.fragments = fragments(tables)
        self.exports = tables = [live for live in tables if live not in self.fragments]
        self.named_days: set[int] = set()
        self.covered: dict[int, float] = {}
        """The days that it reaches past the end of, each with the moment that it first did."""
        last_day = max((span[1] for live in tables for span in self._spans(live, today=True)), default=0)
        for live in sorted(tables, key=arrival_of, reverse=True):
            for first, last in self._spans(live):
                self.covered |= dict.fromkeys(range(first, last + 1), arrival_of(live))
        for live in tables:
            if (day := live.table.named_day) and live.spans:
                self.named_days.add(day.toordinal())
                closed = self._saved(live) >= datetime.combine(day, self.options.closes_at)
                if live.table.is_own and (closed or last_day > day.toordinal()):
                    arrived = self.covered.get(day.toordinal(), arrival_of(live))
                    self.covered[day.toordinal()] = min(arrived, arrival_of(live))

    def _saved(self, live: LiveTable) -> datetime:
        return datetime.fromtimestamp(live.delivery.saved_at, self.settings.zone).replace(tzinfo=None)

    def _spans(self, live: LiveTable, *, today: bool = False) -> Iterator[tuple[int, int]]:
        """No export reaches past the moment that it was saved."""
        limit = self._saved(live).toordinal() - (not today)
        spans = ((first.toordinal(), min(last.toordinal(), limit)) for first, last in live.spans)
        return (span for span in spans if span[0] <= span[1])

    def cover_silences(self, start: int, unsure: set[int]) -> None:
        """Days with no orders are zeros if such a silence is usual, and an export was saved after them."""
        exports = sorted(
            (self._saved(live).toordinal(), arrival_of(live), at) for at, live in enumerate(self.exports)
        )
        if not exports or not self.order_days:
            return
        leading = [start - 1] if self.options.required else []
        for before, after in pairwise([*leading, *self.order_days, exports[-1][0]]):
            for day in range(before + 1, min(after, before + WINDOW_DAYS)):
                if day in self.covered or day in unsure:
                    continue
                later = (exports[at] for at in range(bisect_left(exports, (day + 1,)), len(exports)))
                export = next((it for it in later if _could_hold(self.exports[it[2]], before, day)), None)
                if not export or not is_usual_silence(self.orders, before + 1, min(after, export[0]) - 1):
                    break
                self.covered[day] = export[1]

    def days_made(self) -> Iterator[int]:
        """The days that it covers, less any stretch of over a week with no orders."""
        empty: list[int] = []
        for day in (*sorted(self.covered), 0):
            if empty and (day != empty[-1] + 1 or day in self.orders):
                yield from (
                    empty if len(empty) <= LONGEST_EMPTY_STRETCH else self.named_days.intersection(empty)
                )
                empty = []
            if day in self.orders:
                yield day
            else:
                empty.append(day)

    def is_expected(self, day: int, others_went_on_to: int) -> bool:
        if self.has_been_ended(day):
            return False
        if self.options.required or day in self.orders:
            return True
        at = bisect_right(self.order_days, day)
        if at - bisect_left(self.order_days, day - WINDOW_DAYS) < FEWEST_ORDER_DAYS:
            return False
        silent_until = self.order_days[at] - 1 if at < len(self.order_days) else others_went_on_to
        return min(silent_until, others_went_on_to) - self.order_days[at - 1] < WINDOW_DAYS

    def has_been_ended(self, day: int) -> bool:
        until = self.options.until
        return self.options.required is False or bool(until and day > until.toordinal())


def _could_hold(live: LiveTable, last_order_day: int, day: int) -> bool:
    """An export of an earlier period says nothing of the day, however late it was saved."""
    end = live.spans[-1][1].toordinal() if live.spans else day
    return end >= (day if live.table.is_named_for_period else last_order_day)


class Reach:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        tables: dict[str, list[LiveTable]] = {
            name: [] for name, it in settings.sources.items() if it.required
        }
        for live in ledger.live:
            tables.setdefault(live.source, []).append(live)
        orders: dict[str, Counter[int]] = defaultdict(Counter)
        for day, standing in ledger.standing.items():
            for table_id, count in standing.orders.items():
                orders[ledger.source_of[table_id]][day.toordinal()] += count
        self.sources = {
            name: SourceReach(name, settings, own, orders[name]) for name, own in sorted(tables.items())
        }

        # A day whose rows were retracted or lost is no silence.
        unsure: dict[str, set[int]] = defaultdict(set)
        whole_tables = {live.table.id for live in ledger.live if live.held is live.table.held}
        for table in ledger.tables():
            days = [*table.lost, *(() if table.id in whole_tables else table.held)]
            unsure[ledger.source_of[table.id]].update(day.toordinal() for day in days)
        for source in self.sources.values():
            source.cover_silences(settings.first_day.toordinal(), unsure[source.name])
        today = settings.now().toordinal()
        last = {
            name: max((day for day in it.covered if day in it.orders and day <= today), default=0)
            for name, it in self.sources.items()
        }
        self._others_last = {
            name: max((day for other, day in last.items() if other != name), default=0) for name in last
        }

    @cached_property
    def days(self) -> set[date]:
        """The days that some source covers."""
        made = {day for source in self.sources.values() for day in source.days_made()}
        return set(map(date.fromordinal, made))

    def waits_for(self, day: date) -> list[str]:
        number = day.toordinal()
        return [
            name
            for name, source in self.sources.items()
            if number not in source.covered and source.is_expected(number, self._others_last[name])
        ]

    def is_covered(self, day: date) -> bool:
        return any(day.toordinal() in source.covered for source in self.sources.values())

    def has_ended(self, name: str, day: date) -> bool:
        """Whether no day from this one on will wait for the source."""
        return not self.sources[name].is_expected(day.toordinal(), self._others_last[name])
