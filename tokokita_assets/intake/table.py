"""What a reader hands on: the wanted columns of one table, as text."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.header import Header
from tokokita_assets.parsing.arrays import Integers
from tokokita_assets.phrases import quoted

_ERROR_VALUES = pa.array(
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"]
)
_MIDNIGHT = r"[ T]+(00?:00(:00)?|12:00(:00)? ?AM)$"
_HAS_CLOCK = r"\d:\d|\d{4}[ ,T]+\d\d?\.\d\d($|\.\d\d$|\s)|^\d{5}([.,]\d+)?$"
_CLOCK = (
    r"(?i)^([01]?\d|2[0-3])([:.][0-5]\d){1,2}(\.\d+)?( ?(wib|wita|wit|z|[+-]\d\d:?\d\d))?$"
    r"|^(0?[1-9]|1[0-2])([:.][0-5]\d){1,2} ?[ap]m$"
)


class RaggedRow(NamedTuple):
    number: int
    cells: list[str]


@dataclass(frozen=True)
class TextTable:
    header: Header
    columns: dict[int, pa.ChunkedArray]
    """By position in the header. Each is plain or dictionary-encoded text."""
    row_numbers: Integers
    ragged: list[RaggedRow] = field(default_factory=list)
    sheet: str | None = None
    """Set for a workbook's second and later tables."""
    has_date_cells: bool = False
    """Whether a spreadsheet has taken order times for dates, which it may have done the wrong way round."""


def finished(table: TextTable) -> TextTable:
    """The last step of every reader."""
    _refuse_errors_in_cancellations(table)
    # A failed lookup is no city or product. Elsewhere the error stays, and gets its row rejected.
    columns = {at: change_values(table.columns[at], without_errors) for at in table.header.names}
    return _with_time_of_day(replace(table, columns=table.columns | columns))


def _refuse_errors_in_cancellations(table: TextTable) -> None:
    """Only a time cancels an order, so an error there would pass for a sale."""
    if (at := table.header.positions.get("cancelled_at")) is None:
        return
    position = pc.index(pc.is_in(table.columns[at].cast(pa.string()), _ERROR_VALUES), True).as_py()
    if position >= 0:
        cause = (
            f"row {table.row_numbers[position]} has a formula's error under {quoted(table.header.cells[at])}"
        )
        raise refusal("error_cell", cause, "mend the formula, or export the file again")


def without_errors(values: pa.Array) -> pa.Array:
    is_error = pc.is_in(values, _ERROR_VALUES)
    return pc.if_else(is_error, "", values) if pc.any(is_error).as_py() else values


def change_values(column: pa.ChunkedArray, change: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
    """Of a dictionary-encoded column, each distinct value is changed once."""
    if not pa.types.is_dictionary(column.type):
        return change(column)
    chunks = []
    for chunk in column.chunks:
        values = change(chunk.dictionary)
        is_same = values.equals(chunk.dictionary)
        chunks.append(chunk if is_same else values.take(chunk.indices).dictionary_encode())
    return pa.chunked_array(chunks, column.type)


def _with_time_of_day(table: TextTable) -> TextTable:
    """Tills write the date in one column, and the time of day in the next."""
    header, at = table.header, table.header.positions["time"]
    if header.clock not in table.columns:
        return table
    dates, clocks = (
        pc.utf8_trim_whitespace(table.columns[column].cast(pa.string())) for column in (at, header.clock)
    )
    bare_dates = pc.replace_substring_regex(dates, _MIDNIGHT, "")
    is_date = pc.and_not(pc.not_equal(bare_dates, ""), pc.match_substring_regex(bare_dates, _HAS_CLOCK))
    joins = pc.and_(is_date, pc.match_substring_regex(clocks, _CLOCK))
    if not pc.any(joins).as_py():
        return table
    times = pc.if_else(joins, pc.binary_join_element_wise(bare_dates, clocks, " "), dates)
    unknown = [column for column in header.unknown if column != header.clock]
    return replace(table, header=replace(header, unknown=unknown), columns=table.columns | {at: times})


def check_cell_lengths(column: pa.Array | pa.ChunkedArray, row_numbers: Integers) -> None:
    encoded = pa.types.is_dictionary(column.type)
    if (
        pc.max(pc.binary_length(column.dictionary if encoded else column)).as_py() or 0
    ) > limits.CELL_CHARACTERS:
        too_long = pc.greater(pc.utf8_length(column.cast(pa.large_string())), limits.CELL_CHARACTERS)
        if (position := pc.index(too_long, True).as_py()) >= 0:
            raise limits.cell_too_long(int(row_numbers[position]))
