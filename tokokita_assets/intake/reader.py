"""Open an inbox file, and read the raw rows of each table in it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tokokita_assets.errors import PipelineError
from tokokita_assets.intake import limits
from tokokita_assets.intake.csv_reader import read_csv
from tokokita_assets.intake.listing import STILL_GROWING, Entry, named_day
from tokokita_assets.intake.rows import Rows, raw_rows
from tokokita_assets.intake.table import TextTable
from tokokita_assets.intake.unpack import Member, members
from tokokita_assets.lake.files import stamp_of
from tokokita_assets.settings import Settings


@contextmanager
def opened(entry: Entry, settings: Settings, scratch: Path) -> Iterator[IO[bytes]]:
    if entry.fault:
        raise PipelineError(entry.fault)
    limits.check_bytes(entry.size, limits.FILE_BYTES, "is")
    if entry.remote:
        from tokokita_assets.intake.remote import download

        with tempfile.TemporaryFile(dir=scratch) as copy:
            download(entry, settings.source(entry.folder or ""), copy)
            yield copy
        return
    with Path(entry.location).open("rb") as file:
        try:
            yield file
        finally:  # Whatever was wrong with a half-written file, this is the real cause.
            if stamp_of(os.fstat(file.fileno())) != entry.stamp:
                raise PipelineError(STILL_GROWING)


def tables_in(name: str, file: IO[bytes], settings: Settings, scratch: Path) -> Iterator[tuple[str, Rows]]:
    """Each table's name and rows."""
    for member in members(name, file, scratch):
        try:
            for table in _text_tables(member, settings):
                rows = raw_rows(table, named_day(member.name) or named_day(name), settings)
                table.columns.clear()  # A large file's memory is needed for what follows.
                yield f"{member.name} [{table.sheet}]" if table.sheet else member.name, rows
        except PipelineError as error:
            raise PipelineError(error.fault.about(member.name)) from None


def _text_tables(member: Member, settings: Settings) -> Iterator[TextTable]:
    if member.is_workbook:
        from tokokita_assets.intake.workbook_reader import read_workbook

        yield from read_workbook(member.file, settings.layouts)
    else:
        yield read_csv(member.file, settings.layouts)
