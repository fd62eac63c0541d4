"""Read the order tables of an Excel workbook."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import islice
from operator import itemgetter
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tokokita_assets.errors import refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.header import Header, find_header, no_layout
from tokokita_assets.intake.table import TextTable
from tokokita_assets.layouts import Layout, Role, column_key
from tokokita_assets.phrases import quoted

_EXACT_DIGITS = 15
# An amount or a quantity that is merged over two lines may be meant once or twice, so it is not repeated.
_LABELS: tuple[Role, ...] = ("order_id", "time", "city", "product", "variation", "status", "cancelled_at")
_OFTEN_BLANK = {"variation", "cancelled_at"}

Cells = dict[int, list[Any]]


def read_workbook(file: IO[bytes], layouts: Mapping[str, Layout], currency: str) -> Iterator[TextTable]:
    """Every visible sheet that fits a layout, or only the sheet that the layout names."""
    file.seek(0)
    seen: list[list[str]] = []
    found = False
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        for name in names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.start is None:
                continue
            head = [list(map(str, row)) for row in islice(sheet.iter_rows(), limits.HEADER_SEARCH_ROWS)]
            seen += head
            fitting = {key: layout for key, layout in layouts.items() if _may_read(layout, name, names)}
            if header := find_header(head, fitting):
                rows = islice(sheet.iter_rows(), header.row + 1, None)
                cells = _wanted_cells(rows, header)
                del sheet, rows  # Looking for merged cells loads the sheet again.
                _fill_merged(cells, header, workbook, name)
                yield _table(cells, header, currency, name if found else None)
                found = True
    except CalamineError:
        cause = "the workbook is damaged, truncated or locked with a password"
        raise refusal("damaged_file", cause, "export it again, with no password") from None
    if not found:
        raise no_layout(seen, layouts)


def _may_read(layout: Layout, sheet: str, sheets: Sequence[str]) -> bool:
    named = column_key(layout.sheet or "")
    return column_key(sheet) == named or named not in map(column_key, sheets)


def _wanted_cells(rows: Iterator[Sequence[Any]], header: Header) -> Cells:
    wanted = header.wanted
    columns = list(zip(*map(itemgetter(*wanted), rows), strict=True)) or [()] * len(wanted)
    return dict(zip(wanted, map(list, columns), strict=True))


def _fill_merged(cells: Cells, header: Header, workbook: CalamineWorkbook, name: str) -> None:
    """A cell that is merged down several lines holds its value only in the first."""
    labels = {at: role for role, at in header.positions.items() if role in _LABELS}
    if not any("" in cells[at] for at, role in labels.items() if role not in _OFTEN_BLANK):
        return
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return
    assert sheet.start
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        at, start, end = left - sheet.start[1], top - header.row - 1, bottom - header.row
        if at in labels and start >= 0:
            merged = cells[at][start:end]
            cells[at][start:end] = merged[:1] * len(merged)


def _table(cells: Cells, header: Header, currency: str, sheet: str | None) -> TextTable:
    times = {header.positions["time"], *header.later_times}
    prices = {header.positions.get("unit_price"), header.positions.get("line_total")}
    numbers = prices | {header.positions.get("quantity"), header.positions.get("discount")}
    columns = {}
    for position, column in cells.items():
        distinct = {cell for cell in column if not isinstance(cell, str)}
        if currency == "Rp" and header.layout.decimal == "," and position in prices:
            _refuse_lost_thousands(distinct, header.cells[position])
        mark = (header.layout.decimal or ".") if position in numbers else "."
        texts = {cell: _as_text(cell, mark, is_time=position in times) for cell in distinct}
        text_column = list(map(texts.get, column, column)) if texts else column
        columns[position] = pa.chunked_array([pa.array(text_column, pa.string())])
    first_row = header.row + 2
    return TextTable(
        header, columns, np.arange(first_row, first_row + len(cells[0]), dtype=np.int32), sheet=sheet
    )


def _as_text(cell: object, decimal: str, *, is_time: bool) -> str:
    if isinstance(cell, int | float):
        if is_time:
            return repr(cell)
        if not abs(cell) < 10**_EXACT_DIGITS:  # As the spreadsheet shows it: its last digits are gone.
            return f"{cell:.5E}"
        # Four decimals, since three would read as thousands.
        return f"{cell:.4f}".removesuffix(".0000").replace(".", decimal)
    if isinstance(cell, datetime):  # A stored time can fall a hair short of its second.
        return f"{cell + timedelta(milliseconds=1):%Y-%m-%d %H:%M:%S}"
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _refuse_lost_thousands(cells: set[Any], column: str) -> None:
    numbers = [cell for cell in cells if isinstance(cell, int | float) and cell]
    if numbers and max(numbers) < 1000:
        raise refusal(
            "lost_thousands",
            f"every number in {quoted(column)} is under 1,000, such as {max(numbers):g}: a spreadsheet seems "
            "to have read the dot in amounts like 175.000 as a decimal point",
            "download the export again, and put it in the inbox without opening and saving it",
        )
