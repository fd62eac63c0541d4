"""Whether some days with no orders are usual for a source, or may hide an export that was forgotten."""

from collections.abc import Mapping
from itertools import pairwise
from statistics import median

_AROUND_DAYS = 90
# With this many orders on a usual day, a day with none is no accident.
_BUSY_ORDERS = 5
_LONGEST_BREAK = 3
_LIKELY = 0.05


def is_usual_silence(orders: Mapping[int, int], first: int, last: int) -> bool:
    """`orders` counts the orders of each day that has any. Days are ordinals."""
    days = [day for day in range(first - _AROUND_DAYS, last + _AROUND_DAYS) if day in orders]
    if len(days) < 2:
        return False
    if median(orders[day] for day in days) >= _BUSY_ORDERS:
        return all(_is_closing_day(day, days) for day in range(first, last + 1))
    others = sorted(
        (after - before - 1 for before, after in pairwise(days) if not before < first < after), reverse=True
    )
    length, (longest, second, *_) = last - first + 1, [*others, 0, 0]
    share_of_empty_days = sum(others) / (sum(others) + len(days))
    return length <= second or (length <= longest and share_of_empty_days**length >= _LIKELY)


def _is_closing_day(day: int, order_days: list[int]) -> bool:
    """Whether the source took a short break on most other such weekdays, and on two at least."""
    breaks = [
        other
        for before, after in pairwise(order_days)
        if after - before - 1 <= _LONGEST_BREAK
        for other in range(before + 1, after)
        if other % 7 == day % 7 and other != day
    ]
    return len(breaks) > max(1, sum(other % 7 == day % 7 for other in order_days))
