"""The valid lines, as `read_sales`, the exports and the database all give them."""

import os
from collections.abc import Iterator, Sequence
from datetime import date

import pandas as pd
import pyarrow as pa

from tokokita_assets.lake.frames import MONEY, empty_table
from tokokita_assets.lake.gold import EXACT_MONEY, frame_of, open_range
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.parquet import read_parquet
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.questions.batches import as_recorded, batches
from tokokita_assets.questions.period import Period

_FIRST = (
    "waktu_pesanan", "sumber", "id_pesanan", "provinsi", "kota", "sku", "produk", "variasi",
    "jumlah", "omzet", "harga_daftar", "jumlah_retur", "di_luar_omzet",
)  # fmt: skip
_LEFT_OUT = {"urutan", "kelas", "alasan", "nilai"}
# Of a valid line, only what came back is outside the revenue.
_RENAMED = {"di_luar_omzet": "nilai_retur"}
_ZERO_IF_EMPTY = ("jumlah_retur", "di_luar_omzet")

_TYPES = {MONEY: EXACT_MONEY, pa.timestamp("ms"): pa.timestamp("s")}
_STORED = empty_table(CLEAN.columns).schema
_COLUMNS = [name for name in dict.fromkeys([*_FIRST, *_STORED.names]) if name not in _LEFT_OUT]
SALES = pa.schema(
    {"tanggal": pa.date32()}
    | {
        _RENAMED.get(field.name, field.name): _TYPES.get(field.type, field.type)
        for field in map(_STORED.field, _COLUMNS)
    }
)


def read_sales(
    first: date | str | None = None,
    last: date | str | None = None,
    *,
    home: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """The valid lines from `first` to `last`, both included; an end left out is open.

    Amounts are exact decimals. Only days that are whole and up to date have rows.
    """
    folder, is_wanted = open_range(home, first, last)
    states = DayStates.load(folder, read_files=True)
    return frame_of(sales_table(folder, Period.of(states, filter(is_wanted, states.known_days)).counted))


def sales_batches(home: Home, states: Sequence[DayState]) -> Iterator[pa.Table]:
    return (sales_table(home, batch) for batch in batches(states))


def sales_table(home: Home, states: Sequence[DayState]) -> pa.Table:
    if not states:
        return SALES.empty_table()
    with as_recorded(home, states):
        days = [read_parquet(CLEAN.output(home, state.day), _COLUMNS, plain=_COLUMNS) for state in states]
    dates = [pa.repeat(state.day, len(rows)) for state, rows in zip(states, days, strict=True)]
    rows = pa.concat_tables(days, promote_options="permissive").append_column(
        "tanggal", pa.chunked_array(dates)
    )
    rows = rows.select(["tanggal", *_COLUMNS]).filter(rows["omzet"].is_valid()).combine_chunks()
    columns = [column.cast(field.type, safe=False) for column, field in zip(rows.columns, SALES, strict=True)]
    return pa.table(
        [
            column.fill_null(0) if name in _ZERO_IF_EMPTY else column
            for name, column in zip(rows.column_names, columns, strict=True)
        ],
        schema=SALES,
    )
