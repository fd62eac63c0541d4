"""Exact numbers, held as whole ten-thousandths."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.parsing.arrays import Integers
from tokokita_assets.parsing.shapes import shapes_of

DECIMALS = 4
SCALE = 10**DECIMALS
# Amounts stay below 10**14 rupiah, which is what an 18-digit decimal holds.
LIMIT = 10**18
_WHOLE_DIGITS = 14

# No amount is negative, so the negative numbers can say what went wrong.
MISSING, UNREADABLE, NEGATIVE, TOO_LARGE = -1, -2, -3, -4

_NUMBER = re.compile(
    r"""\s*(?:'|=")?(?P<minus>[-(])?\+?\s*(?:(?:rp|idr)\.?\s*)?(?P<late_minus>[-(])?\s*
    (?P<whole>9+|9{1,3}(?P<group>[.,'\ ])999(?:(?P=group)999)*)
    (?:(?P<point>[.,])(?:(?P<fraction>9+)|\s*-{1,2}))?
    \s*(?:idr|rp|rupiah)?\)?"?\s*""",
    re.VERBOSE,
)


class _Spelling(NamedTuple):
    whole: list[int]
    fraction: list[int]
    negative: bool
    grouped: bool


@lru_cache(maxsize=4096)
def _spelling(shape: str, decimal: str | None) -> _Spelling | None:
    match = _NUMBER.fullmatch(shape)
    if not match or (match["group"] and match["group"] == match["point"]):
        return None
    whole, fraction = range(*match.span("whole")), range(*match.span("fraction"))
    digits = [position for position in whole if shape[position] == "9"]
    negative = bool(match["minus"] or match["late_minus"])
    # 175.000 and 175,000 fit both readings: the layout decides, or else rupiah habits do.
    if not match["group"] and len(fraction) == 3 and len(digits) <= 3 and match["point"] != decimal:
        return _Spelling([*digits, *fraction], [], negative, grouped=True)
    if decimal and (match["group"] == decimal or (fraction and match["point"] != decimal)):
        return None
    return _Spelling(digits, list(fraction), negative, grouped=bool(match["group"]))


def parse_numbers(values: pa.Array, decimal: str | None = None) -> Integers:
    """Each value in ten-thousandths, or one of the negative markers above."""
    numbers = np.full(len(values), UNREADABLE, np.int64)
    for shape in shapes_of(values):
        if not shape.text.strip():
            numbers[shape.rows] = MISSING
        elif spelling := _spelling(shape.text, decimal):
            kept = spelling.fraction[:DECIMALS]
            number = shape.number(spelling.whole[-_WHOLE_DIGITS:] + kept) * 10 ** (DECIMALS - len(kept))
            number += shape.number(spelling.fraction[DECIMALS : DECIMALS + 1]) >= 5
            number[number >= LIMIT] = TOO_LARGE
            for position in spelling.whole[:-_WHOLE_DIGITS]:
                number[shape.number([position]) > 0] = TOO_LARGE
            if spelling.negative:
                number[number != 0] = NEGATIVE
            if spelling.grouped:  # Nobody groups 500 as 0.500.
                number[(shape.number(spelling.whole[:1]) == 0) & (number != 0)] = UNREADABLE
            numbers[shape.rows] = number
    return numbers


def to_decimal(units: int) -> Decimal:
    return Decimal(int(units)).scaleb(-DECIMALS)


def format_numbers(units: Integers) -> pa.Array:
    """No grouping, exponent or trailing zeros."""
    whole, fraction = np.divmod(units, SCALE)
    text = pa.array(whole).cast(pa.string())
    if not fraction.any():
        return text
    padded = pc.utf8_lpad(pa.array(fraction).cast(pa.string()), DECIMALS, "0")
    return pc.utf8_rtrim(pc.utf8_rtrim(pc.binary_join_element_wise(text, padded, "."), "0"), ".")
