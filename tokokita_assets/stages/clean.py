"""Clean a batch of days together, check each at the quality gate, and draft its files."""

import codecs
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tokokita_assets.errors import Fault
from tokokita_assets.intake.moves import read_moves
from tokokita_assets.intake.pieces import RAW_NAMES
from tokokita_assets.lake.files import replace_file
from tokokita_assets.lake.parquet import to_parquet
from tokokita_assets.lake.records import DayRecord, Facts
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import RAW, Stage
from tokokita_assets.orders import gate, schema
from tokokita_assets.orders.cleaning import clean_rows
from tokokita_assets.orders.context import Context, FileFacts
from tokokita_assets.parsing.csv_text import csv_files, text_cells
from tokokita_assets.stages.frames import MONEY, day_bounds, empty_table, for_arrow, read_days
from tokokita_assets.stages.outcome import Draft
from tokokita_assets.stages.tallies import tally_days

_FEWEST_REUSED_IDS = 5


def draft_clean(
    snapshot: Snapshot, stage: Stage, records: Mapping[date, DayRecord]
) -> dict[date, Draft | Fault]:
    home = snapshot.home

    def files(day: date, table: pa.Table, set_aside: bytes | None) -> dict[Path, bytes | None]:
        return {
            stage.output(home, day): to_parquet(table),
            home.set_aside(day): set_aside,
            home.refused(day): None,
        }

    drafts: dict[date, Draft | Fault] = {}
    for day in records:
        if lost := next(
            (part for part in snapshot.parts(day) if part.layout not in snapshot.settings.layouts), None
        ):
            fix = f"put [layouts.{lost.layout}] back in tokokita.toml, or retract the file"
            drafts[day] = Fault(
                "layout_gone", f"its layout {lost.layout} is no longer declared", fix, lost.name
            )
        elif not snapshot.rows(day):
            drafts[day] = Draft(files(day, empty_table(schema.CLEAN), None), Facts(rows=0))
    days = [day for day in records if day not in drafts]
    if not days:
        return drafts

    context = _context(snapshot, days)
    rows = clean_rows(read_days([RAW.output(home, day) for day in days], RAW_NAMES), context)
    bounds = day_bounds(rows["hari"].to_numpy(), len(days))
    facts = tally_days(rows, len(days))
    overflowing = gate.overflows(rows, len(days))
    conflicts = np.flatnonzero(rows["conflict"].to_numpy() >= 0)
    table = _stored(rows)
    set_aside = _set_aside_files(rows, table, len(days))

    def draft(index: int) -> Draft | Fault:
        day, start, end = days[index], int(bounds[index]), int(bounds[index + 1])
        rejected, current = (
            facts[index].count("rejected"),
            facts[index].rows - facts[index].count("superseded"),
        )
        if overflowing[index]:
            return gate.overflow(rows.iloc[start:end])
        if len(own_conflicts := conflicts[(conflicts >= start) & (conflicts < end)]):
            return gate.doubtful_repeat(rows, int(own_conflicts[0]), context.files)
        if day in snapshot.ledger.moves and (fault := _reused_ids(snapshot, rows.iloc[start:end])):
            return fault
        if gate.fails_gate(rejected, current, snapshot.settings.max_rejected_share):
            replace_file(home.refused(day), set_aside[index])
            return gate.too_many_rejects(rows.iloc[start:end], current, home.relative(home.refused(day)))
        has_set_aside = facts[index].count("valid") < facts[index].rows
        return Draft(
            files(day, table.slice(start, end - start), set_aside[index] if has_set_aside else None),
            facts[index],
        )

    return drafts | {day: draft(index) for index, day in enumerate(days)}


def _context(snapshot: Snapshot, days: list[date]) -> Context:
    settings = snapshot.settings
    files = {
        part.name: FileFacts(
            part.layout,
            settings.layouts[part.layout],
            snapshot.ranks[part.name],
            part.content,
            part.has_quantity,
            part.has_status,
        )
        for day in days
        for part in snapshot.parts(day)
    }
    moves = [
        read_moves(snapshot.home, snapshot.ledger.moves[day]).assign(hari=index)
        for index, day in enumerate(days)
        if day in snapshot.ledger.moves
    ]
    return Context(files, settings.timezone, settings.cities, pd.concat(moves) if moves else None)


def _reused_ids(snapshot: Snapshot, rows: pd.DataFrame) -> Fault | None:
    """A till that numbers its orders from 1 each day looks like one whose every order has moved."""
    for source, lines in rows.groupby("sumber", observed=True):
        moved = lines[lines["alasan"] == "moved_to_another_day"]
        orders = moved["urutan"].nunique()
        settled = snapshot.settings.source(str(source)).order_ids
        if not settled and orders >= _FEWEST_REUSED_IDS and orders * 2 > lines["urutan"].nunique():
            return gate.reused_ids(str(source), orders, moved["berkas"].iloc[0])
    return None


def _stored(rows: pd.DataFrame) -> pa.Table:
    valid = (rows["kelas"] == "valid").to_numpy()
    columns = {
        column.name: for_arrow(rows[column.name], valid if column.name in ("jumlah", "omzet") else None)
        for column in schema.CLEAN
    }
    return pa.table(columns | {"omzet": columns["omzet"].view(MONEY)})


def _set_aside_files(rows: pd.DataFrame, table: pa.Table, day_count: int) -> list[bytes]:
    chosen = (rows["kelas"] != "valid").to_numpy()
    columns = table.select(schema.SET_ASIDE).filter(chosen).columns
    cells = [text_cells(column.combine_chunks()) for column in columns]
    files = csv_files(schema.SET_ASIDE, cells, day_bounds(rows["hari"].to_numpy()[chosen], day_count))
    return [codecs.BOM_UTF8 + file for file in files]  # Without it, Excel does not take the text for UTF-8.
