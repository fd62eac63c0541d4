"""Arithmetic on calendar days."""

from collections.abc import Container, Iterable, Iterator
from datetime import date, timedelta
from typing import TypeVar

ONE_DAY = timedelta(days=1)
# A day this large is always built alone, so its Parquet dictionaries hold nothing of other days.
LARGE_DAY_ROWS = 100_000
_Day = TypeVar("_Day")


def days_between(first: date, last: date) -> list[date]:
    """Both ends included."""
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]


def stretches(days: Iterable[date], longest: int | None = None) -> list[list[date]]:
    """Group days into unbroken stretches, oldest first."""
    groups: list[list[date]] = []
    for day in sorted(set(days)):
        if groups and groups[-1][-1] + ONE_DAY == day and len(groups[-1]) != longest:
            groups[-1].append(day)
        else:
            groups.append([day])
    return groups


def spans_without(spans: Iterable[tuple[date, date]], days: Container[date]) -> list[tuple[date, date]]:
    left = (day for first, last in spans for day in days_between(first, last) if day not in days)
    return [(group[0], group[-1]) for group in stretches(left)]


def batches_by_rows(
    sizes: Iterable[tuple[_Day, int]], most_rows: int, most_days: int | None = None
) -> Iterator[list[_Day]]:
    """Group days, each given with its rows, in the order given. A day over `most_rows` stands alone."""
    batch: list[_Day] = []
    rows = 0
    for day, size in sizes:
        if batch and (rows + size > most_rows or len(batch) == most_days):
            yield batch
            batch, rows = [], 0
        batch.append(day)
        rows += size
    if batch:
        yield batch
