"""Clean a batch of days together, check each at the quality gate, and draft its files."""

import codecs
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import pandas as pd
import pyarrow as pa

from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import replace_file
from tokokita_assets.lake.frames import day_bounds, empty_table, to_table, with_plain_text
from tokokita_assets.lake.parquet import to_parquet
from tokokita_assets.lake.records import DayRecord, Facts
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import Stage
from tokokita_assets.ledger.standing_rows import read_standing
from tokokita_assets.orders import gate, schema
from tokokita_assets.orders.cleaning import clean_rows
from tokokita_assets.orders.lines import Meanings
from tokokita_assets.parsing.columns import is_in, renamed
from tokokita_assets.parsing.csv_text import csv_bodies, csv_header, text_cells
from tokokita_assets.parsing.groups import in_parts
from tokokita_assets.settings import Settings
from tokokita_assets.stages.outcome import Draft, Refused
from tokokita_assets.stages.tallies import facts_of_days, totals_of

# A larger day is cleaned in parts. That halves the memory, and one part is written while the next is cleaned.
PART_ROWS = 1_000_000
# Without the mark, Excel does not take the text for UTF-8.
_SET_ASIDE_HEADER = codecs.BOM_UTF8 + csv_header(schema.SET_ASIDE)


@dataclass(frozen=True)
class _Summary:
    """What is kept of some clean rows once they are written."""

    totals: pd.DataFrame
    rejected: pd.DataFrame
    doubtful_repeats: dict[int, Fault]
    set_aside: list[bytes]
    """The lines of CSV for each day."""


def draft_clean(
    snapshot: Snapshot, stage: Stage, records: Mapping[date, DayRecord]
) -> dict[date, Draft | Refused]:
    home, days = snapshot.home, sorted(records)
    rows, meanings = read_standing(snapshot, days)
    pa.default_memory_pool().release_unused()  # Reading a large day leaves more behind than it returns.
    files, summaries = _clean_files(rows, meanings, snapshot.settings, len(days))
    facts, faults = _judged(snapshot, days, summaries)

    drafts: dict[date, Draft | Refused] = {}
    for at, day in enumerate(days):
        lines = b"".join(summary.set_aside[at] for summary in summaries)
        set_aside = _SET_ASIDE_HEADER + lines if lines else None
        outputs = {
            stage.output(home, day): files[at],
            home.set_aside(day): set_aside,
            home.refused(day): None,
        }
        drafts[day] = Refused(faults[at], facts[at]) if at in faults else Draft({**outputs}, facts[at])
        if at in faults and faults[at].code == "quality_gate" and set_aside:
            replace_file(home.refused(day), set_aside)
    return drafts


def _clean_files(
    rows: pd.DataFrame, meanings: Meanings, settings: Settings, day_count: int
) -> tuple[list[bytes], list[_Summary]]:
    """Each day's Parquet."""
    no_rows = empty_table(schema.CLEAN)
    if rows.empty:
        return [to_parquet(no_rows)] * day_count, []
    if day_count > 1:
        table, summary = _cleaned(rows, slice(None), meanings, settings, day_count)
        table = with_plain_text(table)  # Once, and not for each day.
        bounds = pairwise(day_bounds(rows["hari"].to_numpy(), day_count).tolist())
        return [to_parquet(table[start:end] if end > start else no_rows) for start, end in bounds], [summary]

    summaries = []

    def tables(pool: ThreadPoolExecutor) -> Iterator[pa.Table]:
        parts = in_parts(rows["urutan"].to_numpy(), PART_ROWS)
        for table, summary in pool.map(
            lambda at: _cleaned(rows.iloc[at[0]], at[1], meanings, settings, 1), parts
        ):
            summaries.append(summary)
            yield table

    with ThreadPoolExecutor(2) as pool:
        cleaned = tables(pool)
        return [to_parquet(next(cleaned), more=cleaned)], summaries


def _cleaned(
    rows: pd.DataFrame, wanted: slice, meanings: Meanings, settings: Settings, day_count: int
) -> tuple[pa.Table, _Summary]:
    """`rows` hold every line of the orders in `wanted`."""
    rows = clean_rows(rows, meanings, settings)
    doubtful_repeats = gate.doubtful_repeats(rows, meanings) | gate.pasted_twice(rows)
    rows = rows.iloc[wanted]
    shown = rows.assign(sumber=renamed(rows["sumber"], lambda source: settings.source(source).name or source))
    table = to_table(shown, schema.CLEAN)
    listed = ~is_in(rows["alasan"], "", schema.NOT_LISTED).to_numpy()
    cells = [text_cells(column) for column in table.select(schema.SET_ASIDE).filter(listed).columns]
    set_aside = csv_bodies(cells, day_bounds(rows["hari"].to_numpy()[listed], day_count))
    return table, _Summary(totals_of(rows), gate.rejected_rows(rows), doubtful_repeats, set_aside)


def _judged(
    snapshot: Snapshot, days: list[date], summaries: list[_Summary]
) -> tuple[list[Facts], dict[int, Fault]]:
    """Each day's facts, and the faults of those that must not be published."""
    if not summaries:
        return [Facts(rows=0) for _ in days], {}
    home = snapshot.home
    totals = pd.concat([summary.totals for summary in summaries], ignore_index=True)
    rejected = pd.concat([summary.rejected for summary in summaries], ignore_index=True)
    at_gate = gate.too_much_rejected(
        rejected, totals, snapshot.settings, lambda at: home.relative(home.refused(days[at]))
    )
    faults = {at: fault for at, fault in at_gate.items() if snapshot.gate_applies(days[at])}
    for summary in reversed(summaries):
        faults |= summary.doubtful_repeats
    return facts_of_days(rejected, totals, len(days)), faults | gate.overflows(rejected, totals)
