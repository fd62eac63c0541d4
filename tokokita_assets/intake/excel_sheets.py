"""The visible sheets of an .xlsx, .xls, .xlsb or .ods workbook."""

import io
import signal
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tokokita_assets.intake import limits
from tokokita_assets.intake.file_kinds import unreadable_office_file
from tokokita_assets.intake.sheet import Formulas, Merge, Sheet
from tokokita_assets.intake.xlsx_scan import WORKBOOK_PART, XlsxScan

_TRIAL = """
import io, resource, sys
from python_calamine import CalamineWorkbook
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
for name in workbook.sheet_names:
    workbook.get_sheet_by_name(name, load_merged_cells=False)
"""


class ExcelWorkbook:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        archive = zipfile.ZipFile(file) if _start_of(file, 2) == b"PK" else None
        try:
            is_xlsx = archive and WORKBOOK_PART in map(str.lower, archive.namelist())
            self._scan = XlsxScan(archive) if archive and is_xlsx else None
            if not self._scan:
                _load_on_trial(file, archive)
            file.seek(0)
            self._workbook = CalamineWorkbook.from_filelike(file)
        except (CalamineError, ParseError, KeyError):
            raise unreadable_office_file(_start_of(file)) from None
        self.names = [
            sheet.name
            for sheet in self._workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]

    def sheets(self) -> Iterator[Sheet]:
        try:
            yield from filter(None, map(self._sheet, self.names))
        except (CalamineError, KeyError, zipfile.BadZipFile, zlib.error, EOFError):
            raise unreadable_office_file(_start_of(self._file)) from None

    def _sheet(self, name: str) -> Sheet | None:
        merges, formulas = self._scan.sheet(name) if self._scan else (self._merges(name), Formulas())
        sheet = self._workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is None:
            return None
        # Its rows start with the first column that holds anything.
        left = sheet.start[1]
        return Sheet(
            name,
            partial(sheet.iter_rows, preserve_errors=True),
            [merge._replace(column=merge.column - left) for merge in merges],
            Formulas(
                {column - left: rows for column, rows in formulas.without_result.items()},
                {column - left: rows for column, rows in formulas.all_zero.items()},
            ),
        )

    def _merges(self, name: str) -> list[Merge]:
        try:
            ranges = self._workbook.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges
        except MergedCellsNotSupported:
            return []
        return [Merge(left, top, bottom) for (top, left), (bottom, _) in ranges]


def _start_of(file: IO[bytes], size: int = 50_000_000) -> bytes:
    file.seek(0)
    return file.read(size)


def _load_on_trial(file: IO[bytes], archive: zipfile.ZipFile | None) -> None:
    """The rarer formats are first loaded in a process with little memory, which a stray cell aborts."""
    size = sum(item.file_size for item in archive.infolist()) if archive else file.seek(0, io.SEEK_END)
    allowed = 2 * 32 * limits.EMPTY_CELLS + 64 * size  # A sheet is held twice while it is loaded.
    file.seek(0)
    trial = subprocess.run(
        [sys.executable, "-P", "-c", _TRIAL, str(allowed)],
        input=file.read(),
        capture_output=True,
        check=False,
    )
    if trial.returncode == -signal.SIGABRT:
        raise limits.stray_cell("below it or to its right")
    if b"PanicException" in trial.stderr:
        raise CalamineError
