"""Write a worksheet whose numbers and dates are real cells, and whose text stays text."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import xlsxwriter

Kind = Literal["text", "note", "money", "number", "percent", "day", "time"]
MOST_ROWS = 1_048_575  # Below the header.
_WIDTHS: dict[Kind, int] = {"text": 26, "note": 60, "money": 18, "time": 18}


class Column(NamedTuple):
    heading: str
    kind: Kind


class Sheets:
    def __init__(self, workbook: xlsxwriter.Workbook, currency: str) -> None:
        self._workbook = workbook
        sign = '"' + currency.replace('"', "") + '"'
        # The reader's spreadsheet picks the separators. Each pair is for whole numbers, and for others.
        patterns = {
            "money": (f"{sign}#,##0", f"{sign}#,##0.00##"),
            "number": ("#,##0", "#,##0.###"),
            "percent": ("0.0%", "0.0%"),
            "day": ("yyyy-mm-dd", "yyyy-mm-dd"),
            "time": ("yyyy-mm-dd hh:mm", "yyyy-mm-dd hh:mm"),
        }
        self._formats = {
            kind: [workbook.add_format({"num_format": pattern}) for pattern in pair]
            for kind, pair in patterns.items()
        }
        heading = {"bold": True, "font_color": "white", "bg_color": "#0f766e"}
        self._heading = workbook.add_format(heading)
        self.wrapped = workbook.add_format({"text_wrap": True, "valign": "top"})

    def start(self, title: str, columns: Sequence[Column]) -> Any:
        sheet = self._workbook.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)
        for position, (heading, kind) in enumerate(columns):
            sheet.set_column(position, position, max(_WIDTHS.get(kind, 12), len(heading) + 4))
            sheet.write_string(0, position, heading, self._heading)
        return sheet

    def table(self, title: str, columns: Sequence[Column], rows: Iterable[Sequence[Any]]) -> None:
        sheet, number, kinds = self.start(title, columns), 0, [column.kind for column in columns]
        for number, row in enumerate(rows, 1):
            for position, value in enumerate(row):
                if value is not None:
                    self.cell(sheet, number, position, value, kinds[position])
        sheet.autofilter(0, 0, number, len(columns) - 1)

    def cell(self, sheet: Any, row: int, column: int, value: Any, kind: Kind) -> None:
        if isinstance(value, str):
            if value.startswith("<r>"):  # XlsxWriter would take it for its own markup, and not escape it.
                sheet.write_rich_string(row, column, value[0], value[1], value[2:])
            elif value:
                sheet.write_string(row, column, value)
        elif isinstance(value, int | float | Decimal):
            sheet.write_number(row, column, float(value), self._formats[kind][bool(value % 1)])
        elif isinstance(value, date | datetime):
            sheet.write_datetime(row, column, value, self._formats[kind][0])
