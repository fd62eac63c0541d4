"""When a source's export for a day is due, judged from when its exports arrived in the last weeks."""

import calendar
from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from itertools import count, pairwise
from statistics import median_high, median_low
from zoneinfo import ZoneInfo

from tokokita_assets.days import ONE_DAY, days_between

_WEEK, _RECENT = timedelta(weeks=1), timedelta(weeks=5)
_MONTHLY_DAYS = range(26, 36)
_FEWEST_ARRIVALS, _EXPLAINED_SHARE = 4, 0.8


class Rhythm:
    def __init__(self, covered: Mapping[int, float], zone: ZoneInfo) -> None:
        """`covered` gives, for each day that the source reaches, the moment that it first did."""
        self.zone = zone
        furthest: dict[float, int] = {}
        for day, moment in covered.items():
            furthest[moment] = max(day, furthest.get(moment, day))
        # One arrival for each date: the one that took the source furthest.
        by_date: dict[date, tuple[datetime, date]] = {}
        reached = 0
        for moment, day in sorted(furthest.items()):
            if day > reached:
                at, reached = datetime.fromtimestamp(moment, zone), day
                by_date[at.date()] = at, date.fromordinal(day)
        self.arrivals = list(by_date.values())
        recent = [it for it in self.arrivals if self.arrivals[-1][0] - it[0] <= _RECENT]
        self.recent = recent if len(recent) >= _FEWEST_ARRIVALS else self.arrivals[-_FEWEST_ARRIVALS:]

    @property
    def is_known(self) -> bool:
        return bool(self.recent) and self.recent[-1][0].date() - self.recent[0][0].date() >= _WEEK

    def expected(self, day: date) -> datetime | None:
        """When the export that covers `day` usually arrives; None with too little history."""
        if not self.is_known:
            return None
        dates = [at.date() for at, _ in self.recent]
        # A till's file comes on its own day, a marketplace's on the next, and a weekly one maybe later.
        earliest = day + median_low(at.date() - reached for at, reached in self.recent)
        gaps = sorted((later - earlier).days for earlier, later in pairwise(dates))
        if median_high(gaps) in _MONTHLY_DAYS:
            on = _in_month(earliest, max(it.day for it in dates[-3:]))
        elif weekdays := _usual_weekdays(dates):
            on = next(it for it in days_between(earliest, earliest + _WEEK) if it.weekday() in weekdays)
        else:
            last = max((at.date() for at, reached in self.arrivals if reached < day), default=day)
            on = max(earliest, last + ONE_DAY * gaps[-2 if len(gaps) > _FEWEST_ARRIVALS * 2 else -1])
        return datetime.combine(on, self._usual_time(on), self.zone)

    def _usual_time(self, on: date) -> time:
        times = [at.time() for at, _ in self.recent]
        on_that_weekday = [at.time() for at, _ in self.recent if at.weekday() == on.weekday()]
        return max(median_high(times), median_high(on_that_weekday or times)).replace(microsecond=0)


def _usual_weekdays(dates: list[date]) -> set[int]:
    """The weekdays on which an export mostly comes, if nearly all exports come on those."""
    chances = Counter(day.weekday() for day in days_between(dates[0], dates[-1]))
    arrivals = Counter(day.weekday() for day in dates)
    usual = {weekday for weekday, number in arrivals.items() if 2 * number > chances[weekday]}
    is_weekly = any(arrivals[weekday] > 1 for weekday in usual)
    return (
        usual if is_weekly and sum(arrivals[it] for it in usual) >= _EXPLAINED_SHARE * len(dates) else set()
    )


def _in_month(earliest: date, day_of_month: int) -> date:
    days = (earliest + ONE_DAY * offset for offset in count())
    return next(it for it in days if it.day == min(day_of_month, calendar.monthrange(it.year, it.month)[1]))
