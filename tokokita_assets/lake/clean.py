"""Read clean back, over any days."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.days import LARGE_DAY_ROWS
from tokokita_assets.errors import refusal
from tokokita_assets.lake.frames import empty_table
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.parquet import read_parquet
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.parsing.arrays import Mask, encoded, from_codes, from_distinct, in_one_piece
from tokokita_assets.threads import in_parallel

_NAMES = [column.name for column in CLEAN.columns]


def read_clean(
    home: Home, days: Sequence[date], columns: Sequence[str] | None = None, valid_only: bool = False
) -> pd.DataFrame:
    """The days' rows in one frame, with each one's day as `tanggal`.

    Money is in whole ten-thousandths. Text other than the order id is categorical, in alphabetical order.
    """
    rows = read_days(home, days, columns or _NAMES, valid_only)
    return rows.assign(tanggal=rows["tanggal"].astype("datetime64[s]"))


def read_days(home: Home, days: Sequence[date], columns: Sequence[str], valid_only: bool) -> pd.DataFrame:
    """As `read_clean`, with a categorical `tanggal`, which is quicker to group by."""
    days, names = sorted(set(days)), [name for name in columns if name != "tanggal"]
    if unknown := set(names) - set(_NAMES):
        raise ValueError(f"clean has no column {min(unknown)!r}")
    # Only a valid line has an amount.
    wanted = list(dict.fromkeys([*names, "omzet"] if valid_only or not names else names))
    tables = [_read(CLEAN.output(home, day), wanted) for day in days]
    day = np.repeat(np.arange(len(days), dtype=np.int16), [table.num_rows for table in tables])
    table = pa.concat_tables(tables, promote_options="permissive") if tables else empty_table(CLEAN.columns)
    stored, valid = {name: table[name] for name in names}, None
    if valid_only and table["omzet"].null_count:
        valid = table["omzet"].is_valid().combine_chunks().to_numpy(zero_copy_only=False)
        day = day[valid] if len(days) > 1 else day[: np.count_nonzero(valid)]
    del tables, table

    def convert(name: str) -> Any:
        values = _for_pandas(stored.pop(name), slice(None) if valid is None else valid, name == "id_pesanan")
        return values.to_numpy(np.int64) if valid_only and name == "omzet" else values

    converted = in_parallel(convert, names, worth_it=len(day) >= LARGE_DAY_ROWS)
    calendar = pd.CategoricalDtype(pd.DatetimeIndex(np.array(days, "datetime64[s]")), ordered=True)
    return pd.DataFrame(
        {"tanggal": from_codes(day, calendar), **dict(zip(names, converted, strict=True))}, copy=False
    )


def _read(path: Path, names: Sequence[str]) -> pa.Table:
    try:
        table = read_parquet(path, names)
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise refusal("damaged", "it is damaged", "rebuild the day with --force", str(path)) from None
    except KeyError:
        table = None
    if table is None or table.num_columns < len(names):
        raise refusal("older_rules", "it was built by older rules", "rebuild it with tokokita run", str(path))
    return table


def _for_pandas(column: pa.ChunkedArray, rows: Mask | slice, is_id: bool) -> Any:
    if is_id:
        return pd.array(column, dtype="str")[rows]
    if pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
        texts = encoded(column)
        alphabetical = pc.sort_indices(texts.dictionary)
        place = np.argsort(alphabetical).astype(np.min_scalar_type(-len(alphabetical) - 1))
        row_codes = place.take(texts.indices.to_numpy(), mode="clip")[rows]
        return from_distinct(row_codes, texts.dictionary.take(alphabetical))
    if not (pa.types.is_decimal(column.type) or pa.types.is_integer(column.type)):
        return column.to_numpy()[rows]
    values = in_one_piece(column)
    # A decimal's first eight bytes are its ten-thousandths. Reading them in place is far quicker than a cast.
    width = values.type.byte_width
    numbers = np.ndarray(len(values), f"<i{min(width, 8)}", values.buffers()[1] or b"", strides=width)
    missing = values.is_null().to_numpy(zero_copy_only=False)
    return pd.arrays.IntegerArray(np.require(numbers[rows], requirements=["C", "W"]), missing[rows])
