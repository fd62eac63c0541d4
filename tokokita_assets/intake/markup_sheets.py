"""The tables of a web page and the sheets of an Excel 2003 XML file. Both are often named .xls.

Neither parser fetches anything or loads an entity. Both work a row at a time, to keep memory low.
"""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO, Any

from lxml import etree

from tokokita_assets.errors import PipelineError, refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.file_kinds import other_kind
from tokokita_assets.intake.sheet import Formulas, Merge, Sheet
from tokokita_assets.intake.text import encoding_of, not_text

_SPREADSHEET = "{urn:schemas-microsoft-com:office:spreadsheet}"
_BLOCK_BYTES = 1 << 20
_LINE_BREAKS = ("br", "p", "div", "li")


class _Grid:
    """Rows as they are added. A merged cell's value stands in its first row and column."""

    def __init__(self) -> None:
        self.rows: list[list[Any]] = []
        self.merges: list[Merge] = []
        self.without_result = defaultdict[int, list[int]](list)
        self.width = self.filled = 0
        self._covered: dict[int, int] = {}

    def start_row(self, number: int = 0) -> None:
        limits.check_extent(number, max(self.width, 1), self.filled)
        self.rows += [[]] * (number - 1 - len(self.rows))
        self.rows.append([])

    def add(self, value: object, *, column: int = 0, across: int = 1, down: int = 1) -> int:
        """Returns the cell's column. Without `column`, it takes the next that no cell above covers."""
        row, cells = len(self.rows) - 1, self.rows[-1]
        at = max(column - 1, len(cells))
        while not column and self._covered.get(at, -1) >= row:
            at += 1
        if at >= limits.COLUMNS:
            if value != "":
                raise limits.too_many_columns()
            return at
        across = min(max(across, 1), limits.COLUMNS - at)
        cells += [*[""] * (at - len(cells)), value, *[""] * (across - 1)]
        if down > 1:
            self.merges.append(Merge(at, row, row + down - 1))
            self._covered |= dict.fromkeys(range(at, at + across), row + down - 1)
        self.width, self.filled = max(self.width, at + 1), self.filled + 1
        return at

    def extend(self, other: "_Grid") -> None:
        above = len(self.rows)
        self.merges += [
            Merge(at, top + above, min(bottom, len(other.rows) - 1) + above)
            for at, top, bottom in other.merges
        ]
        self.rows += other.rows
        self.width = other.width

    def sheet(self, name: str) -> Sheet:
        blanks = [""] * self.width
        return Sheet(
            name,
            lambda: ((row + blanks)[: self.width] for row in self.rows),
            self.merges,
            Formulas(dict(self.without_result)),
        )


def markup_sheets(file: IO[bytes]) -> list[Sheet]:
    limits.check_bytes(file.seek(0, 2), limits.WORKBOOK_BYTES, "is")
    file.seek(0)
    head = file.read(1 << 16).replace(b"\0", b"")
    if re.search(rb"<(\w+:)?Workbook\b[^>]*office:spreadsheet", head):
        return _spreadsheet_xml(file)
    if sheets := _web_page(file):
        return sheets
    if re.search(rb"(?i)<(html|body|head|div|script)\b", head):
        raise other_kind("a web page with no table, such as a login page")
    raise other_kind("a picture" if b"<svg" in head else "an XML file")


def _count(element: Any, attribute: str, default: int = 0) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default


def _cut_off(kind: str) -> PipelineError:
    return refusal("truncated", f"it is {kind} that is truncated or damaged", "copy or export it again")


def _web_page(file: IO[bytes]) -> list[Sheet]:
    """Tables of one width are one sheet, since a report may start a new table for each page."""
    by_width = defaultdict[int, _Grid](_Grid)
    open_tables: list[_Grid] = []
    for event, element in _html_events(file):
        if element.tag == "table":
            if event == "start":
                open_tables.append(_Grid())
            elif (grid := open_tables.pop()).width:
                by_width[grid.width].extend(grid)
        elif event == "end" and open_tables:
            grid = open_tables[-1]
            grid.start_row()
            for line_break in element.iter(*_LINE_BREAKS):
                line_break.text = f" {line_break.text or ''}"
            for cell in element.iter("td", "th"):
                text = " ".join("".join(cell.itertext()).split())
                grid.add(text, across=_count(cell, "colspan", 1), down=_count(cell, "rowspan", 1))
            element.clear()
    return [grid.sheet(f"table {number}") for number, grid in enumerate(by_width.values(), 1)]


def _html_events(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    parser = etree.HTMLPullParser(
        ("start", "end"), tag=("table", "tr"), no_network=True, remove_comments=True
    )
    encoding, _ = encoding_of(file)
    file.seek(0)
    ending = ""
    try:
        for text in codecs.iterdecode(iter(lambda: file.read(_BLOCK_BYTES), b""), encoding):
            parser.feed(text)
            ending = ending[-_BLOCK_BYTES:] + text
            yield from parser.read_events()
    except UnicodeError:
        raise not_text() from None
    # The parser would close an open table by itself, and half a file would pass for the whole.
    ending = ending.lower()
    if max(ending.rfind("<td"), ending.rfind("<table")) > max(
        ending.rfind("</table"), ending.rfind("</body")
    ):
        raise _cut_off("an HTML table")
    with suppress(etree.XMLSyntaxError):  # It is raised for a page with no element at all.
        parser.close()
    yield from parser.read_events()


def _spreadsheet_xml(file: IO[bytes]) -> list[Sheet]:
    file.seek(0)
    sheets, grid = [], _Grid()
    tags = (f"{_SPREADSHEET}Row", f"{_SPREADSHEET}Worksheet")
    try:
        for _, element in etree.iterparse(file, tag=tags, resolve_entities=False, no_network=True):
            if element.tag == tags[0]:
                _add_xml_row(grid, element)
            else:
                if "Hidden" not in element.findtext(".//{*}Visible", "") and grid.width:
                    sheets.append(grid.sheet(element.get(f"{_SPREADSHEET}Name", "")))
                grid = _Grid()
            element.clear()
    except etree.XMLSyntaxError:
        raise _cut_off("an Excel 2003 XML file (SpreadsheetML)") from None
    return sheets


def _add_xml_row(grid: _Grid, row: Any) -> None:
    grid.start_row(_count(row, f"{_SPREADSHEET}Index"))
    for cell in row.iterfind(f"{_SPREADSHEET}Cell"):
        data = cell.find(f"{_SPREADSHEET}Data")
        at = grid.add(
            "" if data is None else _xml_value(data),
            column=_count(cell, f"{_SPREADSHEET}Index"),
            across=_count(cell, f"{_SPREADSHEET}MergeAcross") + 1,
            down=_count(cell, f"{_SPREADSHEET}MergeDown") + 1,
        )
        if cell.get(f"{_SPREADSHEET}Formula") and data is None:
            grid.without_result[at].append(len(grid.rows) - 1)


def _xml_value(data: Any) -> object:
    text, kind = "".join(data.itertext()), data.get(f"{_SPREADSHEET}Type")
    with suppress(ValueError):
        # A long whole number is an id, whose every digit is still there.
        if kind == "Number" and not text.isdecimal():
            return float(text)
        if kind == "DateTime" and (moment := datetime.fromisoformat(text)).tzinfo is None:
            return moment
    return text
