"""Small array tools, between pandas, NumPy and Arrow."""

from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Integers = NDArray[np.signedinteger[Any]]


def in_one_piece(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Unlike `combine_chunks`, this does not copy a lone chunk."""
    if isinstance(values, pa.ChunkedArray):
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return values


def encoded(texts: pa.ChunkedArray) -> pa.DictionaryArray:
    return in_one_piece(texts if pa.types.is_dictionary(texts.type) else texts.dictionary_encode())


def codes(column: "pd.Series[Any]") -> Integers:
    """In a column of plain text, each row counts as a value of its own."""
    return np.arange(len(column), dtype=np.int32) if column.dtype == "str" else column.array.codes


def distinct(column: "pd.Series[Any]") -> pa.Array:
    """The values that `codes` point into."""
    values = column if column.dtype == "str" else column.cat.categories
    return in_one_piece(pa.array(values.array, pa.large_string()))


def integer_parts(column: "pd.Series[Any]") -> tuple[Integers, Mask]:
    """A column's integers, which say nothing where it is NA, and where that is."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy(), np.zeros(len(column), bool)
    values = pa.array(column.array)  # Unlike `to_numpy`, this does not copy.
    return np.frombuffer(values.buffers()[1] or b"", column.dtype.type, len(values)), column.isna().to_numpy()


def categorical(row_codes: Integers, values: pa.Array) -> pd.Categorical:
    """`values[row_codes]`, with equal values merged."""
    merged = values.dictionary_encode()
    if len(merged.dictionary) < len(values):
        row_codes = merged.indices.to_numpy().astype(row_codes.dtype).take(row_codes)
    return from_distinct(row_codes, merged.dictionary)


def from_distinct(row_codes: Integers, values: pa.Array) -> pd.Categorical:
    """As `categorical`, for values that are known to differ."""
    return from_codes(row_codes, pd.CategoricalDtype(pd.Index(pd.array(values, dtype="str"))))


def from_codes(row_codes: Integers, dtype: Any) -> pd.Categorical:
    return cast(pd.Categorical, pd.Categorical.from_codes(row_codes, dtype=dtype, validate=False))


def single_spaced(texts: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"[\s\p{Z}]{2,}|[^\S ]|\x{a0}", " "))


def joint_key(*parts: Integers) -> Integers:
    """One number per row, equal only where all the non-negative `parts` are equal."""
    key, size = parts[0].astype(np.int64), int(parts[0].max(initial=0)) + 1
    for part in parts[1:]:
        width = int(part.max(initial=0)) + 1
        if width == 1:
            continue
        if size * width >= 2**63:
            key, seen = pd.factorize(key)
            size = len(seen)
        key *= width
        key += part
        size *= width
    return key
