"""Tell order lines from the rows that people and exports put around them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.intake.header import Header
from tokokita_assets.intake.table import RaggedRow, TextTable
from tokokita_assets.layouts import column_key
from tokokita_assets.parsing.arrays import Integers, Mask

Cells = Mapping[int, pa.Array]

_TOTAL = r"\W*(grand ?total|sub[ -]?total|totals?|jumlah|jml)"
# "Total: 25 pesanan", or a spreadsheet's own "Bogor Total", but not the id "TOTAL-001".
_LABEL = rf"(?is)^{_TOTAL}([\s:(=].*|\W*)$|\stotal$"
# What cannot be a product's name, unlike "Total Care Mouthwash".
_ONLY_A_LABEL = (
    rf"(?i)^{_TOTAL}([\W\d]|total|penjualan|keseluruhan|seluruh(nya)?|semua|pesanan|harian|hari|bulan|minggu"
    r"|ini|akhir|omzet|omset|pendapatan|harga|bayar|pembayaran|belanja|transaksi|nota|faktur|tanggal|per"
    r"|barang|produk|qty|bersih|kotor|sales|orders?|amount|items?|rp|idr)*$|:$"
)
_WORDS = ("order_id", "time", "city", "product", "status")
_LONGEST_SUM = 100_000


def decoration_rows(table: TextTable, timeless: Mask) -> Integers:
    """The positions of empty rows, totals, repeated headers and the description row.

    A row with a readable time is always an order line.
    """
    header, positions = table.header, np.flatnonzero(timeless)
    ids = _trimmed(table.columns[header.positions["order_id"]].filter(timeless))
    # A line whose time is only mistyped has digits in its id.
    first_cells = (
        table.columns[0].filter(timeless).cast(pa.string()) if header.positions["order_id"] else ids[:0]
    )
    if not _matches(ids, rf"^\D*$|{_LABEL}").any() and not _matches(first_cells, _LABEL).any():
        return positions[:0]
    cells = {at: _trimmed(table.columns[at].filter(timeless)) for at in {0, *header.positions.values()}}
    totals, doubtful = _totals(cells, header)
    totals[doubtful] = [_adds_up_rows_above(table, position) for position in positions[doubtful]]
    # This also takes in empty rows, and totals with no label.
    words = [at for role, at in header.positions.items() if role in _WORDS]
    wordless = np.all([_matches(cells[at], "^[\x1a\ufeff]?$") for at in words], axis=0)
    # Units under the header, or a footer. With no number and no product, nothing can have been sold.
    numberless = ~np.any([_matches(cells[at], r"\d") for at in header.positions.values()], axis=0)
    if "product" in header.positions:
        numberless &= _matches(cells[header.positions["product"]], r"^\W*$")
    first = table.row_numbers[positions] == header.row + 2
    description = first & ~_matches(ids, r"\d") & header.layout.description_row
    decoration: Mask = (
        totals | wordless | numberless | description | _repeated_headers(table, cells, positions)
    )
    return positions[decoration]


def without_decoration(rows: Sequence[RaggedRow], header: Header) -> list[RaggedRow]:
    """Of the rows with the wrong number of cells, those that are not empty, a comment or a totals row."""
    rows = [row for row in rows if re.match(r"(?!# ).", "".join(row.cells).strip(" \t\r\n\0\x1a\ufeff"))]
    cells = {
        at: pa.array([row.cells[at].strip() if at < len(row.cells) else "" for row in rows], pa.string())
        for at in {0, *header.positions.values()}
    }
    return [row for row, is_total in zip(rows, _totals(cells, header)[0], strict=True) if not is_total]


def _totals(cells: Cells, header: Header) -> tuple[Mask, Mask]:
    """The rows that are labelled as totals, and those whose label could also be a product's name."""
    roles, product = header.positions, header.positions.get("product")
    labelled = {at: _matches(column, _LABEL) for at, column in cells.items()}
    blank = {at: _matches(column, "^$") for at, column in cells.items()}
    nothing = np.zeros(len(cells[0]), bool)

    def labelled_in(columns: Iterable[int | None]) -> Mask:
        return reduce(np.logical_or, (labelled[at] for at in columns if at is not None), nothing.copy())

    no_id = blank[roles["order_id"]]
    totals = labelled_in({0, roles["order_id"]} - {product})
    if product is None:
        return totals | (no_id & labelled_in({*cells})), nothing
    totals |= no_id & labelled_in({roles["time"], roles.get("city"), *header.numbers})
    totals |= no_id & blank[product] & labelled_in({*cells})
    no_amount = np.all([blank[at] for at in header.amounts], axis=0)
    in_product = no_id & labelled[product]
    totals |= in_product & (no_amount | _matches(cells[product], _ONLY_A_LABEL))
    return totals, in_product & ~totals & blank[roles["time"]]


def _adds_up_rows_above(table: TextTable, position: int) -> bool:
    """Whether the row's amount is the sum of two or more rows right above it, with or without quantities."""
    start = max(position - _LONGEST_SUM, 0)

    def upwards(at: int) -> list[int]:
        texts = table.columns[at].slice(start, position + 1 - start).cast(pa.string())
        digits = pc.replace_substring_regex(texts, r"[.,]\d{1,2}$|\D", "").to_pylist()
        return [int(number[:18] or 0) for number in reversed(digits)]

    quantity = table.header.positions.get("quantity")
    for at in table.header.amounts:
        own, *above = upwards(at)
        units = [1] * len(above) if quantity is None else upwards(quantity)[1:]
        for amounts in (above, [amount * unit for amount, unit in zip(above, units, strict=True)]):
            if own in list(accumulate(filter(None, amounts)))[1:]:
                return True
    return False


def _repeated_headers(table: TextTable, cells: Cells, positions: Integers) -> Mask:
    names = [column_key(cell) for cell in table.header.cells]
    named, in_place = np.zeros((2, len(positions)), np.int32)
    for at in table.header.positions.values():
        column = cells[at].dictionary_encode()
        keys = np.array([column_key(value) for value in column.dictionary.to_pylist()], object)
        named += np.isin(keys, [name for name in names if name])[column.indices.to_numpy()]
        in_place += (keys == names[at])[column.indices.to_numpy()]
    if (shuffled := (named >= 3) & (in_place < named)).any():
        row = table.row_numbers[positions[shuffled][0]]
        cause = f"row {row} is a second header with its columns in another order"
        raise refusal("second_header", cause, "save each table as a file of its own")
    repeated: Mask = in_place >= 2  # Each row of a header in two rows has only some of the names.
    return repeated


def _trimmed(column: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim_whitespace(column.cast(pa.string())).combine_chunks()


def _matches(values: pa.Array, pattern: str) -> Mask:
    return np.array(pc.match_substring_regex(values, pattern), bool)
