"""From a table of text to raw rows: only the columns that the rules use, and only order lines."""

from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.intake.dating import latest_time, refuse_swapped_dates
from tokokita_assets.intake.differences import differences
from tokokita_assets.intake.header import column_name
from tokokita_assets.intake.table import TextTable
from tokokita_assets.intake.tidy import check_cell_lengths, decoration_rows, is_decoration, tidy_ids
from tokokita_assets.layouts import Role
from tokokita_assets.orders.schema import RAW
from tokokita_assets.parsing.times import Times, parse_times
from tokokita_assets.phrases import counted
from tokokita_assets.settings import Settings

_RAW_COLUMN: dict[Role, str] = {
    "time": "waktu_pesanan", "city": "kota", "product": "produk", "variation": "variasi",
    "quantity": "jumlah", "unit_price": "harga", "line_total": "harga", "discount": "diskon",
    "status": "status", "cancelled_at": "waktu_batal",
}  # fmt: skip
_PRICES = ("unit_price", "line_total")


@dataclass(frozen=True)
class Rows:
    table: pa.Table
    """Those of the raw columns that the file has."""
    times: Times
    latest: datetime | None
    has_status: bool


def encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    column = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _encoded_if_repetitive(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Merging the chunks' dictionaries is wasted on a large column whose values mostly differ."""
    if column.num_chunks > 1 and sum(len(chunk.dictionary) for chunk in column.chunks) * 2 > len(column):
        return column.cast(pa.string())
    return encoded(column)


def constant(value: str, length: int) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(np.zeros(length, np.int32), pa.array([value]), safe=False)


def with_all_columns(table: pa.Table) -> pa.Table:
    blank, present = constant("", table.num_rows), table.column_names
    return pa.table({column.name: table[column.name] if column.name in present else blank for column in RAW})


def raw_rows(source: TextTable, named_day: date | None, settings: Settings) -> Rows:
    header, numbers = source.header, source.row_numbers
    layout = header.layout

    def parse(texts: pa.Array) -> Times:
        return parse_times(texts, layout.time_format, settings.timezone)

    columns = {
        _RAW_COLUMN[role]: (_encoded_if_repetitive if role in _PRICES else encoded)(source.columns[at])
        for role, at in header.positions.items()
        if role != "order_id"
    }
    ids = source.columns[header.positions["order_id"]]
    ids = ids.cast(pa.string()) if pa.types.is_dictionary(ids.type) else ids
    for column in (ids, *columns.values()):
        check_cell_lengths(column, numbers)
    ids = tidy_ids(ids, numbers)

    time_texts = columns["waktu_pesanan"].dictionary
    distinct_times = parse(time_texts)
    refuse_swapped_dates(
        time_texts, distinct_times, layout.time_format, settings.timezone, named_day, header.layout_name
    )
    later_times = [parse(encoded(source.columns[at]).dictionary) for at in header.later_times]
    times = distinct_times[columns["waktu_pesanan"].indices.to_numpy()]

    if unknown := {
        column_name(header.cells, at): source.columns[at] for at in header.unknown if at in source.columns
    }:
        columns["pembeda"] = differences(ids, columns.get("produk") or constant("", len(ids)), unknown)
    table = pa.table({"baris": numbers, "id_pesanan": ids, **columns})

    if (timeless := np.isnat(times)).any() and len(decoration := decoration_rows(source, timeless)):
        keep = np.ones(len(times), bool)
        keep[decoration] = False
        table, times = table.filter(keep), times[keep]

    # An optional status column that nobody filled in says no more than one that is absent.
    has_status = "status" in columns and (
        "status" not in layout.optional or _has_text(encoded(table["status"]))
    )
    if ragged := [row for row in source.ragged if not is_decoration(row.cells)]:
        at = header.positions["time"]
        texts = pa.array([row.cells[at] if at < len(row.cells) else "" for row in ragged], pa.string())
        ragged_times = parse(texts)
        # Their cells may be shifted, with a buyer's name anywhere, so only a readable time is kept.
        extra = {
            "baris": pa.array([row.number for row in ragged], pa.int32()),
            "id_pesanan": pa.repeat("", len(ragged)),
            "waktu_pesanan": pc.if_else(np.isnat(ragged_times), "", texts).dictionary_encode(),
            "cacat": pa.array(
                [f"{counted(len(row.cells), 'cell')} under a header of {len(header.cells)}" for row in ragged]
            ).dictionary_encode(),
        }
        table = table.set_column(table.column_names.index("harga"), "harga", encoded(table["harga"]))
        table = pa.concat_tables(
            [with_all_columns(table), with_all_columns(pa.table(extra))], promote_options="permissive"
        )
        in_order = np.argsort(table["baris"].to_numpy(), kind="stable")
        table, times = table.take(in_order), np.concatenate([times, ragged_times])[in_order]
    return Rows(table, times, latest_time([distinct_times, *later_times], settings.now()), has_status)


def _has_text(column: pa.DictionaryArray) -> bool:
    filled = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column.dictionary), ""))
    return bool(filled[column.indices.to_numpy()].any())
