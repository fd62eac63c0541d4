"""Work on a column's distinct values, and hand the results to its rows.

A day of millions of rows has a few hundred cities and a few thousand prices, so this is what keeps
plain pandas fast. Every function here takes and returns pandas columns.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.parsing.arrays import (
    Integers,
    categorical,
    codes,
    distinct,
    from_codes,
    from_distinct,
    integer_parts,
    joint_key,
    single_spaced,
)
from tokokita_assets.parsing.money import parse_numbers
from tokokita_assets.parsing.times import parse_times

_FEW = 4
_BLANK = pd.CategoricalDtype(pd.Index([""], dtype="str"))


def with_blanks(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """`rows`, with a blank column for each name that it lacks."""
    blank = pd.Series(from_codes(np.zeros(len(rows), np.int8), _BLANK), rows.index, copy=False)
    return rows.assign(**{name: blank for name in names if name not in rows})


def matches(column: "pd.Series[Any]", pattern: str) -> "pd.Series[bool]":
    texts = distinct(column)
    if len(column) < len(texts):
        return pd.Series(np.array(pc.match_substring_regex(texts.take(codes(column)), pattern)), column.index)
    return _for_rows(column, np.asarray(pc.match_substring_regex(texts, pattern)))


def is_blank(column: "pd.Series[Any]") -> "pd.Series[bool]":
    return _for_rows(column, np.asarray(pc.equal(pc.utf8_trim_whitespace(distinct(column)), "")))


def is_in(column: "pd.Series[Any]", *values: str) -> "pd.Series[bool]":
    """As `isin`, for a column of a few categories."""
    return _for_rows(column, np.array([text in values for text in column.cat.categories.tolist()], bool))


def is_among(ids: "pd.Series[str]", some: "pd.Series[str]") -> "pd.Series[bool]":
    """As `isin`, which would first turn `some` into Python strings."""
    return pd.Series(np.array(pc.is_in(pa.array(ids.array), pa.array(some.array))), ids.index, copy=False)


def _for_rows(column: "pd.Series[Any]", holds: Any) -> "pd.Series[bool]":
    """From a truth for each distinct value to one for each row."""
    chosen = np.flatnonzero(holds)
    if len(chosen) in (0, len(holds)):
        found = np.full(len(column), len(chosen) > 0)
    elif len(chosen) <= _FEW:
        found = np.logical_or.reduce([codes(column) == code for code in chosen.tolist()])
    else:
        found = holds[codes(column)]
    return pd.Series(found, column.index, copy=False)


def numbers(column: "pd.Series[Any]", decimal: str | None, currency: str = "Rp") -> "pd.Series[Any]":
    """Whole ten-thousandths, or NA."""
    return _parsed(column, lambda texts: parse_numbers(texts, decimal, currency))


def times(column: "pd.Series[Any]", time_format: str | None, timezone: str) -> "pd.Series[Any]":
    return _parsed(column, lambda texts: parse_times(texts, time_format, timezone))


def _parsed(column: "pd.Series[Any]", parse: Callable[[pa.Array], Any]) -> "pd.Series[Any]":
    texts, row_codes = distinct(column), codes(column)
    values = parse(texts.take(row_codes)) if len(row_codes) < len(texts) else parse(texts)[row_codes]
    return pd.Series(values, column.index, copy=False)


def renamed(column: "pd.Series[Any]", rename: Callable[[str], str]) -> "pd.Series[Any]":
    """As `map`, but the result stays categorical when two values get one name."""
    return _relabelled(
        column, pa.array([rename(text) for text in distinct(column).to_pylist()], pa.large_string())
    )


def trimmed(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """With single spaces inside, and none around."""
    return _relabelled(column, single_spaced(distinct(column)))


def lowercased(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return _relabelled(column, pc.utf8_lower(distinct(column)))


def blanks_as(column: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
    texts = distinct(column)
    return _relabelled(column, pc.if_else(pc.equal(texts, ""), name, texts))


def _relabelled(column: "pd.Series[Any]", texts: pa.Array) -> "pd.Series[Any]":
    if texts.equals(distinct(column)):
        return column
    return pd.Series(categorical(codes(column), texts), column.index, copy=False)


def replaced(
    column: "pd.Series[Any]", where: "pd.Series[bool]", other: "pd.Series[Any] | str"
) -> "pd.Series[Any]":
    """As `mask`, for categoricals whose categories differ."""
    if not where.any():
        return column
    own = distinct(column)
    texts = pa.array([other], own.type) if isinstance(other, str) else distinct(other)
    merged = pa.concat_arrays([own, texts]).dictionary_encode()
    row_codes = codes(column).astype(np.min_scalar_type(-len(merged.dictionary) - 1))
    theirs, chosen = merged.indices.to_numpy()[len(own) :], where.to_numpy()
    row_codes[chosen] = theirs[0] if isinstance(other, str) else theirs[codes(other)[chosen]]
    return pd.Series(from_distinct(row_codes, merged.dictionary), column.index, copy=False)


def without_unused(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """As `cat.remove_unused_categories`, which sorts the rows."""
    used = np.bincount(codes(column), minlength=len(column.cat.categories)) > 0
    values = from_distinct((np.cumsum(used) - 1)[codes(column)], distinct(column).filter(used))
    return pd.Series(values, column.index, copy=False)


def as_text(column: "pd.Series[Any]") -> "pd.Series[str]":
    """As `astype("str")`, with no Python string made on the way."""
    texts = distinct(column).take(codes(column)) if column.dtype == "category" else pa.array(column.array)
    return pd.Series(pd.array(texts.cast(pa.large_string()), dtype="str"), column.index)


def mostly_blank(texts: "pd.Series[str]", index: pd.RangeIndex) -> "pd.Series[Any]":
    """A categorical that has `texts` in their own rows of `index`, and is blank in the others."""
    encoded = pa.concat_arrays([pa.array([""], pa.large_string()), distinct(texts)]).dictionary_encode()
    row_codes = np.zeros(len(index), np.min_scalar_type(-len(encoded.dictionary) - 1))
    row_codes[texts.index] = encoded.indices.to_numpy()[1:]
    return pd.Series(from_distinct(row_codes, encoded.dictionary), index, copy=False)


def mostly_missing(values: "pd.Series[Any]", index: "pd.Index[int]") -> "pd.Series[Any]":
    """As `reindex`, for a range."""
    if values.dtype == float:
        numbers = np.full(len(index), np.nan) if len(values) else np.broadcast_to(np.nan, len(index))
        if len(values):
            numbers[values.index] = values.to_numpy()
        return pd.Series(numbers, index, copy=False)
    data, missing = np.zeros(len(index), np.int64), np.ones(len(index), bool)
    data[values.index] = values.to_numpy(np.int64, na_value=0)
    missing[values.index] = values.isna().to_numpy()
    return pd.Series(pd.arrays.IntegerArray(data, missing), index, copy=False)


def only_where(column: "pd.Series[Any]", condition: "pd.Series[bool]") -> "pd.Series[Any]":
    """As `where`, with integers that stay exact and are not copied."""
    if column.dtype == float:
        return pd.Series(np.where(condition, column, np.nan), column.index, copy=False)
    values, missing = integer_parts(column)
    return pd.Series(
        pd.arrays.IntegerArray(values, missing | ~condition.to_numpy()), column.index, copy=False
    )


def per_distinct_row(cells: pd.DataFrame, function: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """`function(cells)`, for a function that looks at one row at a time. Equal rows are worked out once."""
    if any(dtype == "str" for dtype in cells.dtypes):  # Text stays plain when most of its values differ.
        return function(cells)
    varying = [codes(column) for _, column in cells.items() if len(column.cat.categories) > 1]
    if not varying:
        return _spread(function(cells.iloc[:1]), np.broadcast_to(0, len(cells)), cells.index)
    key = joint_key(*varying)
    size = int(key.max(initial=0)) + 1
    if size > 4 * len(key):
        key, seen = pd.factorize(key)
        size = len(seen)
    example = np.full(size, -1, np.int32)
    example[key] = np.arange(len(key), dtype=np.int32)
    occurs = example >= 0
    results = function(cells.take(example[occurs]).reset_index(drop=True))
    if not occurs.all():
        key = (np.cumsum(occurs) - 1).take(key, out=key, mode="clip")
    return _spread(results, key, cells.index)


def _spread(results: pd.DataFrame, positions: Integers, index: "pd.Index[Any]") -> pd.DataFrame:
    """As `take`. A column with one value throughout takes next to no time or memory."""

    def taken(values: Any) -> Any:
        bits = values.view(f"u{values.itemsize}")
        if len(bits) and (bits == bits[0]).all():
            same = np.broadcast_to(values[0], len(positions))
            return same.copy() if values.itemsize == 1 else same  # Masks are far quicker to combine in full.
        return values.take(positions, mode="clip")

    def spread(column: "pd.Series[Any]") -> Any:
        if isinstance(column.dtype, pd.CategoricalDtype):
            return from_codes(taken(codes(column)), column.dtype)
        if column.dtype == "Int64":
            return pd.arrays.IntegerArray(
                taken(column.to_numpy(int, na_value=0)), taken(column.isna().to_numpy())
            )
        return taken(column.to_numpy())

    return pd.DataFrame({name: spread(column) for name, column in results.items()}, index, copy=False)
