"""Between days of Parquet and the one frame that the rules work on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tokokita_assets.errors import refusal
from tokokita_assets.intake.rows import encoded
from tokokita_assets.lake.parquet import LARGE_DAY_ROWS, mostly_distinct, read_parquet
from tokokita_assets.orders.schema import Column
from tokokita_assets.parsing.arrays import Integers, Mask, codes, distinct, from_distinct
from tokokita_assets.parsing.money import DECIMALS
from tokokita_assets.threads import in_parallel

MONEY = pa.decimal64(18, DECIMALS)
_TYPES = {"text": pa.string(), "integer": pa.int32(), "timestamp": pa.timestamp("ms"), "decimal": MONEY}


def empty_table(columns: Sequence[Column]) -> pa.Table:
    types = {column.name: _TYPES[column.type] for column in columns}
    if "omzet" in types:
        types["jumlah"] = pa.int64()
    return pa.schema(types).empty_table()


def read_days(paths: Sequence[Path], names: Sequence[str]) -> pd.DataFrame:
    """The files' rows in one frame, with `hari` counting the files from 0.

    Money is in ten-thousandths, and an empty number is 0. Text is categorical, except for the order id
    and for prices that mostly differ, which are quicker to parse than to hash.
    """

    def read(path: Path) -> pa.Table:
        try:
            prices = mostly_distinct(path, ["harga"]) if len(paths) == 1 and "harga" in names else []
            return read_parquet(path, names, plain=["id_pesanan", *prices])
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise refusal("damaged", "it is damaged", "rebuild the day with --force", str(path)) from None

    tables = [read(path) for path in paths]
    day = np.repeat(np.arange(len(tables), dtype=np.int16), [table.num_rows for table in tables])
    stored = dict(zip(names, pa.concat_tables(tables).columns, strict=True))
    del tables
    columns = in_parallel(
        lambda name: _for_pandas(stored.pop(name)), names, worth_it=len(day) >= LARGE_DAY_ROWS
    )
    return pd.DataFrame({"hari": day, **dict(zip(names, columns, strict=True))}, copy=False)


def _for_pandas(column: pa.ChunkedArray) -> Any:
    if pa.types.is_dictionary(column.type):
        values = encoded(column)
        return from_distinct(values.indices.to_numpy(), values.dictionary)
    if pa.types.is_string(column.type):
        return pd.array(column, dtype="str")
    if pa.types.is_decimal(column.type):
        column = column.cast(MONEY).combine_chunks().view(pa.int64())
    return (column.fill_null(0) if column.null_count else column).to_numpy()


def for_arrow(column: "pd.Series[Any]", only: Mask | None = None) -> pa.Array | pa.ChunkedArray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pa.DictionaryArray.from_arrays(codes(column), distinct(column), safe=False)
    if column.dtype == "str":
        return pa.array(column.array)
    return pa.array(column.to_numpy(), mask=None if only is None else ~only)


def day_bounds(day: Integers, day_count: int) -> Integers:
    """Where each day's rows start, and where the last one ends."""
    return np.searchsorted(day, np.arange(day_count + 1, dtype=day.dtype))
