"""Read a file as far as its text, with no day built."""

import io
import tempfile
import tomllib
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from tokokita_assets.errors import PipelineError
from tokokita_assets.intake.csv_reader import read_csv
from tokokita_assets.intake.unpack import members
from tokokita_assets.intake.workbook_reader import read_workbook
from tokokita_assets.settings import Settings


def tables(content, settings=""):
    layouts = Settings.model_validate(tomllib.loads(settings)).layouts
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return [
        table
        for member in members("file", file, Path(tempfile.gettempdir()))
        for table in (
            read_workbook(member.file, layouts) if member.is_workbook else [read_csv(member.file, layouts)]
        )
    ]


def column(content, role, settings=""):
    return [
        cell
        for table in tables(content, settings)
        for cell in table.columns[table.header.positions[role]].to_pylist()
    ]


def refused(content, settings=""):
    with pytest.raises(PipelineError) as caught:
        tables(content, settings)
    assert not caught.value.fault.transient
    return str(caught.value.fault)


def xlsx(rows, change=lambda sheet, workbook: None):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(
        buffer, {"default_date_format": "dd/mm/yyyy hh:mm", "in_memory": True}
    ) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row.split(",") if isinstance(row, str) else row)
        change(sheet, workbook)
    return buffer.getvalue()


def archive(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def rewritten(workbook, change):
    """The workbook with its XML as another program would write it."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as packed:
        return archive({name: change(packed.read(name).decode()) for name in packed.namelist()})
