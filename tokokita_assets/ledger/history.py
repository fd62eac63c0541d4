"""Where an order's versions and a day's rows came from."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING

import pyarrow.compute as pc

from tokokita_assets.intake.listing import list_folder
from tokokita_assets.lake.parquet import read_parquet
from tokokita_assets.ledger.entries import Delivery, Table
from tokokita_assets.ledger.version_sets import unpack
from tokokita_assets.threads import in_parallel

if TYPE_CHECKING:
    from tokokita_assets.lake.snapshot import Snapshot

STANDS, RETRACTED, REPLACED = "stands", "retracted", "replaced"


@dataclass(frozen=True)
class Version:
    day: date
    source: str
    file: str
    row: int
    saved_at: datetime
    verdict: str
    """`stands`, `retracted`, `replaced`, or the reason that it is superseded."""
    also_in: list[str]
    """Later files that repeat it unchanged."""


@dataclass(frozen=True)
class FileBehind:
    source: str
    name: str
    saved_at: datetime
    orders: int
    """How many of the day's standing orders it was the first to bring."""
    in_inbox: bool


def versions_of(snapshot: "Snapshot", order_id: str) -> list[Version]:
    """Oldest first."""
    ledger = snapshot.ledger

    def first_rows(day: date) -> dict[int, int]:
        path = snapshot.home.day_rows(day)
        is_ours = pc.equal(read_parquet(path, ["id_pesanan"])["id_pesanan"], order_id)
        if not pc.any(is_ours).as_py():
            return {}
        rows = read_parquet(path, ["versi", "baris"]).filter(is_ours)
        return dict(reversed(list(zip(rows["versi"].to_pylist(), rows["baris"].to_pylist(), strict=True))))

    days = [
        day
        for day, file in ledger.days.items()
        if any(low <= order_id <= high for low, high in file.id_ranges.values())
    ]
    versions = [
        _version(snapshot, day, number, row)
        for day, rows in zip(days, in_parallel(first_rows, days), strict=True)
        for number, row in sorted(rows.items())
    ]
    return sorted(filter(None, versions), key=lambda version: version.saved_at)


def _version(snapshot: "Snapshot", day: date, number: int, row: int) -> Version | None:
    ledger = snapshot.ledger
    holders: list[tuple[Delivery, Table]] = [
        (delivery, table)
        for delivery in ledger.deliveries.values()
        for table in delivery.tables
        if day in table.held and number in unpack(table.held[day])
    ]
    if not holders:  # It was read under other settings.
        return None
    (delivery, table), standing = holders[0], ledger.standing.get(day)
    verdict = RETRACTED if delivery.content in ledger.retractions else REPLACED
    for found in standing.verdicts if standing else ():
        verdict = (found.reason or STANDS) if number in unpack(found.versions) else verdict
    also_in = list(dict.fromkeys(later.name for _, later in holders[1:]))
    return Version(
        day, ledger.source_of[table.id], table.name, row, _saved(snapshot, delivery), verdict, also_in
    )


def files_behind(snapshot: "Snapshot", day: date) -> list[FileBehind]:
    """The files that first brought the day's rows, and the one of each source that made the day whole."""
    ledger = snapshot.ledger
    orders = Counter(standing.orders if (standing := ledger.standing.get(day)) else {})
    tables = snapshot.tables(day)
    for source in snapshot.reach.sources.values():
        vouching = (
            it for it in reversed(source.exports) if any(first <= day <= last for first, last in it.spans)
        )
        tables += [live for live in [next(vouching, None)] if live and live not in tables]
    remote = {name for name, options in snapshot.settings.sources.items() if options.url}
    present = ledger.deliveries_in(entry.name for entry in list_folder(snapshot.home.inbox))
    return [
        FileBehind(
            live.source,
            live.table.name,
            _saved(snapshot, live.delivery),
            orders[live.table.id],
            live.delivery.id in present or live.table.folder in remote,
        )
        for live in sorted(tables, key=lambda live: (live.source, live.newness))
    ]


def _saved(snapshot: "Snapshot", delivery: Delivery) -> datetime:
    return datetime.fromtimestamp(delivery.saved_at, snapshot.settings.zone)
