"""Read gold back, over any range of days."""

import os
from collections.abc import Sequence
from datetime import date
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import BY_PRODUCT, BY_SOURCE, GOLD, Stage
from tokokita_assets.orders.schema import summary_columns
from tokokita_assets.parsing.money import DECIMALS

_STAGES = {"city": GOLD, "source": BY_SOURCE, "product": BY_PRODUCT}
_TYPES = {
    "date": pa.date32(),
    "text": pa.string(),
    "integer": pa.int64(),
    "decimal": pa.decimal128(28, DECIMALS),
}


def read_gold(
    first: date | str | None = None,
    last: date | str | None = None,
    *,
    by: Literal["city", "source", "product"] = "city",
    home: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """The daily summaries from `first` to `last`, both included; an end left out is open.

    `omzet` is an exact decimal. A day that has no gold has no rows.
    """
    if by not in _STAGES:
        raise ValueError(f"by should be one of {', '.join(_STAGES)}, not {by!r}")
    stage, folder = _STAGES[by], Home.locate(home)
    if not folder.root.is_dir():
        raise FileNotFoundError(f"there is no home folder at {folder.root}")
    start, end = (pd.Timestamp(day).date() if day else None for day in (first, last))
    days = sorted(
        date.fromisoformat(path.stem[-10:]) for path in folder.root.glob(stage.file.format("????-??-??"))
    )
    table = gold_table(folder, stage, [day for day in days if (start or day) <= day <= (end or day)])
    frame: pd.DataFrame = table.to_pandas(
        date_as_object=False, types_mapper={_TYPES["decimal"]: pd.ArrowDtype(_TYPES["decimal"])}.get
    )
    return frame


def gold_table(home: Home, stage: Stage, days: Sequence[date]) -> pa.Table:
    types = {column.name: _TYPES[column.type] for column in summary_columns(stage.grouped_by)}
    bodies = (stage.output(home, day).read_bytes().partition(b"\n")[2] for day in days)
    table = arrow_csv.read_csv(
        pa.BufferReader(b"".join([",".join(types).encode() + b"\n", *bodies])),
        parse_options=arrow_csv.ParseOptions(newlines_in_values=True),
        convert_options=arrow_csv.ConvertOptions(column_types=types),
    )
    # Take off the apostrophes that keep a spreadsheet from running a name as a formula.
    names = pc.replace_substring_regex(table[stage.grouped_by], r"""(^|[;\t\r\n])'([\s"]*[=+@-])""", r"\1\2")
    return table.set_column(1, stage.grouped_by, names)
