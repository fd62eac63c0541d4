"""Write a period as a workbook, or its valid lines as CSV or Parquet."""

import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tokokita_assets.lake.files import draft_of, make_folder
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.parsing.csv_text import csv_files, text_cells
from tokokita_assets.questions.period import Period
from tokokita_assets.questions.sales import SALES, sales_batches
from tokokita_assets.questions.workbook import write_workbook


def export(snapshot: Snapshot, period: Period, out: Path) -> list[str]:
    """The file appears whole or not at all. Returns notes on what it could not hold."""
    draft = draft_of(out.with_name(f"{out.name}.{uuid.uuid4().hex}"))
    try:
        make_folder(out.parent)
        draft.touch()  # Fails now, and not after the work, if the folder cannot be written.
        notes = WRITERS[out.suffix.lower()](snapshot, period, draft)
        draft.replace(out)
    except OSError as error:
        error.filename = str(out) if error.filename in (None, str(draft)) else error.filename
        raise
    finally:
        draft.unlink(missing_ok=True)
    return notes or []


def _write_parquet(snapshot: Snapshot, period: Period, path: Path) -> None:
    with pq.ParquetWriter(path, SALES) as writer:
        for lines in sales_batches(snapshot.home, period.counted):
            writer.write_table(lines)


def _write_csv(snapshot: Snapshot, period: Period, path: Path) -> None:
    with path.open("wb") as file:
        file.write(",".join(SALES.names).encode() + b"\n")
        for lines in sales_batches(snapshot.home, period.counted):
            for part in lines.to_batches(50_000):
                (text,) = csv_files([], list(map(_csv_cells, part.columns)), np.array([0, len(part)]))
                file.write(text.removeprefix(b"\n"))


def _csv_cells(column: pa.Array) -> pa.Array:
    if pa.types.is_string(column.type):
        return text_cells(column.fill_null("").dictionary_encode())
    text = column.cast(pa.string())
    if pa.types.is_decimal(column.type):
        text = pc.utf8_rtrim(pc.utf8_rtrim(text, "0"), ".")
    return text.fill_null("")


WRITERS: dict[str, Callable[[Snapshot, Period, Path], list[str] | None]] = {
    ".xlsx": write_workbook,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
