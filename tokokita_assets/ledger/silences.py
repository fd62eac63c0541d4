"""Whether some days with no orders are usual for a source, or may hide an export that was forgotten."""

from collections.abc import Mapping
from itertools import pairwise
from statistics import median

_AROUND_DAYS = 90
# With this many orders on a usual day, a day with none is no accident.
_BUSY_ORDERS = 5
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
    """Whether the source had no orders on most other such weekdays."""
    alike = {other for other in range(order_days[0], order_days[-1]) if other % 7 == day % 7} - {day}
    return 2 * len(alike.intersection(order_days)) < len(alike)
