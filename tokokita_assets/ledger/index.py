"""The ledger as one document: the journal added up, what follows from it, and what the inbox last held."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from pydantic import BaseModel, Field

from tokokita_assets.days import spans_without
from tokokita_assets.errors import Fault
from tokokita_assets.intake.listing import Entry as InboxFile
from tokokita_assets.intake.listing import named_day
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.stored import Stored
from tokokita_assets.layouts import Meaning
from tokokita_assets.ledger.entries import DayFile, Delivery, Entry, Retraction, Span, Table
from tokokita_assets.ledger.names import copy_number
from tokokita_assets.ledger.sources import sources_of

SHARED_IDS = "shared_ids"


class Verdict(BaseModel):
    """What became of some of a day's versions."""

    versions: str
    rows: int
    orders: int
    table: str
    """The first table that held them, which gives their source."""
    reason: str = ""
    """Why they are superseded; empty if they stand."""
    by: str = ""
    sold_elsewhere: list[str] = []
    """For a refund: its order's products that were sold on other days, or in another source."""


class Standing(BaseModel):
    """Which of a day's versions count. Those that no verdict names are retracted or replaced."""

    verdicts: list[Verdict]
    doubt: Fault | None = None

    @property
    def rows(self) -> int:
        return sum(verdict.rows for verdict in self.verdicts)

    @property
    def orders(self) -> Counter[str]:
        """How many versions stand, by table."""
        counts: Counter[str] = Counter()
        for verdict in (verdict for verdict in self.verdicts if not verdict.reason):
            counts[verdict.table] += verdict.orders
        return counts

    @property
    def digest(self) -> str:
        return fingerprint([(it.versions, it.reason, it.by, it.sold_elsewhere) for it in self.verdicts])


class Seen(BaseModel):
    """What a name in the inbox last held. It is kept after the file has gone."""

    stamp: str
    reading: str
    content: str = ""
    delivery: str | None = None


class Unread(BaseModel):
    """A file that could not be read, or, when its name ends in a slash, a folder that could not be listed."""

    stamp: str
    reading: str
    fault: Fault
    day: date | None
    at: float
    content: str = ""
    attempts: int = 1
    final: bool
    run_id: str | None = None
    damaged_days: dict[date, str | None] = {}
    """The stamps of the damaged files that it could not be added to."""


@dataclass(frozen=True, eq=False)
class LiveTable:
    """A table as far as it counts."""

    table: Table
    delivery: Delivery
    source: str
    held: dict[date, str]
    spans: list[Span]

    @property
    def newness(self) -> tuple[float, float, datetime]:
        """Greater for a file that was saved later."""
        return self.delivery.moment, self.delivery.seen_at, self.table.latest or datetime.min


class Ledger(Stored):
    entries: int = 0
    journal_digest: str = ""
    deliveries: dict[str, Delivery] = Field(default_factory=dict)
    meanings: dict[str, Meaning] = Field(default_factory=dict)
    days: dict[date, DayFile] = Field(default_factory=dict)
    retractions: dict[str, Retraction] = Field(default_factory=dict)

    settled_under: str = ""
    """A fingerprint of the settings and the code that gave `standing`."""
    standing: dict[date, Standing] = Field(default_factory=dict)
    restarting: list[str] = Field(default_factory=list)
    """Sources whose order numbers were seen to start again."""
    damaged: list[date] = Field(default_factory=list)
    """Days that could not be settled, since their rows could not be read."""

    files: dict[str, Seen] = Field(default_factory=dict)
    unread: dict[str, Unread] = Field(default_factory=dict)
    postponed_from: date | None = None
    """The first day of the files that a short read has left for the next."""

    def add(self, entry: Entry) -> None:
        self.entries += 1
        self.deliveries |= {delivery.id: delivery for delivery in entry.deliveries}
        self.meanings |= entry.meanings
        self.days = {day: file for day, file in {**self.days, **entry.days}.items() if file}
        self.retractions = {key: it for key, it in {**self.retractions, **entry.retractions}.items() if it}
        for name in ("source_of", "live", "_live_by_day"):
            self.__dict__.pop(name, None)

    def tables(self) -> Iterator[Table]:
        for delivery in self.deliveries.values():
            yield from delivery.tables

    @cached_property
    def source_of(self) -> dict[str, str]:
        return sources_of(list(self.tables()))

    @cached_property
    def live(self) -> list[LiveTable]:
        """The tables that are neither retracted nor replaced, oldest first."""
        gone = {delivery.follows for delivery in self.deliveries.values() if delivery.replaces_whole}
        cut: dict[str, set[date]] = {}
        for retraction in self.retractions.values():
            for delivery_id, days in retraction.corrected.items():
                cut.setdefault(delivery_id, set()).update(days or ())
                gone.update([delivery_id] if days is None else ())
        tables = [
            self._less(table, delivery, cut.get(delivery.id))
            for delivery in self.deliveries.values()
            if delivery.id not in gone and delivery.content not in self.retractions
            for table in delivery.tables
        ]
        return sorted(
            tables,
            key=lambda it: (it.newness, copy_number(it.delivery.name), it.delivery.saved_at, it.table.name),
        )

    def _less(self, table: Table, delivery: Delivery, days: set[date] | None) -> LiveTable:
        held, spans = table.held, table.spans
        if days:
            held = {day: versions for day, versions in held.items() if day not in days}
            spans = spans_without(spans, days)
        return LiveTable(table, delivery, self.source_of[table.id], held, spans)

    def holders(self, day: date) -> list[LiveTable]:
        """Oldest first."""
        return self._live_by_day.get(day, [])

    @cached_property
    def _live_by_day(self) -> dict[date, list[LiveTable]]:
        by_day: dict[date, list[LiveTable]] = {}
        for live in self.live:
            for day in live.held:
                by_day.setdefault(day, []).append(live)
        return by_day

    def movable(self) -> dict[str, str]:
        """By content, the sources that may be two tills. Moving a file out of one gives it a new source."""
        unsure = {
            live.source
            for day, standing in self.standing.items()
            if (doubt := standing.doubt) and doubt.code == SHARED_IDS
            for live in self.holders(day)
            if live.table.name == doubt.file
        }
        return {live.delivery.content: live.source for live in self.live if live.source in unsure}

    def deliveries_in(self, names: Iterable[str]) -> set[str]:
        """The deliveries that these inbox names last held."""
        return {seen.delivery for seen in map(self.files.get, names) if seen and seen.delivery}

    def note_unread(self, file: InboxFile, reading: str, fault: Fault, content: str = "") -> Unread:
        earlier = self.unread.get(file.name)
        self.unread[file.name] = unread = Unread(
            stamp=file.stamp,
            reading=reading,
            fault=fault,
            day=named_day(file.name),
            at=time.time(),
            content=content,
            final=not fault.transient or bool(earlier and earlier.final and earlier.stamp == file.stamp),
        )
        return unread
