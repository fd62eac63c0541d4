"""What must be known of an .xlsx sheet before it is loaded, or what the loader does not tell.

The sheet's XML is searched as bytes, which takes a fraction of the time of parsing it.
"""

import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import IO
from xml.etree import ElementTree

from tokokita_assets.intake import limits
from tokokita_assets.intake.sheet import Formulas, Merge

WORKBOOK_PART = "xl/workbook.xml"
_BLOCK_BYTES = 4 << 20
_NEARBY_BYTES = 20_000
_REFERENCE = re.compile(rb' r="([A-Z]*)(\d+)"')
_MERGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_FORMULA = re.compile(
    rb"<(?:\w+:)?c( [^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[^>]*>)\s*(?:<(?:\w+:)?v(?: [^>/]*)?>([^<]*))?"
)


class XlsxScan:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = {name.lower(): name for name in archive.namelist()}
        workbook, links = (
            ElementTree.fromstring(archive.read(self._names[part]))
            for part in (WORKBOOK_PART, "xl/_rels/workbook.xml.rels")
        )
        targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        self._parts = {
            sheet.get("name"): posixpath.normpath(targets[value]).lstrip("/").lower()
            for sheet in workbook.iterfind(".//{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        self._awaits_calculation = any(
            setting.get("fullCalcOnLoad") in ("1", "true") for setting in workbook.iterfind("{*}calcPr")
        )

    def sheet(self, name: str) -> tuple[list[Merge], Formulas]:
        """Refuses a sheet that would take far more memory than its cells warrant."""
        extent, results, merges = _Extent(), _Results(), []
        with self._archive.open(self._names[self._parts[name]]) as stream:
            for block in _whole_rows(stream):
                extent.add(block)
                results.add(block)
                merges += [
                    Merge(_column(letters), int(top) - 1, int(bottom) - 1)
                    for letters, top, bottom in _MERGE.findall(block)
                ]
        limits.check_extent(extent.rows, extent.columns, extent.filled)
        return merges, results.formulas(self._awaits_calculation)


def _whole_rows(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := stream.read(_BLOCK_BYTES):
        block = rest + block
        end = block.rfind(b"row>") + 4 if b"row>" in block else block.rfind(b">") + 1 or len(block)
        yield block[:end]
        rest = block[end:]
    yield rest


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("@"), letters, 0) - 1


class _Extent:
    """How far the filled cells reach. Cells that only have a colour or a border are never loaded."""

    def __init__(self) -> None:
        self.rows, self.columns, self.filled, self._widest = 0, 1, 0, b"A"

    def add(self, block: bytes) -> None:
        last_value = max(block.rfind(b"v>"), block.rfind(b"is>"))
        if last_value < 0:
            return
        self.filled += block.count(b"c>")
        last = _REFERENCE.match(block, block.rfind(b' r="', 0, last_value))
        self.rows = max(self.rows, int(last[2]) if last else 0)
        if not last or not last[1]:  # Some programs leave out the cells' references.
            self.columns = max(
                self.columns, *(len(re.findall(rb"<(?:\w+:)?c\b", row)) for row in block.split(b"row>"))
            )
        start = 0
        while self.columns <= limits.COLUMNS and (wider := self._beyond_widest().search(block, start)):
            start = wider.end()
            nearby = wider.re.findall(
                block, start, start + _NEARBY_BYTES
            )  # This saves a search for each column.
            self._widest = max([wider[1], *nearby], key=_column)
            self.columns = max(self.columns, _column(self._widest) + 1)

    def _beyond_widest(self) -> re.Pattern[bytes]:
        widest = self._widest
        later = [
            b"%s[%c-Z]%s" % (widest[:at], letter + 1, b"[A-Z]" * (len(widest) - at - 1))
            for at, letter in enumerate(widest)
            if letter < ord("Z")
        ]
        letters = b"|".join([*later, b"[A-Z]{%d,}" % (len(widest) + 1)])
        return re.compile(rb' r="(%s)\d+"[^>/]*>\s*<(?!/)' % letters)


class _Results:
    """The stored results of a sheet's formulas."""

    def __init__(self) -> None:
        self._missing, self._zero = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
        self._calculated: set[int] = set()

    def add(self, block: bytes) -> None:
        if b"f>" not in block and b'f t="' not in block:
            return
        for attributes, value in _FORMULA.findall(block):
            if reference := _REFERENCE.search(attributes):
                column, row = _column(reference[1]), int(reference[2]) - 1
                if value == b"0":
                    self._zero[column].append(row)
                elif value or b't="str"' in attributes:
                    self._calculated.add(column)
                else:
                    self._missing[column].append(row)

    def formulas(self, awaits_calculation: bool) -> Formulas:
        zero = {column: rows for column, rows in self._zero.items() if column not in self._calculated}
        if not awaits_calculation:
            return Formulas(dict(self._missing), zero)
        return Formulas(
            {column: self._missing[column] + zero.get(column, []) for column in {*self._missing, *zero}}
        )
