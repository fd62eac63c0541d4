"""Clean a batch of days together, check each at the quality gate, and draft its files."""

import codecs
from collections.abc import Mapping
from datetime import date
from itertools import pairwise

import pandas as pd
import pyarrow as pa

from tokokita_assets.lake.files import replace_file
from tokokita_assets.lake.frames import day_bounds, empty_table, to_table
from tokokita_assets.lake.parquet import to_parquet
from tokokita_assets.lake.records import DayRecord, Facts
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import Stage
from tokokita_assets.ledger.standing_rows import read_standing
from tokokita_assets.orders import gate, schema
from tokokita_assets.orders.cleaning import clean_rows
from tokokita_assets.orders.lines import Meanings
from tokokita_assets.parsing.columns import is_in, renamed
from tokokita_assets.parsing.csv_text import csv_files, text_cells
from tokokita_assets.stages.outcome import Draft, Refused
from tokokita_assets.stages.tallies import facts_of_days, totals_of
from tokokita_assets.threads import both


def draft_clean(
    snapshot: Snapshot, stage: Stage, records: Mapping[date, DayRecord]
) -> dict[date, Draft | Refused]:
    home, settings, days = snapshot.home, snapshot.settings, sorted(records)

    def draft(day: date, data: bytes, set_aside: bytes | None, facts: Facts) -> Draft:
        return Draft(
            {stage.output(home, day): data, home.set_aside(day): set_aside, home.refused(day): None}, facts
        )

    rows, meanings = read_standing(snapshot, days)
    if rows.empty:
        return {day: draft(day, to_parquet(empty_table(schema.CLEAN)), None, Facts(rows=0)) for day in days}
    rows = clean_rows(rows, meanings, settings)
    shown = rows.assign(sumber=renamed(rows["sumber"], lambda source: settings.source(source).name or source))
    table = to_table(shown, schema.CLEAN)
    files, others = both(
        lambda: _clean_files(rows, table, len(days)),
        lambda: (_set_aside_files(rows, table, len(days)), _verdicts(snapshot, days, rows, meanings)),
    )

    drafts: dict[date, Draft | Refused] = {}
    for day, data, listing, verdict in zip(days, files, *others, strict=True):
        drafts[day] = draft(day, data, listing, verdict) if isinstance(verdict, Facts) else verdict
        if isinstance(verdict, Refused) and verdict.fault.code == "quality_gate" and listing:
            replace_file(home.refused(day), listing)
    return drafts


def _verdicts(
    snapshot: Snapshot, days: list[date], rows: pd.DataFrame, meanings: Meanings
) -> list[Facts | Refused]:
    home, totals = snapshot.home, totals_of(rows)
    at_gate = gate.too_much_rejected(
        rows, totals, snapshot.settings, lambda at: home.relative(home.refused(days[at]))
    )
    faults = {at: fault for at, fault in at_gate.items() if snapshot.gate_applies(days[at])}
    faults |= gate.doubtful_repeats(rows, meanings) | gate.overflows(rows)
    facts = facts_of_days(rows, totals, len(days))
    return [Refused(faults[at], facts[at]) if at in faults else facts[at] for at in range(len(days))]


def _clean_files(rows: pd.DataFrame, table: pa.Table, day_count: int) -> list[bytes]:
    bounds = day_bounds(rows["hari"].to_numpy(), day_count).tolist()
    return [
        to_parquet(table.slice(start, end - start) if end > start else empty_table(schema.CLEAN))
        for start, end in pairwise(bounds)
    ]


def _set_aside_files(rows: pd.DataFrame, table: pa.Table, day_count: int) -> list[bytes | None]:
    listed = ~is_in(rows["alasan"], "", schema.NOT_LISTED).to_numpy()
    cells = [text_cells(column) for column in table.select(schema.SET_ASIDE).filter(listed).columns]
    bounds = day_bounds(rows["hari"].to_numpy()[listed], day_count)
    files = zip(csv_files(schema.SET_ASIDE, cells, bounds), pairwise(bounds), strict=True)
    # Without the mark, Excel does not take the text for UTF-8.
    return [codecs.BOM_UTF8 + file if end > start else None for file, (start, end) in files]
