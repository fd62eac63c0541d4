"""What a table's numbers show as a whole: their currency, lost thousands, weighed goods and refunds."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.layouts import Meaning
from tokokita_assets.layouts.currencies import KNOWN_SPELLINGS, is_rupiah, spellings_of
from tokokita_assets.layouts.meaning import Mark
from tokokita_assets.parsing.arrays import Mask
from tokokita_assets.parsing.money import SCALE, parse_numbers

Columns = Mapping[str, pa.Array | pa.ChunkedArray]
"""Raw columns by name, plain or dictionary-encoded."""

_THOUSAND, _MILLION = 1000 * SCALE, 1_000_000 * SCALE
_SAMPLE = 20_000
_WITH_SIGN = re.compile(r"\W*?([^\d\s.,()+-]*)[\s.(-]*\d[\d.,\s]*([^\d\s.,()+-]*)\W*")
_MARKS: tuple[Mark, ...] = (".", ",")


def _values(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return column.dictionary if pa.types.is_dictionary(column.type) else column


def _sample(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pc.unique(_values(column)[:_SAMPLE])


def _matching(values: pa.Array | pa.ChunkedArray, pattern: str) -> pa.Array:
    """None of the patterns here is after bare digits, which are quick to pass over."""
    values = values.filter(pc.invert(pc.ascii_is_decimal(values)))
    if not pc.max(pc.binary_length(values)).as_py():  # Compiling the pattern costs more than a small file.
        return pa.array([], values.type)
    return pc.unique(values.filter(pc.match_substring_regex(values, pattern)))


def amount_columns(columns: Columns) -> list[str]:
    """Those that a line's amount is worked out from."""
    listed = ["harga_awal", "diskon_penjual"] if {"harga_awal", "diskon_penjual"} <= columns.keys() else []
    return ["harga", *listed]


def refuse_other_currencies(columns: Columns, meaning: Meaning) -> None:
    own = spellings_of(meaning.currency)
    codes = _matching(_values(columns["mata_uang"]), r"^\s*[A-Za-z]{3}\s*$") if "mata_uang" in columns else []
    stated = {code.as_py().strip().casefold() for code in codes}
    if len(stated & own) > 1:  # A shop whose sign is $ still has only one kind of dollar.
        own -= stated - {"usd"}
    usual = "RrPpIiDd" if "idr" in own else "$" if "$" in own else ""
    for price in _matching(_values(columns["harga"]), rf"[^\d\s.,(){usual}-]")[:_SAMPLE].to_pylist():
        if (match := _WITH_SIGN.fullmatch(price)) and (match[1] or match[2]).casefold() in KNOWN_SPELLINGS:
            stated.add((match[1] or match[2]).casefold())
    if foreign := sorted(stated - own):
        raise refusal(
            "other_currency",
            f"it has amounts in {foreign[0].upper()}, and the shop's currency is {meaning.currency}",
            "export it in the shop's currency or take those orders out, or correct currency in tokokita.toml",
        )


def refuse_lost_thousands(columns: Columns, meaning: Meaning) -> None:
    """An English spreadsheet makes 175 of 175.000 and 12.5 of 12.500, and leaves 1.250.000 as text."""
    if not is_rupiah(meaning.currency) or (meaning.is_own and meaning.decimal == "."):
        return
    texts = pa.concat_arrays([_sample(columns[name]).cast(pa.string()) for name in amount_columns(columns)])
    if len(texts) and _are_plain_thousands(texts):
        return
    prices = np.abs(parse_numbers(texts, meaning.decimal).to_numpy(np.int64, na_value=0))
    prices = np.unique(prices[(prices > 0) & (prices < _MILLION)])
    small, large = prices[prices < _THOUSAND], prices[prices >= _THOUSAND]
    # Only a price like 12.345 comes through unchanged, so one that ends in a zero shows a sound file.
    if not len(small) or len(small) < len(large) or (large % (10 * SCALE) == 0).any():
        return
    # The shop's own file may be of cheap goods, which have round prices.
    may_be_cheap = np.count_nonzero(small[small > 10 * SCALE] % (10 * SCALE)) < 2
    if meaning.is_own and not meaning.decimal and may_be_cheap:
        return
    fix = "export it again, and put it in the inbox without opening and saving it"
    if meaning.is_own and not meaning.decimal:
        fix += (
            f'; if the prices are right, set decimal = "." under [layouts.{meaning.layout}] in tokokita.toml'
        )
    raise refusal(
        "lost_thousands",
        f"it has prices under 1,000, such as {small.max() / SCALE:g}: a spreadsheet seems "
        "to have read the dot in amounts like 175.000 as a decimal point, and lost the thousands",
        fix,
    )


def _are_plain_thousands(texts: pa.Array) -> bool:
    texts = texts.filter(pc.greater(pc.binary_length(texts), 0))
    is_plain = pc.and_(pc.ascii_is_decimal(texts), pc.greater(pc.binary_length(texts), 3))
    return bool(pc.all(pc.and_not(is_plain, pc.starts_with(texts, "0"))).as_py())


def quantity_mark(columns: Columns, meaning: Meaning) -> Mark | None:
    """The mark that the table's other numbers show to be the decimal one in a quantity like 1.250."""
    if meaning.quantity_decimal or "jumlah" not in columns:
        return meaning.quantity_decimal
    quantities = _values(columns["jumlah"])
    for mark in (mark for mark in _MARKS if pc.any(pc.match_substring(quantities, mark)).as_py()):
        if not len(either_way := _matching(quantities, rf"^\s*-?\d{{1,3}}[{mark}]\d{{3}}\s*$")):
            continue
        only_decimal = _matching(quantities, rf"^\s*-?(0[{mark}]\d+|\d+[{mark}](\d\d?|\d{{4}}))\s*$")
        # A file that writes its prices as 28000 does not group thousands with this mark.
        ungrouped = pc.match_substring_regex(_sample(columns["harga"]), rf"\d[^\d{mark}]?\d{{3}}")
        has_fraction = len(_matching(either_way, r"000\s*$")) < len(either_way)
        is_habit = len(either_way) == len(quantities) >= 3
        if len(only_decimal) or (pc.any(ungrouped).as_py() and (has_fraction or is_habit)):
            return mark
    return None


def refund_rows(columns: Columns, meaning: Meaning) -> Mask:
    """A negative quantity, or in a declared layout a negative amount."""
    refunds = np.zeros(len(columns["harga"]), bool)
    marks = {"jumlah": meaning.quantity_decimal} | ({"harga": meaning.decimal} if meaning.is_declared else {})
    for name in marks.keys() & columns.keys():
        column, values = columns[name], _values(columns[name])
        signed = _matching(values, r"^\D*[(\x{2212}\x{2013}-]")
        if not len(signed):
            continue
        negative = signed.filter(
            parse_numbers(signed, marks[name], meaning.currency).to_numpy(int, na_value=0) < 0
        )
        if len(negative):
            found = np.asarray(pc.is_in(values, negative))
            refunds |= found[column.indices.to_numpy()] if pa.types.is_dictionary(column.type) else found
    return refunds
