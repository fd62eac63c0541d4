"""Exact numbers, held as whole ten-thousandths."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.layouts.currencies import is_rupiah, spellings_of
from tokokita_assets.parsing.arrays import Integers
from tokokita_assets.parsing.digit_patterns import patterns_of

DECIMALS = 4
SCALE = 10**DECIMALS
# Amounts stay below 10**14 rupiah, which is what an 18-digit decimal holds.
LIMIT = 10**18
_WHOLE_DIGITS = 14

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
def _spelling(pattern: str, decimal: str | None) -> _Spelling | None:
    match = _NUMBER.fullmatch(pattern)
    if not match or (match["group"] and match["group"] == match["point"]):
        return None
    whole, fraction = range(*match.span("whole")), range(*match.span("fraction"))
    digits = [position for position in whole if pattern[position] == "9"]
    negative = bool(match["minus"] or match["late_minus"])
    # 175.000 and 175,000 fit both readings: the layout decides, or else rupiah habits do.
    if not match["group"] and len(fraction) == 3 and len(digits) <= 3 and match["point"] != decimal:
        return _Spelling([*digits, *fraction], [], negative, grouped=True)
    if decimal and (match["group"] == decimal or (fraction and match["point"] != decimal)):
        return None
    return _Spelling(digits, list(fraction), negative, grouped=bool(match["group"]))


def parse_numbers(
    values: pa.Array, decimal: str | None = None, currency: str = "Rp"
) -> pd.arrays.IntegerArray:
    """Each value in ten-thousandths, NA for what is no number, and `LIMIT` for one that is too large."""
    if not is_rupiah(currency) and (signs := sorted(spellings_of(currency), key=len, reverse=True)):
        values = pc.replace_substring_regex(values, "(?i)" + "|".join(rf"\Q{sign}\E" for sign in signs), "Rp")
    numbers, unreadable = np.zeros(len(values), np.int64), np.ones(len(values), bool)
    for pattern in patterns_of(values):
        if spelling := _spelling(pattern.text, decimal):
            kept = spelling.fraction[:DECIMALS]
            number = pattern.number(spelling.whole[-_WHOLE_DIGITS:] + kept) * 10 ** (DECIMALS - len(kept))
            number += pattern.number(spelling.fraction[DECIMALS : DECIMALS + 1]) >= 5
            for position in spelling.whole[:-_WHOLE_DIGITS]:
                number[pattern.number([position]) > 0] = LIMIT
            numbers[pattern.rows] = -number if spelling.negative else number
            # Nobody groups 500 as 0.500.
            unreadable[pattern.rows] = spelling.grouped and (pattern.number(spelling.whole[:1]) == 0) & (
                number > 0
            )
    return pd.arrays.IntegerArray(numbers, unreadable)


def scaled(
    amount: "pd.Series[Any]", times: "pd.Series[Any]", over: "pd.Series[Any] | int"
) -> "pd.Series[Any]":
    """`amount * times / over` with no overflow on the way, rounded half up and held to `LIMIT`.

    None of them is negative. The result is NA where one of them is, or where `over` is 0.
    """
    factors = [pd.Series(factor, amount.index, dtype="Int64") for factor in (amount, times, over)]
    first, second, divisor = (factor.to_numpy(np.int64, na_value=0) for factor in factors)
    missing = factors[0].isna().to_numpy() | factors[1].isna().to_numpy() | (divisor == 0)
    divisor = np.maximum(divisor, 1)
    result = (first * second + divisor // 2) // divisor
    for row in np.flatnonzero(first.astype(float) * second >= LIMIT):
        exact = (int(first[row]) * int(second[row]) + int(divisor[row]) // 2) // int(divisor[row])
        result[row] = min(exact, LIMIT)
    return pd.Series(pd.arrays.IntegerArray(result, missing), amount.index)


def to_decimal(units: int) -> Decimal:
    return Decimal(int(units)).scaleb(-DECIMALS)


def format_numbers(units: Integers) -> pa.Array:
    """No grouping, exponent or trailing zeros."""
    whole, fraction = np.divmod(units, SCALE)
    if not fraction.any():
        return pa.array(whole).cast(pa.string())
    text = pa.array(units, pa.int64()).view(pa.decimal64(18, DECIMALS)).cast(pa.string())
    return pc.utf8_rtrim(pc.utf8_rtrim(text, "0"), ".")
