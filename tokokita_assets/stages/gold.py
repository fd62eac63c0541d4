"""Summarise a batch of clean days into gold CSV files."""

from collections.abc import Mapping
from datetime import date
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from tokokita_assets.errors import Fault
from tokokita_assets.lake.records import DayRecord, Facts
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN, Stage
from tokokita_assets.orders.schema import summary_columns
from tokokita_assets.orders.summaries import summarise
from tokokita_assets.parsing.arrays import group_sum
from tokokita_assets.parsing.csv_text import csv_files, text_cells
from tokokita_assets.parsing.money import format_numbers, to_decimal
from tokokita_assets.stages.frames import day_bounds, for_arrow, read_days
from tokokita_assets.stages.outcome import Draft

_PREVIEW_LINES = 11


def draft_gold(
    snapshot: Snapshot, stage: Stage, records: Mapping[date, DayRecord]
) -> dict[date, Draft | Fault]:
    days, key = list(records), stage.grouped_by
    header = [column.name for column in summary_columns(key)]
    needed = [key, "kelas", "urutan", "omzet", *(["jumlah"] if "jumlah_unit" in header else [])]
    lines = read_days([CLEAN.output(snapshot.home, day) for day in days], needed)
    summary = summarise(lines, key)

    day = summary["hari"].to_numpy()
    cells = {
        "tanggal": pa.array([str(day) for day in days]).take(day),
        key: text_cells(for_arrow(summary[key])),
        "omzet": format_numbers(summary["omzet"].to_numpy()),
    }
    bounds = day_bounds(day, len(days))
    files = csv_files(
        header, [cells[name] if name in cells else for_arrow(summary[name]) for name in header], bounds
    )
    revenue, orders = (
        group_sum(day, summary[name].to_numpy(), len(days)) for name in ("omzet", "jumlah_pesanan")
    )
    rows = np.diff(bounds)
    return {
        day: Draft(
            {stage.output(snapshot.home, day): files[index]},
            Facts(rows=int(rows[index]), revenue=to_decimal(revenue[index]), orders=int(orders[index])),
        )
        for index, day in enumerate(days)
    }


def preview(path: Path) -> str:
    with path.open(encoding="utf-8", newline="") as file:
        return "".join(islice(file, _PREVIEW_LINES))
