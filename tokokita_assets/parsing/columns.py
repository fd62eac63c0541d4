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

from tokokita_assets.parsing.arrays import categorical, codes, distinct, from_codes, joint_key, single_spaced
from tokokita_assets.parsing.money import parse_numbers
from tokokita_assets.parsing.times import parse_times
from tokokita_assets.threads import in_parallel

_ROWS_AT_ONCE = 250_000
_BLANK = pd.CategoricalDtype(pd.Index([""], dtype="str"))


def with_blanks(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """`rows`, with a blank column for each name that it lacks. They take no memory."""
    blank = from_codes(np.broadcast_to(np.int8(0), len(rows)), _BLANK)
    return with_columns(rows, {name: blank for name in names if name not in rows})


def with_columns(rows: pd.DataFrame, columns: "dict[str, Any] | pd.DataFrame") -> pd.DataFrame:
    """As `assign`, which would copy them."""
    return pd.DataFrame({**dict(rows.items()), **dict(columns.items())}, rows.index, copy=False)


def matches(column: "pd.Series[Any]", pattern: str) -> "pd.Series[bool]":
    return _for_rows(column, np.asarray(pc.match_substring_regex(distinct(column), pattern)))


def is_blank(column: "pd.Series[Any]") -> "pd.Series[bool]":
    return _for_rows(column, np.asarray(pc.equal(pc.utf8_trim_whitespace(distinct(column)), "")))


def is_in(column: "pd.Series[Any]", *values: str) -> "pd.Series[bool]":
    """As `isin`, for a categorical, without hashing its rows."""
    return _for_rows(column, column.cat.categories.isin(values))


def _for_rows(column: "pd.Series[Any]", holds: Any) -> "pd.Series[bool]":
    """From a truth for each distinct value to one for each row."""
    chosen = np.flatnonzero(holds)
    if len(chosen) in (0, len(holds)):
        found = np.full(len(column), len(chosen) > 0)
    else:
        found = codes(column) == int(chosen[0]) if len(chosen) == 1 else holds[codes(column)]
    return pd.Series(found, column.index, copy=False)


def numbers(column: "pd.Series[Any]", decimal: str | None, currency: str = "Rp") -> "pd.Series[Any]":
    """Whole ten-thousandths, or NA."""
    return pd.Series(parse_numbers(distinct(column), decimal, currency)[codes(column)], column.index)


def times(column: "pd.Series[Any]", time_format: str | None, timezone: str) -> "pd.Series[Any]":
    return pd.Series(parse_times(distinct(column), time_format, timezone)[codes(column)], column.index)


def renamed(column: "pd.Series[Any]", rename: Callable[[str], str]) -> "pd.Series[Any]":
    """As `map`, but the result stays categorical when two values get one name."""
    return _relabelled(
        column, pa.array([rename(text) for text in distinct(column).to_pylist()], pa.large_string())
    )


def trimmed(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """With single spaces inside, and none around."""
    return _relabelled(column, single_spaced(distinct(column)))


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
    theirs = len(own) if isinstance(other, str) else codes(other).astype(np.int32) + len(own)
    merged = categorical(
        np.where(where, theirs, codes(column).astype(np.int32)), pa.concat_arrays([own, texts])
    )
    return pd.Series(merged, column.index, copy=False)


def per_distinct_row(cells: pd.DataFrame, function: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """`function(cells)`, for a function that looks at one row at a time. Equal rows are worked out once."""
    if any(dtype == "str" for dtype in cells.dtypes):  # Text stays plain when most of its values differ.
        starts = range(0, max(len(cells), 1), _ROWS_AT_ONCE)
        return pd.concat(in_parallel(lambda at: function(cells.iloc[at : at + _ROWS_AT_ONCE]), starts))
    varying = [codes(column) for _, column in cells.items() if len(column.cat.categories) > 1]
    key = joint_key(*varying) if varying else np.zeros(len(cells), np.int64)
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
    return pd.DataFrame(
        {name: _spread(column, key) for name, column in results.items()}, cells.index, copy=False
    )


def _spread(column: "pd.Series[Any]", positions: Any) -> Any:
    def spread(values: Any) -> Any:
        if (
            len(values)
            and (values.view(f"u{values.itemsize}") == values[:1].view(f"u{values.itemsize}")).all()
        ):
            return np.broadcast_to(values[0], len(positions))
        return values.take(positions, mode="clip")

    if isinstance(column.dtype, pd.CategoricalDtype):
        return from_codes(spread(codes(column)), column.dtype)
    if column.dtype == "Int64":
        return pd.arrays.IntegerArray(
            spread(column.to_numpy(np.int64, na_value=0)), spread(column.isna().to_numpy())
        )
    return spread(column.to_numpy())
