"""A day's rows: one Parquet file, to which versions are only ever added."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.days import LARGE_DAY_ROWS, batches_by_rows
from tokokita_assets.errors import PipelineError
from tokokita_assets.intake.rows import constant
from tokokita_assets.lake.frames import empty_table
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.parquet import read_parquet, refuse_newer_parquet
from tokokita_assets.layouts import Meaning
from tokokita_assets.ledger.damage import damaged_rows
from tokokita_assets.ledger.entries import DayFile
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.ledger.respelled_ids import without_respellings
from tokokita_assets.orders.fields import FIELDS, TEXT_COLUMNS
from tokokita_assets.orders.lines import describe
from tokokita_assets.orders.schema import RAW
from tokokita_assets.parsing.arrays import Integers, codes, encoded, from_distinct
from tokokita_assets.parsing.columns import renamed, replaced
from tokokita_assets.threads import in_parallel

# Rows that are compared at once, so that memory does not grow with the shop's history.
CHUNK_ROWS = 1_000_000
_ONLY_IF_DELIVERED = {field.name for field in FIELDS if field.extra}
_ALWAYS = [column.name for column in RAW if column.name not in _ONLY_IF_DELIVERED]


def as_raw(columns: Mapping[str, pa.Array | pa.ChunkedArray]) -> pa.Table:
    blank = constant("", len(columns["baris"]))
    return pa.table(
        {it.name: columns.get(it.name, blank) for it in RAW if it.name in columns or it.name in _ALWAYS}
    )


def no_rows() -> pa.Table:
    return empty_table([column for column in RAW if column.name in _ALWAYS])


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    """One table after another. A column that only some have is blank in the others."""
    names = list(dict.fromkeys(name for table in tables for name in table.column_names))
    return pa.concat_tables(
        table
        if table.column_names == names
        else pa.table(
            {it: table[it] if it in table.column_names else constant("", len(table)) for it in names}
        )
        for table in tables
    )


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Text is categorical, unless it was read as plain."""

    def converted(column: pa.ChunkedArray) -> Any:
        if pa.types.is_dictionary(column.type):
            values = encoded(column)
            return from_distinct(values.indices.to_numpy(), values.dictionary)
        return pd.array(column, dtype="str") if pa.types.is_string(column.type) else column.to_numpy()

    columns = in_parallel(converted, table.columns, worth_it=len(table) >= LARGE_DAY_ROWS)
    return pd.DataFrame(dict(zip(table.column_names, columns, strict=True)), copy=False)


def read_rows(path: Path, known: DayFile | None = None, columns: Sequence[str] | None = None) -> pa.Table:
    """After a kill the file may hold more than the ledger knows of, but never less."""
    try:
        table = read_parquet(path, columns)
    except (pa.ArrowException, OSError, KeyError) as error:
        if getattr(error, "errno", None) and not isinstance(error, FileNotFoundError):
            raise
        table = None
    if (
        table is None
        or not set(columns or _ALWAYS) <= set(table.column_names)
        or (known and table.num_rows < known.rows)
    ):
        refuse_newer_parquet(path)
        raise PipelineError(damaged_rows("/".join(path.parts[-3:])))
    return table


def read_days(
    home: Home, ledger: Ledger, days: Iterable[date], columns: Sequence[str] | None = None
) -> tuple[dict[date, pa.Table], set[date]]:
    """The days that could be read, and those that are damaged."""

    def read(day: date) -> pa.Table | None:
        try:
            return read_rows(home.day_rows(day), ledger.days.get(day), columns)
        except PipelineError as error:
            if error.fault.code != "damaged_rows":
                raise
            return None

    days = sorted(days)
    tables = dict(zip(days, in_parallel(read, days), strict=True))
    whole = {day: table for day, table in tables.items() if table is not None}
    return whole, tables.keys() - whole.keys()


def in_chunks(rows: Mapping[date, int]) -> Iterator[list[date]]:
    return batches_by_rows(sorted(rows.items()), CHUNK_ROWS)


def stacked(tables: Sequence[pa.Table], **labels: Sequence[int]) -> pd.DataFrame:
    """The tables' rows in one frame. Each label gives one number for each table."""
    lengths = [table.num_rows for table in tables]
    numbers = {name: np.repeat(np.array(values, np.int32), lengths) for name, values in labels.items()}
    return to_frame(joined(tables)).assign(**numbers)


def versions_in(rows: pd.DataFrame, meanings: Mapping[str, Meaning], by: Sequence[str]) -> pd.DataFrame:
    """One row for each version, which `by` and `versi` identify.

    A spreadsheet drops zeros from ids and seconds from times, so `order_id` and `time` allow for that.
    """
    lines = describe(rows, meanings)
    compared = [name for name in TEXT_COLUMNS if name != "id_pesanan" and name in rows]
    text = pd.util.hash_pandas_object(rows[["makna", *compared]], index=False)
    frame = pd.DataFrame(
        {
            "position": np.arange(len(rows)),
            "time": lines["waktu"],
            "amount": lines["omzet"],
            "progress": lines["tahap"],
            "final": lines["final"],
            # Sums of hashes, so that the order of an order's lines does not matter.
            "lines": lines["isi"],
            "products": pd.util.hash_pandas_object(lines["produk"], index=False),
            "text": text,
        }
    )
    versions = frame.groupby([rows[name] for name in (*by, "versi")], sort=False).agg(
        position=("position", "first"),
        rows=("position", "size"),
        time=("time", "min"),
        amount=("amount", "sum"),
        progress=("progress", "max"),
        final=("final", "max"),
        lines=("lines", "sum"),
        products=("products", "sum"),
        text=("text", "sum"),
    )
    first = rows[["id_pesanan", "pengembalian", "makna", "sumber", "berkas", "baris"]].take(
        versions["position"].to_numpy()
    )
    first.columns = pd.Index(["written_id", "is_refund", "meaning", "source", "file", "row"])
    versions = versions.reset_index().rename(columns={"versi": "version"})
    versions = pd.concat([versions, first.reset_index(drop=True)], axis=1)
    minute = versions["time"].dt.floor("min")
    order_id = without_respellings(versions["written_id"], minute)
    return versions.assign(
        order_id=order_id,
        has_id=order_id != "",
        time=minute,
        exact_time=versions["time"],
        layout=renamed(versions["meaning"], lambda key: meanings[key].layout),
        is_global=versions["meaning"].isin([key for key, it in meanings.items() if it.global_ids]),
    )


def scopes(source: "pd.Series[Any]", layout: "pd.Series[Any]", is_global: "pd.Series[bool]") -> Integers:
    """A number for each marketplace, and for each other source. Within one, equal ids are one order."""
    return codes(replaced(source, is_global, renamed(layout, lambda name: f"/{name}")))


def id_range(ids: pa.ChunkedArray) -> tuple[str, str] | None:
    def of_chunk(chunk: pa.Array) -> list[str]:
        # Empty ids become null in place, since filtering them out would copy all the others.
        has_id = pc.greater(pc.binary_length(chunk), 0)
        if not chunk.offset:
            chunk = pa.Array.from_buffers(chunk.type, len(chunk), [has_id.buffers()[1], *chunk.buffers()[1:]])
        return list(
            filter(None, pc.min_max(chunk.filter(has_id) if chunk.offset else chunk).as_py().values())
        )

    ends = [end for span in in_parallel(of_chunk, ids.chunks) for end in span]
    return (min(ends), max(ends)) if ends else None
