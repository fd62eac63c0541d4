"""Between stored columns and the frames that the rules work on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tokokita_assets.orders.schema import Column
from tokokita_assets.parsing.arrays import Integers, codes, distinct
from tokokita_assets.parsing.money import DECIMALS

MONEY = pa.decimal64(18, DECIMALS)
_TYPES = {
    "text": pa.string(),
    "integer": pa.int32(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "timestamp": pa.timestamp("ms"),
    "decimal": MONEY,
}


def empty_table(columns: Sequence[Column]) -> pa.Table:
    return pa.schema({column.name: _TYPES[column.type] for column in columns}).empty_table()


def to_table(frame: pd.DataFrame, columns: Sequence[Column]) -> pa.Table:
    def stored(column: Column) -> pa.Array | pa.ChunkedArray:
        values = for_arrow(frame[column.name])
        return values.view(MONEY) if column.type == "decimal" else values

    return pa.table({column.name: stored(column) for column in columns})


def with_plain_text(table: pa.Table) -> pa.Table:
    types = (getattr(kind, "value_type", kind) for kind in table.schema.types)
    return table.cast(pa.schema(zip(table.column_names, types, strict=True)))


def for_arrow(column: "pd.Series[Any]") -> pa.Array | pa.ChunkedArray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pa.DictionaryArray.from_arrays(codes(column).astype(np.int32), distinct(column), safe=False)
    return pa.array(column, from_pandas=True)


def day_bounds(day: Integers, day_count: int) -> Integers:
    """Where each day's rows start, and where the last one ends."""
    return np.searchsorted(day, np.arange(day_count + 1, dtype=day.dtype))
