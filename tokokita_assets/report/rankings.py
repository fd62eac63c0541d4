"""The top of a table, with the rest as one row, so that every list adds up to the period's revenue."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from tokokita_assets.words import Words

_KEPT_START, _KEPT_END = 50, 30


class Ranked(NamedTuple):
    name: str
    number: Decimal | int
    amount: Decimal
    is_rest: bool = False


def top(words: Words, rows: Sequence[Ranked], most: int = 10) -> list[Ranked]:
    ranked = sorted(rows, key=lambda row: (-row.amount, row.name))
    if len(ranked) <= most + 1:
        return _shortened(ranked)
    rest = ranked[most:]
    others = Ranked(
        words("report.others", count=len(rest)),
        sum((row.number for row in rest), Decimal(0)),
        sum((row.amount for row in rest), Decimal(0)),
        is_rest=True,
    )
    return [*_shortened(ranked[:most]), others]


def _shortened(rows: Sequence[Ranked]) -> list[Ranked]:
    """Long names lose their middle, unless that is where they differ."""
    names = [
        f"{name[:_KEPT_START]}…{name[-_KEPT_END:]}" if len(name) > _KEPT_START + _KEPT_END + 10 else name
        for name in (row.name for row in rows)
    ]
    uses = Counter(names)
    return [
        row._replace(name=name) if uses[name] == 1 else row for row, name in zip(rows, names, strict=True)
    ]
