"""Tell order lines from the rows that people and exports put around them, and refuse spoiled ids."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.table import TextTable
from tokokita_assets.layouts import column_key
from tokokita_assets.parsing.arrays import Integers, Mask
from tokokita_assets.phrases import quoted

_TOTAL = r"^\W*(grand ?total|sub ?total|total|jumlah)\b[^-_/\d]*$"
# Besides white space, the marks that keep a spreadsheet from taking an id for a number.
_AROUND_IDS = " \t\r\n'\"="
_SCIENTIFIC = r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$"


def is_decoration(cells: Sequence[str]) -> bool:
    """Whether a row with the wrong number of cells is an empty row, a comment or a totals row."""
    filled = [cell.strip(" \t\x1a\ufeff") for cell in cells if cell.strip(" \t\x1a\ufeff")]
    return not filled or bool(re.match(_TOTAL + "|# ", filled[0], re.IGNORECASE))


def decoration_rows(table: TextTable, timeless: Mask) -> Integers:
    """The positions of empty rows, totals, repeated headers and the description row.

    A row with a readable time is always an order line.
    """
    positions = np.flatnonzero(timeless)
    header = table.header
    roles = header.positions
    cells = {
        at: pc.utf8_trim_whitespace(table.columns[at].filter(timeless).cast(pa.string())).combine_chunks()
        for at in (roles["order_id"], roles["time"])
    }
    # A line whose time is only mistyped has digits in it, or else in its id.
    digitless = [~_matches(column, r"\d") for column in cells.values()]
    if not (digitless[0] & digitless[1]).any() and not header.layout.description_row:
        return positions[:0]
    for at in {0, *roles.values()} - cells.keys():
        cells[at] = pc.utf8_trim_whitespace(
            table.columns[at].filter(timeless).cast(pa.string())
        ).combine_chunks()

    blank = {at: _matches(column, "^$") for at, column in cells.items()}
    labelled = {at: _matches(column, "(?i)" + _TOTAL) for at, column in cells.items()}
    no_order = (blank[roles["order_id"]] | labelled[roles["order_id"]]) & digitless[1]
    empty = np.all([blank[at] for at in roles.values()], axis=0)
    words = [
        blank[roles[role]] for role in ("order_id", "time", "city", "product", "status") if role in roles
    ]
    totals = (no_order & np.any(list(labelled.values()), axis=0)) | np.all(words, axis=0)
    first = table.row_numbers[positions] == header.row + 2
    description = first & digitless[0] & header.layout.description_row
    decoration: Mask = empty | totals | description | _repeated_headers(table, cells, positions)
    return positions[decoration]


def _repeated_headers(table: TextTable, cells: dict[int, pa.Array], positions: Integers) -> Mask:
    names = [column_key(cell) for cell in table.header.cells]
    named = np.zeros(len(positions), np.int32)
    in_place = np.ones(len(positions), bool)
    for at in table.header.positions.values():
        column = cells[at].dictionary_encode()
        keys = np.array([column_key(value) for value in column.dictionary.to_pylist()], object)
        named += np.isin(keys, [name for name in names if name])[column.indices.to_numpy()]
        in_place &= (keys == names[at])[column.indices.to_numpy()]
    if (shuffled := (named >= 3) & ~in_place).any():
        row = table.row_numbers[positions[shuffled][0]]
        cause = f"row {row} is a second header with its columns in another order"
        raise refusal("second_header", cause, "save each table as a file of its own")
    return in_place


def _matches(values: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(values, pattern))


def tidy_ids(ids: pa.ChunkedArray, row_numbers: Integers) -> pa.ChunkedArray:
    is_ascii = pc.all(pc.string_is_ascii(ids)).as_py()  # Then trimming is ten times as fast.
    ids = (
        pc.ascii_trim(ids, _AROUND_IDS) if is_ascii else pc.utf8_trim(ids, _AROUND_IDS + "\u00a0\u200b\ufeff")
    )
    if not pc.any(pc.and_(pc.greater_equal(ids, "0"), pc.less(ids, ":"))).as_py():
        return ids  # None starts with a digit.
    spoiled = pc.match_substring_regex(ids, _SCIENTIFIC)
    if not pc.any(spoiled).as_py():
        # Written out in full, a rounded id keeps 15 digits and ends in zeros.
        spoiled = pc.match_substring_regex(ids, r"^\d{18,}$")
        long_ids = ids.filter(spoiled)
        if len(long_ids) < 2 or not pc.all(pc.match_substring_regex(long_ids, r"^\d{15}0+$")).as_py():
            return ids
    position = pc.index(spoiled, True).as_py()
    raise refusal(
        "mangled_id",
        f"row {row_numbers[position]} has the order id {quoted(ids[position].as_py())}: "
        "a spreadsheet took it for a number and dropped its last digits, so different orders would merge",
        "download the export again, and put it in the inbox without opening and saving it",
    )


def check_cell_lengths(column: pa.Array | pa.ChunkedArray, row_numbers: Integers) -> None:
    encoded = pa.types.is_dictionary(column.type)
    if (
        pc.max(pc.binary_length(column.dictionary if encoded else column)).as_py() or 0
    ) > limits.CELL_CHARACTERS:
        too_long = pc.greater(pc.utf8_length(column.cast(pa.large_string())), limits.CELL_CHARACTERS)
        if (position := pc.index(too_long, True).as_py()) >= 0:
            raise limits.cell_too_long(int(row_numbers[position]))
