"""Read clean back, over any days."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.lake.frames import MONEY, empty_table
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.parquet import LARGE_DAY_ROWS, read_parquet
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.parsing.arrays import from_codes, from_distinct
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
        valid = table["omzet"].is_valid().combine_chunks()
        day = day[np.asarray(valid)]
    del tables, table

    def convert(name: str) -> Any:
        column = stored.pop(name) if valid is None else stored.pop(name).filter(valid)
        values = _for_pandas(column, is_id=name == "id_pesanan")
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


def _for_pandas(column: pa.ChunkedArray, is_id: bool) -> Any:
    if is_id:
        return pd.array(column, dtype="str")
    if pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
        texts = column.dictionary_encode().combine_chunks()
        alphabetical = pc.sort_indices(texts.dictionary)
        place = np.argsort(alphabetical).astype(np.min_scalar_type(-len(alphabetical) - 1))
        return from_distinct(place.take(texts.indices.to_numpy()), texts.dictionary.take(alphabetical))
    if pa.types.is_decimal(column.type):
        column = pa.chunked_array([chunk.view(pa.int64()) for chunk in column.cast(MONEY).chunks], pa.int64())
    if pa.types.is_integer(column.type):
        missing = column.is_null().to_numpy() if column.null_count else np.zeros(len(column), bool)
        return pd.arrays.IntegerArray(
            (column.fill_null(0) if column.null_count else column).to_numpy(), missing
        )
    return column.to_numpy()
