"""Sources whose exports are overdue, and yesterday's deadline."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from tokokita_assets.days import stretches
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.ledger.lateness import SourceState
from tokokita_assets.ledger.names import source_folder

# Exports that ended longer ago than this when they were first seen are history, not a source that stopped.
_STILL_TRADING = timedelta(days=14)
_NO_EXPORT = ("no_layout", "not_a_table", "empty_file", "broken_link", "not_a_file", "unlistable")


@dataclass(frozen=True)
class LateSource:
    source: SourceState
    days: list[date]


def late_sources(
    snapshot: Snapshot, told: dict[str, set[date]], told_days: Collection[date]
) -> Iterator[LateSource]:
    """Those that nobody has been told of. `told` has, by source, the days that its open alerts name."""
    now = snapshot.settings.now()
    for source in snapshot.sources():
        timetable = snapshot.timetables[source.name]
        seen = max((live.delivery.seen_at for live in timetable.source.tables), default=0)
        days = [
            day
            for stretch in stretches(snapshot.waiting_days[source.name] if source.is_late else ())
            if (late_at := timetable.late_at(stretch[0])) <= now
            and told.get(source.name, set()).isdisjoint(stretch)
            and not any(day in told_days for day in stretch)
            and (
                any(map(snapshot.rows, stretch))
                or seen - late_at.timestamp() < _STILL_TRADING.total_seconds()
            )
            for day in stretch
        ]
        if days and not _may_be_unread(snapshot, source.name, seen):
            yield LateSource(source, days)


def _may_be_unread(snapshot: Snapshot, source: str, since: float) -> bool:
    """The export has probably come, and its own alert says why it could not be read."""
    return any(
        unread.at >= since - 60
        and unread.final
        and (
            source_folder(name) == source or (not source_folder(name) and unread.fault.code not in _NO_EXPORT)
        )
        for name, unread in snapshot.ledger.unread.items()
    )
