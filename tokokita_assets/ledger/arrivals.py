"""Read one inbox file, and lay its rows out by day for recording. This runs in a worker."""

import time
import uuid
from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import fault_of
from tokokita_assets.intake import limits
from tokokita_assets.intake.dating import days_of_rows
from tokokita_assets.intake.listing import Entry, named_day
from tokokita_assets.intake.reader import opened, tables_in
from tokokita_assets.intake.rows import Rows, constant
from tokokita_assets.intake.unpack import digest_of_file
from tokokita_assets.lake.files import digest_of, make_folder, replace_file
from tokokita_assets.lake.parquet import to_parquet
from tokokita_assets.ledger.day_files import as_raw, id_range
from tokokita_assets.ledger.entries import DayFile, Table
from tokokita_assets.ledger.incoming import Arrival, IncomingDay, IncomingTable
from tokokita_assets.ledger.names import content_with_no_rows, source_folder
from tokokita_assets.ledger.periods import day_named_in, mistyped_years, period_named_in, spans_of_rows
from tokokita_assets.parsing.arrays import Integers, joint_key
from tokokita_assets.parsing.numbering import numbered_ids
from tokokita_assets.settings import Settings
from tokokita_assets.threads import in_parallel


def read_entry(
    settings: Settings,
    folder: Path,
    first_seen: Mapping[str, tuple[str, float] | None],
    movable: Mapping[str, str],
    entry: Entry,
) -> Arrival:
    """Known content is read under the name and time that it first had, or, if that is None, not parsed."""
    started, arrival = time.monotonic(), Arrival(entry)
    try:
        make_folder(folder)
        with opened(entry, settings, folder) as file:
            arrival.content = digest_of_file(file)
            if source := movable.get(arrival.content):
                arrival.is_moved = source_folder(entry.name) not in (None, source)
            as_it_is = entry.name, entry.saved_at
            if seen := as_it_is if arrival.is_moved else first_seen.get(arrival.content, as_it_is):
                file_name, saved_at = seen
                tables = tables_in(file_name, file, settings, folder)
                arrival.tables = [lay_out(folder, file_name, name, saved_at, rows) for name, rows in tables]
                if not any(table.days for table in arrival.tables):
                    arrival.content = content_with_no_rows(arrival.content, file_name)
    except Exception as error:
        arrival.fault = fault_of(error).about(entry.name)
    arrival.seconds = time.monotonic() - started
    return arrival


def lay_out(folder: Path, file: str, name: str, saved_at: float, rows: Rows) -> IncomingTable:
    """`name` is the table's: the file's, followed by that of its member or sheet."""
    source = source_folder(file) or rows.meaning.layout
    own_day = named_day(name) or named_day(file)
    days = dict(_by_day(folder, source, name, rows, own_day)) if rows.table.num_rows else {}
    counts = {day: incoming.file.rows for day, incoming in days.items()}
    own_day = own_day or (day_named_in(name, counts) if rows.meaning.is_own else None)
    latest = rows.latest
    if own_day:  # It is from its day, even if it holds only news of earlier ones.
        start = np.datetime64(own_day, "s").item()
        latest = min(max(latest or start, start), start + timedelta(days=1, seconds=-1))
    period = (own_day, own_day) if own_day else period_named_in(name, counts) or period_named_in(file, counts)
    saved_on = datetime.fromtimestamp(saved_at, ZoneInfo(rows.meaning.timezone)).date()
    past = {day: count for day, count in counts.items() if day <= saved_on}
    table = Table(
        id="",
        name=name,
        folder=source,
        layout=rows.meaning.layout,
        meaning=rows.meaning.id,
        is_own=rows.meaning.is_own,
        latest=latest,
        spans=[period] if period else spans_of_rows(past),
        is_named_for_period=bool(period),
        named_day=own_day,
        strays=mistyped_years(past),
    )
    return IncomingTable(table, rows.meaning, days)


def _by_day(
    folder: Path, source: str, name: str, rows: Rows, own_day: date | None
) -> Iterator[tuple[date, IncomingDay]]:
    table, times, refunds = rows.table, rows.times, rows.refunds
    days = days_of_rows(times, table["id_pesanan"], own_day)
    if (days[1:] < days[:-1]).any():
        by_day = np.argsort(days, kind="stable")
        table, days, times, refunds = table.take(by_day), days[by_day], times[by_day], refunds[by_day]
    bounds = [0, *(np.flatnonzero(days[1:] != days[:-1]) + 1).tolist(), len(days)]
    if len(bounds) > limits.DAYS + 1:
        raise limits.past_limit(f"it has rows for {len(bounds) - 1:,} days", f"{limits.DAYS:,} days")
    labels = {"sumber": source, "berkas": name, "makna": rows.meaning.id}

    def write(start: int, end: int) -> tuple[date, IncomingDay]:
        part = table.slice(start, end - start)
        ids = part["id_pesanan"]
        versions = _numbered_versions(ids, times[start:end], refunds[start:end])
        columns = {name: part[name] for name in part.column_names}
        columns |= {name: constant(value, len(ids)) for name, value in labels.items()}
        columns |= {"versi": pa.array(versions), "pengembalian": pa.array(refunds[start:end])}
        data, span = to_parquet(as_raw(columns), own_dictionaries=True), id_range(ids)
        path = folder / f"{uuid.uuid4().hex}.parquet"
        replace_file(path, data, durable=False)  # It is synced only if it is kept as it is.
        file = DayFile(
            digest=digest_of(data),
            rows=len(ids),
            versions=int(versions.max()) + 1,
            id_ranges={rows.meaning.layout: span} if span else {},
        )
        return np.datetime64(int(days[start]), "D").item(), IncomingDay(path, file)

    yield from in_parallel(lambda bound: write(*bound), pairwise(bounds))


def _numbered_versions(ids: pa.ChunkedArray, times: np.ndarray, refunds: np.ndarray) -> Integers:
    """An order's lines are one version. Each of its refunds is another, and so is each row with no id."""
    versions = numbered_ids(ids)
    no_id = np.asarray(pc.equal(pc.binary_length(ids), 0))
    apart = np.flatnonzero(no_id | refunds)
    if not len(apart):
        return versions
    when = np.where(no_id[apart], apart, np.unique(times[apart].view(np.int64), return_inverse=True)[1])
    versions[apart] = versions.max() + 1 + np.unique(joint_key(versions[apart], when), return_inverse=True)[1]
    used = np.zeros(int(versions.max()) + 1, bool)
    used[versions] = True
    return (np.cumsum(used, dtype=np.int32) - 1)[versions]
