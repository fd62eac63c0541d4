"""Summarise a batch of clean days into gold CSV files."""

from collections.abc import Mapping
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

from tokokita_assets.errors import Fault
from tokokita_assets.lake.clean import read_days
from tokokita_assets.lake.gold import csv_of_days, summary_of
from tokokita_assets.lake.records import DayRecord, Facts
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN, GOLD_STAGES, Stage
from tokokita_assets.orders.tables import ORDERS, REVENUE
from tokokita_assets.parsing.money import to_decimal
from tokokita_assets.stages.outcome import Draft

_LARGEST_ROWS = 10
# The valid lines that one table was built from, kept for the others: by the days and their clean's digests.
_lines: dict[object, pd.DataFrame] = {}
_MOST_LINES_KEPT = 1_000_000


def draft_gold(
    snapshot: Snapshot, stage: Stage, records: Mapping[date, DayRecord]
) -> dict[date, Draft | Fault]:
    assert stage.table
    days = sorted(records)
    summary, bounds = summary_of(
        stage.table, _valid_lines(snapshot, records)[["tanggal", *stage.table.reads]]
    )
    files = csv_of_days(stage.table, days, summary, bounds)
    revenue, orders = (
        summary[column.name].to_numpy(np.int64) if column in stage.columns else np.zeros(0, np.int64)
        for column in (REVENUE, ORDERS)
    )
    return {
        day: Draft(
            {stage.output(snapshot.home, day): file},
            Facts(
                rows=end - start,
                revenue=to_decimal(revenue[start:end].sum()),
                orders=orders[start:end].sum(),
                largest=np.argsort(-revenue[start:end], kind="stable")[:_LARGEST_ROWS].tolist()
                if end - start > 2 * _LARGEST_ROWS
                else [],
            ),
        )
        for day, file, (start, end) in zip(days, files, pairwise(bounds.tolist()), strict=True)
    }


def _valid_lines(snapshot: Snapshot, records: Mapping[date, DayRecord]) -> pd.DataFrame:
    key = tuple(sorted((day, record.builds[CLEAN.name].digest) for day, record in records.items()))
    if key not in _lines:
        while sum(map(len, _lines.values())) > _MOST_LINES_KEPT:
            _lines.popitem()  # The newest, since the next table starts from the first batch again.
        columns = list(dict.fromkeys(name for it in GOLD_STAGES if it.table for name in it.table.reads))
        _lines[key] = read_days(snapshot.home, list(records), columns, valid_only=True)
    # The last table to be built lets them go.
    is_last = all(sum(it.name not in record.builds for it in GOLD_STAGES) == 1 for record in records.values())
    return _lines.pop(key) if is_last else _lines[key]
