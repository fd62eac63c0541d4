"""Read the order tables of a workbook, in any of the formats that a spreadsheet opens as one."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from itertools import islice
from operator import itemgetter
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import CellError

from tokokita_assets.errors import refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.decoration import decoration_rows
from tokokita_assets.intake.excel_sheets import ExcelWorkbook
from tokokita_assets.intake.header import Header, Row, find_header, lacking
from tokokita_assets.intake.sheet import Sheet
from tokokita_assets.intake.starter import SAMPLE_ROWS, no_layout
from tokokita_assets.intake.table import TextTable, finished
from tokokita_assets.intake.unpack import is_markup
from tokokita_assets.layouts import Layout, column_key
from tokokita_assets.phrases import quoted

_EXACT_DIGITS = 15
_DAY_ZERO = datetime(1899, 12, 30)

Cells = dict[int, list[Any]]


def read_workbook(file: IO[bytes], layouts: Mapping[str, Layout]) -> Iterator[TextTable]:
    """Every visible sheet that fits a layout, or only the sheet that the layout names."""
    names, sheets = _open(file)
    read: list[Header] = []
    unread: dict[str, list[Row]] = {}
    for sheet in sheets:
        fitting = {key: layout for key, layout in layouts.items() if _may_read(layout, sheet.name, names)}
        if header := find_header(_first_rows(sheet, limits.HEADER_SEARCH_ROWS), fitting):
            table = _table(sheet, header, sheet.name if read else None)
            read.append(header)
            del sheet  # Its memory is needed for what follows.
            yield table
        else:
            unread[sheet.name] = _first_rows(sheet, SAMPLE_ROWS)
    if not read:
        raise no_layout(unread.values(), layouts)
    for name, rows in unread.items():
        if any(_may_read(header.layout, name, names) and _has_misspelt(header, rows) for header in read):
            raise no_layout([rows], layouts, sheet=name)


def _open(file: IO[bytes]) -> tuple[list[str], Iterator[Sheet]]:
    if is_markup(file):
        from tokokita_assets.intake.markup_sheets import markup_sheets

        sheets = markup_sheets(file)
        return [sheet.name for sheet in sheets], iter(sheets)
    workbook = ExcelWorkbook(file)
    return workbook.names, workbook.sheets()


def _first_rows(sheet: Sheet, count: int) -> list[Row]:
    return [
        [cell if isinstance(cell, str) else _as_text(cell, ".") for cell in row]
        for row in islice(sheet.rows(), count)
    ]


def _may_read(layout: Layout, sheet: str, sheets: Sequence[str]) -> bool:
    named = column_key(layout.sheet or "")
    return not named or column_key(sheet) == named or named not in map(column_key, sheets)


def _has_misspelt(header: Header, rows: Sequence[Row]) -> bool:
    """Whether the rows are more orders, under the same header but for one column's name."""
    return any(
        len(row) == len(header.cells) and len(lacking(header.layout, [*map(column_key, row)])) == 1
        for row in rows[:-1][: limits.HEADER_SEARCH_ROWS]
    )


def _table(sheet: Sheet, header: Header, name: str | None) -> TextTable:
    wanted, first = header.wanted, header.row + 1
    body = map(itemgetter(*wanted), islice(sheet.rows(), first, None))
    cells = dict(zip(wanted, map(list, list(zip(*body, strict=True)) or [()] * len(wanted)), strict=True))
    # An amount or a quantity that is merged over two lines may be meant once or twice, so it is not repeated.
    labels = {*header.labels, header.clock}
    for at, top, bottom in sheet.merges:
        if at in labels and top >= first:
            merged = cells[at][top - first : bottom + 1 - first]
            cells[at][top - first : bottom + 1 - first] = merged[:1] * len(merged)
    columns = {at: _text_column(column, at, header) for at, column in cells.items()}
    numbers = np.arange(first + 1, first + 1 + len(cells[0]), dtype=np.int32)
    has_date_cells = bool({date, datetime} & set(map(type, cells[header.positions["time"]])))
    table = TextTable(header, columns, numbers, sheet=name, has_date_cells=has_date_cells)
    _refuse_uncalculated(table, sheet)
    return finished(table)


def _text_column(column: list[Any], at: int, header: Header) -> pa.ChunkedArray:
    kinds = set(map(type, column))
    if kinds & {CellError, bool}:  # As a key, an error would not do, and TRUE would pass for 1.
        column = [_as_text(cell, ".") if isinstance(cell, CellError | bool) else cell for cell in column]
    if kinds - {str}:
        distinct = {cell for cell in column if not isinstance(cell, str)}
        if at == header.clock:
            texts = {cell: _as_clock(cell) for cell in distinct}
        elif at in header.times:
            texts = {cell: _as_time(cell) for cell in distinct}
        else:
            mark = (header.layout.decimal or ".") if at in header.numbers else "."
            texts = {cell: _as_text(cell, mark) for cell in distinct}
        column = list(map(texts.get, column, column))
    return pa.chunked_array([pa.array(column, pa.string())])


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        if not abs(cell) < 10**_EXACT_DIGITS:  # As the spreadsheet shows it: its last digits are gone.
            return f"{cell:.5E}"
        # Four decimals, since three would read as thousands.
        return f"{cell:.4f}".removesuffix(".0000").replace(".", decimal)
    if isinstance(cell, datetime):  # A stored time can fall a hair short of its second.
        return f"{min(cell, datetime(9999, 1, 1)) + timedelta(milliseconds=1):%Y-%m-%d %H:%M:%S}"
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _as_time(cell: object) -> str:
    """A number is a count of days that has lost its date format, or else digits such as 20261102."""
    if isinstance(cell, int | float) and 0 < cell < 100_000:
        cell = _DAY_ZERO + timedelta(seconds=round(cell * 86_400))
    return _as_text(cell, ".")


def _as_clock(cell: object) -> str:
    if isinstance(cell, int | float):
        if not 0 <= cell < 1:
            return f"{cell:.2f}"  # 10.30, typed with a dot.
        cell = timedelta(seconds=round(cell * 86_400))
    if isinstance(cell, timedelta):
        cell = _DAY_ZERO + cell
    if isinstance(cell, time):
        cell = datetime.combine(_DAY_ZERO, cell)
    return _as_text(cell, ".").partition(" ")[2]


def _refuse_uncalculated(table: TextTable, sheet: Sheet) -> None:
    header, formulas = table.header, sheet.formulas
    for at in header.positions.values():
        # A discount may well work out to 0 on every line, but no amount does.
        zeros = formulas.all_zero.get(at, []) if at in header.amounts else []
        if rows := [*formulas.without_result.get(at, []), *zeros]:
            unsure = np.isin(table.row_numbers - 1, rows)
            unsure[decoration_rows(table, unsure)] = False
            if unsure.any():
                raise refusal(
                    "uncalculated_formula",
                    f"the formula under {quoted(header.cells[at])} in row {table.row_numbers[unsure][0]} "
                    "was never calculated, so the file does not hold its result",
                    "open the file in a spreadsheet, recalculate it (Ctrl+Alt+F9 in Excel, Ctrl+Shift+F9 in "
                    "LibreOffice) and save it, or put values in place of the formulas",
                )
