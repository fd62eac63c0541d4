"""From a table of text to raw rows: only the columns that the rules use, and only order lines."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.days import LARGE_DAY_ROWS
from tokokita_assets.intake.dating import latest_time
from tokokita_assets.intake.decoration import decoration_rows
from tokokita_assets.intake.differences import differences
from tokokita_assets.intake.header import Header, column_name
from tokokita_assets.intake.ids import clean_ids
from tokokita_assets.intake.prices import (
    amount_columns,
    quantity_mark,
    refund_rows,
    refuse_lost_thousands,
    refuse_other_currencies,
)
from tokokita_assets.intake.swapped_dates import refuse_swapped_dates
from tokokita_assets.intake.table import RaggedRow, TextTable, check_cell_lengths
from tokokita_assets.layouts import Meaning
from tokokita_assets.orders.fields import FIELD_OF_KEY
from tokokita_assets.parsing.arrays import Integers, Mask, encoded
from tokokita_assets.parsing.times import Times, parse_times
from tokokita_assets.phrases import counted
from tokokita_assets.settings import Settings
from tokokita_assets.threads import in_parallel


@dataclass(frozen=True)
class Rows:
    table: pa.Table
    """`baris`, and those of the raw text columns that the file has."""
    times: Times
    latest: datetime | None
    meaning: Meaning
    refunds: Mask


def _encoded_if_repetitive(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Merging the chunks' dictionaries is wasted on a large column whose values mostly differ."""
    if column.num_chunks > 1 and sum(len(chunk.dictionary) for chunk in column.chunks) * 2 > len(column):
        return column.cast(pa.string())
    return encoded(column)


def constant(value: str, length: int) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(np.zeros(length, np.int32), pa.array([value]), safe=False)


def raw_rows(source: TextTable, named_day: date | None, settings: Settings) -> Rows:
    header, layout = source.header, source.header.layout

    def parse(texts: pa.Array) -> Times:
        return parse_times(texts, layout.time_format, settings.timezone)

    table = _fields_of(source)
    time_texts = encoded(table["waktu_pesanan"])
    distinct_times = parse(time_texts.dictionary)
    refuse_swapped_dates(source, time_texts.dictionary, distinct_times, settings.timezone, named_day)
    later_times = [parse(encoded(source.columns[at]).dictionary) for at in header.later_times]
    times = distinct_times[time_texts.indices.to_numpy()]

    decoration = np.zeros(0, int)
    if (timeless := np.isnat(times)).any():
        decoration = decoration_rows(source, timeless)
        table, times = _continued(table, times, np.setdiff1d(np.flatnonzero(timeless), decoration, True))
    if unknown := {
        column_name(header.cells, at): source.columns[at] for at in header.unknown if at in source.columns
    }:
        products = encoded(table["produk"]) if "produk" in table.column_names else constant("", len(times))
        table = table.append_column("pembeda", differences(table["id_pesanan"], products, unknown))
    if len(decoration):
        keep = np.ones(len(times), bool)
        keep[decoration] = False
        table, times = table.filter(keep), times[keep]

    meaning, refunds = _meaning_of(table, header, settings, has_unused_values=len(decoration) > 0)
    if ragged := source.ragged:
        ragged_table, ragged_times = _ragged_rows(ragged, header, parse)
        table = _stacked(table, ragged_table)
        in_order = np.argsort(table["baris"].to_numpy(), kind="stable")
        table, times = table.take(in_order), np.concatenate([times, ragged_times])[in_order]
        refunds = np.concatenate([refunds, np.zeros(len(ragged), bool)])[in_order]
    return Rows(table, times, latest_time([distinct_times, *later_times], settings.now()), meaning, refunds)


def _fields_of(source: TextTable) -> pa.Table:
    numbers = source.row_numbers
    cells = {FIELD_OF_KEY[role]: source.columns[at] for role, at in source.header.positions.items()}

    def field(name: str) -> pa.Array | pa.ChunkedArray:
        if name == "id_pesanan":
            column = cells[name].cast(pa.string())
        else:
            column = (_encoded_if_repetitive if name == "harga" else encoded)(cells[name])
        check_cell_lengths(column, numbers)
        return clean_ids(column, numbers) if name == "id_pesanan" else column

    columns = in_parallel(field, cells, worth_it=len(numbers) >= LARGE_DAY_ROWS)
    return pa.table({"baris": numbers, **dict(zip(cells, columns, strict=True))})


def _continued(table: pa.Table, times: Times, timeless: Integers) -> tuple[pa.Table, Times]:
    """Some exports write an order's id and time only on its first line. Give them to the lines below it."""

    def cells(name: str, rows: Integers) -> pa.ChunkedArray:
        return pc.utf8_trim_whitespace(table[name].take(rows).cast(pa.string()))

    numbers = table["baris"].to_numpy()
    rows = timeless[(timeless > 0) & (numbers[timeless] == numbers[timeless - 1] + 1)]
    rows = rows[np.asarray(pc.equal(cells("waktu_pesanan", rows), ""))]
    if not len(rows) or "produk" not in table.column_names:
        return table, times
    rows = rows[np.asarray(pc.not_equal(cells("produk", rows), ""))]

    def first_lines(followers: Integers) -> Integers:
        first = np.arange(len(times))
        first[followers] = 0
        first = np.maximum.accumulate(first)
        return np.where(np.isnat(times[first]), np.arange(len(times)), first)

    # A line with another id starts an order that has no time.
    ids, first_ids = cells("id_pesanan", rows), cells("id_pesanan", first_lines(rows)[rows])
    first_line = first_lines(rows[np.asarray(pc.or_(pc.equal(ids, ""), pc.equal(ids, first_ids)))])
    for name in ("id_pesanan", "waktu_pesanan"):
        table = table.set_column(table.column_names.index(name), name, table[name].take(first_line))
    return table, times[first_line]


def _meaning_of(
    table: pa.Table, header: Header, settings: Settings, has_unused_values: bool
) -> tuple[Meaning, Mask]:
    """How the table's text is to be read, and which rows are refunds."""
    columns = {
        name: encoded(column) if pa.types.is_dictionary(column.type) else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    if has_unused_values:  # A totals row must not speak for the prices.
        columns |= {name: columns[name].cast(pa.string()) for name in amount_columns(columns)}
    # An optional status column that nobody filled in says no more than one that is absent.
    if "status" in columns and "status" in header.layout.optional and not _has_text(columns["status"]):
        del columns["status"]
    price = header.cells[next(at for role, at in header.positions.items() if FIELD_OF_KEY[role] == "harga")]
    meaning = Meaning.of(header.layout_name, settings, columns)
    found = {
        "per_unit": header.layout.is_unit_price(price),
        "quantity_decimal": quantity_mark(columns, meaning),
    }
    meaning = meaning.model_copy(update=found)
    refuse_other_currencies(columns, meaning)
    refuse_lost_thousands(columns, meaning)
    return meaning, refund_rows(columns, meaning)


def _ragged_rows(
    ragged: list[RaggedRow], header: Header, parse: Callable[[pa.Array], Times]
) -> tuple[pa.Table, Times]:
    """Their cells may be shifted, with a buyer's name anywhere, so only a readable time is kept."""
    at = header.positions["time"]
    texts = pa.array([row.cells[at] if at < len(row.cells) else "" for row in ragged], pa.string())
    times = parse(texts)
    notes = [f"{counted(len(row.cells), 'cell')} under a header of {len(header.cells)}" for row in ragged]
    columns = {
        "baris": pa.array([row.number for row in ragged], pa.int32()),
        "id_pesanan": pa.repeat("", len(ragged)),
        "waktu_pesanan": pc.if_else(np.isnat(times), "", texts).dictionary_encode(),
        "cacat": pa.array(notes).dictionary_encode(),
    }
    return pa.table(columns), times


def _stacked(table: pa.Table, ragged: pa.Table) -> pa.Table:
    table = table.set_column(table.column_names.index("harga"), "harga", encoded(table["harga"]))
    table = table.append_column("cacat", constant("", table.num_rows))
    blank = constant("", ragged.num_rows)
    ragged = pa.table(
        {name: ragged[name] if name in ragged.column_names else blank for name in table.column_names}
    )
    return pa.concat_tables([table, ragged], promote_options="permissive")


def _has_text(column: pa.DictionaryArray) -> bool:
    filled = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column.dictionary), ""))
    return bool(filled[column.indices.to_numpy()].any())
