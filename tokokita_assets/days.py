"""Arithmetic on calendar days."""

from collections.abc import Container, Iterable
from datetime import date, timedelta

ONE_DAY = timedelta(days=1)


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
