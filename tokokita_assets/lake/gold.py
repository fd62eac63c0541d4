"""Gold's CSV files: made from clean, and read back over any range of days."""

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from tokokita_assets.lake.clean import read_days
from tokokita_assets.lake.frames import day_bounds, for_arrow
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import GOLD, PUBLISHED, Stage
from tokokita_assets.orders.schema import Column
from tokokita_assets.orders.tables import DAY, TABLES, Table
from tokokita_assets.parsing.arrays import Integers, codes
from tokokita_assets.parsing.csv_text import csv_files, csv_header, plain_text, text_cells
from tokokita_assets.parsing.money import DECIMALS, SCALE, format_numbers

EXACT_MONEY = pa.decimal128(28, DECIMALS)
_TYPES = {
    "date": pa.date32(),
    "text": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "decimal": EXACT_MONEY,
}


def read_gold(
    first: date | str | None = None,
    last: date | str | None = None,
    *,
    by: str = "city",
    home: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """The daily summaries from `first` to `last`, both included; an end left out is open.

    `by` is city, source, product, province or sku. `omzet` is an exact decimal. A day that has no gold
    has no rows.
    """
    if by not in TABLES:
        raise ValueError(f"by should be one of {', '.join(TABLES)}, not {by!r}")
    stage, (folder, is_wanted) = PUBLISHED.get(by, GOLD), open_range(home, first, last)
    found = (
        date.fromisoformat(path.stem[-10:]) for path in folder.root.glob(stage.file.format("????-??-??"))
    )
    days = sorted(filter(is_wanted, found))
    if by in PUBLISHED:
        table = gold_table(folder, stage, days)
    else:
        table = _parsed(TABLES[by], csv_of_days(TABLES[by], days, *summarise(folder, TABLES[by], days)))
    return frame_of(table)


def open_range(
    home: str | os.PathLike[str] | None, first: date | str | None, last: date | str | None
) -> tuple[Home, Callable[[date], bool]]:
    """The home, and a test of whether a day is in the range. Either end may be a month."""
    folder = Home.locate(home)
    if not folder.root.is_dir():
        raise FileNotFoundError(f"there is no home folder at {folder.root}")
    start = pd.Timestamp(first).date() if first else date.min
    end = pd.Period(str(last)).end_time.date() if last else date.max
    return folder, lambda day: start <= day <= end


def frame_of(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(
        date_as_object=False, types_mapper={EXACT_MONEY: pd.ArrowDtype(EXACT_MONEY)}.get
    )
    # Units are integers unless some goods are sold by weight.
    whole = [name for name, column in frame.items() if column.dtype == float and (column % 1 == 0).all()]
    return frame.astype(dict.fromkeys(whole, "int64"))


def gold_table(home: Home, stage: Stage, days: Sequence[date]) -> pa.Table:
    assert stage.table
    return _parsed(stage.table, (stage.output(home, day).read_bytes() for day in days))


def _parsed(table: Table, files: Iterable[bytes]) -> pa.Table:
    types = {column.name: _TYPES[column.type] for column in table.columns}
    bodies = (file.partition(b"\n")[2] for file in files)
    rows = arrow_csv.read_csv(
        pa.BufferReader(b"".join([csv_header(list(types)), *bodies])),
        parse_options=arrow_csv.ParseOptions(newlines_in_values=True),
        convert_options=arrow_csv.ConvertOptions(column_types=types),
    )
    for position, column in enumerate(table.columns):
        if column.type == "text":
            rows = rows.set_column(position, column.name, plain_text(rows[column.name]))
    return rows


def summarise(home: Home, table: Table, days: Sequence[date]) -> tuple[pd.DataFrame, Integers]:
    """The table for some days in order, built from clean, and where each day's rows start and end."""
    return summary_of(table, read_days(home, days, table.reads, valid_only=True))


def summary_of(table: Table, lines: pd.DataFrame) -> tuple[pd.DataFrame, Integers]:
    summary = table.build(lines)
    if any(summary.index.names):
        summary = summary.reset_index()
    day = codes(summary["tanggal"].astype(lines["tanggal"].dtype))
    if (day[1:] < day[:-1]).any():
        in_order = np.argsort(day, kind="stable")
        summary, day = summary.take(in_order), day[in_order]
    return summary, day_bounds(day, len(lines["tanggal"].cat.categories))


def csv_of_days(table: Table, days: Sequence[date], summary: pd.DataFrame, bounds: Integers) -> list[bytes]:
    def cells(column: Column) -> pa.Array:
        if column == DAY:
            dates = pa.array([str(day) for day in days], pa.string())
            return dates.take(np.repeat(np.arange(len(days)), np.diff(bounds)))
        values = summary[column.name]
        if column.type == "text":
            return text_cells(for_arrow(values))
        if column.type == "number":
            values = values * SCALE
        numbers = values.fillna(0).round().to_numpy(np.int64)
        texts = pa.array(numbers).cast(pa.string()) if column.type == "integer" else format_numbers(numbers)
        return pc.if_else(values.isna().to_numpy(), "", texts) if values.hasnans else texts

    return csv_files([column.name for column in table.columns], list(map(cells, table.columns)), bounds)
