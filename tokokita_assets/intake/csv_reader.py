"""Read a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from tokokita_assets.errors import PipelineError, refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.decoration import without_decoration
from tokokita_assets.intake.file_kinds import other_kind, refuse_by_start
from tokokita_assets.intake.header import Header, find_header
from tokokita_assets.intake.starter import SAMPLE_ROWS, no_layout
from tokokita_assets.intake.table import RaggedRow, TextTable, change_values, finished
from tokokita_assets.intake.text import encoding_of, not_text
from tokokita_assets.layouts import Layout

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 17
_BLOCK_BYTES = 8 << 20
_ENCODED = pa.dictionary(pa.int32(), pa.string())


def read_csv(file: IO[bytes], layouts: Mapping[str, Layout]) -> TextTable:
    file.seek(0)
    start = file.read(_HEAD_BYTES)
    try:
        return _read_text(file, start, layouts)
    except PipelineError as error:
        if error.fault.code in ("not_a_table", "no_layout", "past_limit"):
            refuse_by_start(start)
        raise


def _read_text(file: IO[bytes], start: bytes, layouts: Mapping[str, Layout]) -> TextTable:
    encoding, has_quotes = encoding_of(file)
    head = start.decode(encoding, errors="replace").removeprefix("\ufeff")
    separators = sorted(_SEPARATORS, key=head[:2000].count, reverse=True)
    for separator in separators:
        rows, lines = _first_rows(head, separator, limits.HEADER_SEARCH_ROWS + 5)
        if header := find_header(rows[: limits.HEADER_SEARCH_ROWS], layouts):
            width = _width(header, rows[header.row + 1 :][:5])
            return finished(
                _read_body(file, encoding, has_quotes, separator, header, lines[header.row], width)
            )
    if "\0" in head:
        raise other_kind("binary data")
    raise no_layout((_first_rows(head, separator, SAMPLE_ROWS)[0] for separator in separators), layouts)


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _first_rows(text: str, separator: str, count: int) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each of them ends."""
    reader, rows, lines = _reader(text, separator), [], []
    with suppress(csv.Error):
        for row in islice(reader, count):
            rows.append(row)
            lines.append(reader.line_num)
    return rows, lines


def _width(header: Header, rows: list[list[str]]) -> int:
    """Some exports end only the header, or only the rows, with a separator."""
    named = max(position for position, cell in enumerate(header.cells) if cell.strip()) + 1
    widths = {len(row) for row in rows if any(row)}
    if (
        len(widths) == 1
        and named <= min(widths) <= limits.COLUMNS
        and not any(any(row[named:]) for row in rows)
    ):
        return min(widths)
    return len(header.cells)


def _read_body(
    file: IO[bytes],
    encoding: str,
    has_quotes: bool,
    separator: str,
    header: Header,
    lines_above: int,
    width: int,
) -> TextTable:
    wanted = [position for position in {*header.wanted, width - 1} if position < width]
    repetitive = header.repetitive
    invalid: list[Any] = []

    def set_aside(row: Any) -> str:
        invalid.append(row)
        return "skip" if row.number is not None and len(invalid) <= limits.RAGGED_ROWS else "error"

    def parse(use_threads: bool) -> pa.Table:
        file.seek(0)
        invalid.clear()
        return arrow_csv.read_csv(
            file,
            arrow_csv.ReadOptions(
                use_threads=use_threads,
                block_size=min(size + 1024, _BLOCK_BYTES),
                skip_rows=lines_above,
                column_names=[str(position) for position in range(width)],
                encoding=encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                include_columns=[str(position) for position in wanted],
                column_types={str(at): _ENCODED if at in repetitive else pa.string() for at in wanted},
            ),
        )

    size = file.seek(0, io.SEEK_END)
    try:
        try:
            table = parse(use_threads=size > _BLOCK_BYTES)
        except pa.ArrowInvalid:
            if not invalid or invalid[-1].number is not None:
                raise
            table = parse(use_threads=False)  # Arrow numbers rows only when it reads them in order.
    except (pa.ArrowInvalid, UnicodeError) as error:
        if not re.search("Could not skip initial|Empty CSV file", str(error)):
            raise _explained(error, len(invalid)) from None
        table = pa.table({str(position): pa.array([], pa.string()) for position in wanted})

    first_row = header.row + 2
    ragged = [_ragged(row.number - lines_above - 1 + first_row, row.text, separator) for row in invalid]
    numbers = np.arange(first_row, first_row + table.num_rows + len(ragged), dtype=np.int32)
    if ragged:
        last_row, numbers = int(numbers[-1]), np.delete(numbers, [row.number - first_row for row in ragged])
        if ragged := without_decoration(ragged, header):
            _refuse_cut_off(file, ragged[-1], last_row, width)
        ragged = [row for row in ragged if re.search(r"\d", "".join(row.cells))]  # The rest are footers.
    columns = {int(name): table[name] for name in table.column_names}
    if has_quotes:
        _refuse_swallowed_rows(columns, numbers, separator, width)
        columns |= {at: change_values(columns[at], _unquoted) for at in repetitive}
    return TextTable(header, columns, numbers, ragged)


def _unquoted(values: pa.Array) -> pa.Array:
    """Arrow keeps the quotes of a cell that has a space before them, as in `a, "b"`."""
    return pc.replace_substring_regex(values, r'^ +"(.*)" *$', r"\1")


def _explained(error: Exception, ragged_rows: int) -> PipelineError:
    """Arrow's own message quotes the row, so it is never shown."""
    if ragged_rows > limits.RAGGED_ROWS:
        what = "too many rows have more or fewer cells than the header"
        return limits.past_limit(what, f"{limits.RAGGED_ROWS:,} rows", "export it again")
    return limits.cell_too_long() if "straddl" in str(error) else not_text()


def _open_quote(row: int) -> PipelineError:
    cause = f'row {row} opens a quote (") that is not closed: the file is cut off, or rows ran together'
    return refusal("open_quote", cause, "remove the stray quote, or export the file again")


def _ragged(number: int, text: str, separator: str) -> RaggedRow:
    if len(text) > limits.CELL_CHARACTERS:
        raise limits.cell_too_long(number)
    if re.search(r"[\r\n]", text.strip()) and (text.count('"') % 2 or _swallows_rows(text, separator)):
        raise _open_quote(number)
    return RaggedRow(number, next(_reader(text, separator), []))


def _swallows_rows(text: str, separator: str) -> bool:
    return all(line.count(separator) >= 3 for line in text.strip().splitlines()[1:])


def _refuse_cut_off(file: IO[bytes], row: RaggedRow, last_row: int, width: int) -> None:
    file.seek(-2, io.SEEK_END)
    ends_a_line = bool({*b"\r\n"} & {*file.read()})
    if row.number == last_row and len(row.cells) < width and not ends_a_line:
        cause = f"the file is truncated: it ends in the middle of row {row.number}"
        raise refusal("truncated", cause, "copy or export it again")


def _refuse_swallowed_rows(
    columns: Mapping[int, pa.ChunkedArray], numbers: Any, separator: str, width: int
) -> None:
    """A stray quote makes one cell of whole rows, which would vanish without a trace."""
    for column in columns.values():
        for start, chunk in zip(np.cumsum([0, *map(len, column.chunks)]), column.chunks, strict=False):
            values = chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
            broken = values.filter(pc.match_substring_regex(values, r"[\r\n]"))
            crowded = broken.filter(pc.greater_equal(pc.count_substring(broken, separator), width - 1))
            # Addresses have line breaks and commas too, but no time of day.
            for value in crowded.filter(
                pc.match_substring_regex(crowded, r"\d[-/ ]\d{2,4}[ T]\d\d?[:.]\d\d")
            )[:1]:
                raise _open_quote(int(numbers[start + pc.index(chunk.cast(pa.string()), value).as_py()]))
