"""How amounts, counts and days are worded wherever a person reads them."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal

from tokokita_assets.days import stretches

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain_amount(amount: Decimal) -> str:
    """No grouping, exponent or trailing zeros."""
    return f"{amount.normalize():f}"


def money(amount: Decimal, currency: str, *, signed: bool = False) -> str:
    sign = "-" if amount < 0 else "+" if signed else ""
    return f"{sign}{currency}{abs(amount).normalize():,f}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def day_list(days: Iterable[date]) -> str:
    return ", ".join(
        str(group[0]) if len(group) == 1 else f"{group[0]} to {group[-1]}" for group in stretches(days)
    )


def one_line(text: str) -> str:
    """Users' text must not move the cursor, recolour a terminal or start a line of its own."""
    return _CONTROL.sub(" ", text)


def quoted(value: str, longest: int = 60) -> str:
    return '"' + one_line(value if len(value) <= longest else value[:longest] + "…") + '"'


def table_key(name: str) -> str:
    """A source's name as TOML needs it in `[sources.NAME]`."""
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)


def some_of(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
