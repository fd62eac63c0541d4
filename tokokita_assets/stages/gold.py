"""Summarise a batch of clean days into gold CSV files."""

from collections.abc import Mapping
from datetime import date
from itertools import pairwise

import numpy as np

from tokokita_assets.errors import Fault
from tokokita_assets.lake.gold import csv_of_days, summarise
from tokokita_assets.lake.records import DayRecord, Facts
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import Stage
from tokokita_assets.orders.tables import ORDERS, REVENUE
from tokokita_assets.parsing.money import to_decimal
from tokokita_assets.stages.outcome import Draft


def draft_gold(
    snapshot: Snapshot, stage: Stage, records: Mapping[date, DayRecord]
) -> dict[date, Draft | Fault]:
    assert stage.table
    days = sorted(records)
    summary, bounds = summarise(snapshot.home, stage.table, days)
    files = csv_of_days(stage.table, days, summary, bounds)
    revenue, orders = (
        summary[column.name].to_numpy(np.int64) if column in stage.columns else np.zeros(0, np.int64)
        for column in (REVENUE, ORDERS)
    )
    return {
        day: Draft(
            {stage.output(snapshot.home, day): file},
            Facts(
                rows=end - start, revenue=to_decimal(revenue[start:end].sum()), orders=orders[start:end].sum()
            ),
        )
        for day, file, (start, end) in zip(days, files, pairwise(bounds.tolist()), strict=True)
    }
