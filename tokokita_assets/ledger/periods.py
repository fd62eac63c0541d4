"""Which days a table is an export of, from its name and from how many rows each day has."""

from collections.abc import Mapping
from datetime import date, timedelta

from tokokita_assets.ledger.entries import Span
from tokokita_assets.ledger.names import dates_in, named_period

# A mistyped date, or news of an old order, is a few rows that lie far from all the others.
_FEW_ROWS, _FEW_SHARE = 3, 0.01
_WRONG_YEAR, _WRONG_MONTH = timedelta(days=180), timedelta(days=8)
# With fewer rows a day than this, a long gap may be no more than a quiet spell.
_BUSY_ROWS = 3


def day_named_in(name: str, rows: Mapping[date, int]) -> date | None:
    """The one date in a name may be the day of the download, so most rows must be of that day."""
    dates = dates_in(name)
    return (
        dates[0] if len(dates) == 1 and (not rows or 2 * rows.get(dates[0], 0) > sum(rows.values())) else None
    )


def period_named_in(name: str, rows: Mapping[date, int]) -> Span | None:
    period = named_period(name)
    return period if period and (not rows or any(period[0] <= day <= period[1] for day in rows)) else None


def spans_of_rows(rows: Mapping[date, int]) -> list[Span]:
    """From the first order's day to the last, but not across the gap to a stray row."""
    is_busy = len(rows) > _FEW_ROWS and sum(rows.values()) >= _BUSY_ROWS * len(rows)
    strays = _far_from_the_rest(rows, _WRONG_MONTH if is_busy else _WRONG_YEAR)
    if not (main := rows.keys() - strays):
        return []
    return sorted(
        [(min(main), max(main)), *((day, day) for day in strays if not min(main) < day < max(main))]
    )


def mistyped_years(rows: Mapping[date, int]) -> list[date]:
    return sorted(_far_from_the_rest(rows, _WRONG_YEAR))


def _far_from_the_rest(rows: Mapping[date, int], gap: timedelta) -> set[date]:
    clusters: list[list[date]] = []
    for day in sorted(rows):
        if not clusters or day - clusters[-1][-1] > gap:
            clusters.append([])
        clusters[-1].append(day)
    sizes = {days[0]: sum(rows[day] for day in days) for days in clusters}
    main = max(reversed(sizes), key=sizes.__getitem__, default=None)
    few = max(_FEW_ROWS, _FEW_SHARE * sum(sizes.values()))
    return {day for days in clusters if days[0] != main and sizes[days[0]] <= few for day in days}
