"""Record what has arrived, as one entry of the journal. This runs in a worker, for the holder of the lock."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date

from tokokita_assets.errors import Fault
from tokokita_assets.intake.listing import named_day
from tokokita_assets.lake.files import fingerprint, stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.news import News, leave_news
from tokokita_assets.ledger import damage
from tokokita_assets.ledger.entries import Delivery, Entry, Table
from tokokita_assets.ledger.incoming import Arrival
from tokokita_assets.ledger.index import Ledger, Seen
from tokokita_assets.ledger.journal import commit, load_ledger
from tokokita_assets.ledger.names import dates_in, source_folder
from tokokita_assets.ledger.overwrites import is_same_day_file, note_what_is_lacking
from tokokita_assets.ledger.storing import DamagedDays, store
from tokokita_assets.settings import Settings

_SAVED_TOGETHER_S = 60
# A source with so few files may be nothing but downloads in the wrong place.
_FEW_FILES = 2


def record(
    home: Home,
    settings: Settings,
    reading: str,
    arrivals: Sequence[Arrival],
    unchanged: Collection[str],
) -> None:
    """`unchanged` names the other inbox files, which could be read again to mend a damaged day."""
    ledger = load_ledger(home, settings, locked=True)
    for arrival in arrivals:
        if arrival.fault and arrival.content not in ledger.retractions:
            ledger.note_unread(arrival.entry, reading, arrival.fault, arrival.content)
    readable = [it for it in arrivals if not it.fault or it.content in ledger.retractions]
    while True:
        try:
            return Recording(home, settings, ledger, reading).add(readable)
        except DamagedDays as damaged:
            readable = _past_damage(home, settings, ledger, reading, readable, unchanged, damaged.args[0])


class Recording:
    def __init__(self, home: Home, settings: Settings, ledger: Ledger, reading: str) -> None:
        self.home, self.settings, self.ledger, self.reading = home, settings, ledger, reading
        self.now = time.time()
        self.by_content = {delivery.content: delivery for delivery in ledger.deliveries.values()}
        self.written: dict[str, Delivery] = {}

    def add(self, arrivals: Sequence[Arrival]) -> None:
        ledger, entry, incoming = self.ledger, Entry(), []
        for arrival in _one_of_each(arrivals):
            if arrival.content in ledger.retractions:
                continue
            known = self.by_content.get(arrival.content)
            if known and arrival.is_moved:
                # With no tables, it is not taken for a copy of what it was under its old source.
                moved = {"name": arrival.entry.name, "moved_from": known.name, "reading": "", "tables": []}
                known = ledger.deliveries[known.id] = known.model_copy(update=moved)
            if arrival.tables is not None and not (known and known.reading == self.reading):
                tables = [replace(it, table=it.table.model_copy(deep=True)) for it in arrival.tables]
                incoming += tables
                self._write(self._delivery(arrival, known, [it.table for it in tables]))
            elif known and (
                amended := self._saved_back(arrival, known) or self._put_in_place(arrival, known)
            ):
                self._write(amended)
        new = [delivery for delivery in self.written.values() if delivery.id not in ledger.deliveries]
        save_together(new)
        for delivery in (it for it in new if it.follows):  # It is the later one, whatever time it carries.
            delivery.moment = max(delivery.moment, ledger.deliveries[delivery.follows or ""].moment)
        store(self.home, ledger, incoming, entry)
        self._compare_with_overwritten(new, entry)
        entry.deliveries = list(self.written.values())
        for arrival in arrivals:
            name, known = arrival.entry.name, self.by_content.get(arrival.content)
            ledger.unread.pop(name, None)
            ledger.files[name] = Seen(
                stamp=arrival.entry.stamp,
                reading=known.reading if known and known.content not in ledger.retractions else self.reading,
                content=arrival.content,
                delivery=known.id if known else None,
            )
        commit(self.home, self.settings, ledger, entry)

    def _write(self, delivery: Delivery) -> None:
        self.written[delivery.id] = self.by_content[delivery.content] = delivery

    def _delivery(self, arrival: Arrival, known: Delivery | None, tables: list[Table]) -> Delivery:
        if known:  # Read again, under other settings.
            delivery = known.model_copy(update={"reading": self.reading, "tables": tables})
        else:
            delivery = Delivery(
                id=arrival.content[:16],
                content=arrival.content,
                name=arrival.entry.name,
                saved_at=min(arrival.entry.saved_at, self.now),
                moment=min(arrival.entry.saved_at, self.now),
                seen_at=self.now,
                reading=self.reading,
                seconds=arrival.seconds,
                tables=tables,
                follows=self._last_under(arrival.entry.name),
            )
        earlier = {table.id: table for table in known.tables} if known else {}
        for table in delivery.tables:
            table.id = table_id(delivery, table)
            if was := earlier.get(table.id):
                table.same_source_as, table.agreements = list(was.same_source_as), []
                table.folder = was.folder if was.layout == table.layout else table.folder
        return delivery

    def _last_under(self, name: str) -> str | None:
        return seen.delivery if (seen := self.ledger.files.get(name)) else None

    def _saved_back(self, arrival: Arrival, known: Delivery) -> Delivery | None:
        """An edit that is undone gives the old bytes again, and is a save like any other."""
        last = self.ledger.deliveries.get(self._last_under(arrival.entry.name) or "")
        if not last or last is known or not known.name == last.name == arrival.entry.name:
            return None
        if arrival.entry.saved_at < last.saved_at:
            return None
        again = Delivery(
            id=fingerprint(known.content, last.id)[:16],
            **known.model_dump(include={"content", "name", "saved_at", "reading", "tables"}),
            moment=min(arrival.entry.saved_at, self.now),
            seen_at=self.now,
            follows=last.id,
        )
        for table in again.tables:
            table.same_source_as, table.agreements, table.id = [table.id], [], table_id(again, table)
        return again

    def _put_in_place(self, arrival: Arrival, known: Delivery) -> Delivery | None:
        """A misplaced file that is moved to the source that waits for its days joins that source."""
        folder, ledger = source_folder(arrival.entry.name), self.ledger
        if not folder or known.id not in ledger.deliveries or all(it.folder == folder for it in known.tables):
            return None
        files = Counter(live.source for live in ledger.live)
        days = {day for table in known.tables for day in table.held}
        if (
            (files[folder] or folder in self.settings.sources)
            and all(files[ledger.source_of[table.id]] <= _FEW_FILES for table in known.tables)
            and not any(live.source == folder for day in days for live in ledger.holders(day))
        ):
            return known.model_copy(
                update={"tables": [it.model_copy(update={"folder": folder}) for it in known.tables]}
            )
        return None

    def _compare_with_overwritten(self, new: list[Delivery], entry: Entry) -> None:
        ledger, meanings = self.ledger, self.ledger.meanings | entry.meanings
        for delivery in new:
            old = self.written.get(delivery.follows or "") or ledger.deliveries.get(delivery.follows or "")
            if not old:
                continue
            delivery.replaces_whole = is_same_day_file(old, delivery)
            if not delivery.replaces_whole and old.content not in ledger.retractions:
                view = ledger.model_copy(update={"meanings": meanings})
                note_what_is_lacking(self.home, self.settings, view, old, delivery)
            if delivery.missing:
                leave_news(self.home, News(kind="missing_orders", subject=delivery.id))


def save_together(deliveries: Iterable[Delivery]) -> None:
    """Copying a folder gives its files new times, in no useful order, so those count as one moment."""
    moment = previous = float("-inf")
    for delivery in sorted(deliveries, key=lambda delivery: delivery.moment):
        moment = moment if delivery.moment - previous <= _SAVED_TOGETHER_S else delivery.moment
        previous, delivery.moment = delivery.moment, moment


def table_id(delivery: Delivery, table: Table) -> str:
    return fingerprint(delivery.id + delivery.moved_from, table.name.removeprefix(delivery.name))[:12]


def _one_of_each(arrivals: Sequence[Arrival]) -> list[Arrival]:
    """Oldest first. Of copies that arrive together, the one whose name says most is recorded."""

    def says_least(arrival: Arrival) -> tuple[bool, bool, bool, float, int]:
        name = arrival.entry.name
        return (
            not named_day(name),
            not dates_in(name),
            not source_folder(name),
            arrival.entry.saved_at,
            len(name),
        )

    chosen = {arrival.content: arrival for arrival in sorted(arrivals, key=says_least, reverse=True)}
    return sorted(chosen.values(), key=lambda arrival: (arrival.entry.saved_at, arrival.entry.name))


def _past_damage(
    home: Home,
    settings: Settings,
    ledger: Ledger,
    reading: str,
    arrivals: list[Arrival],
    unchanged: Collection[str],
    days: set[date],
) -> list[Arrival]:
    """Start those days again where nothing is lost by that. Returns the arrivals that can now be recorded."""
    contents = {arrival.content for arrival in arrivals}
    at_hand = ledger.deliveries_in(unchanged) | {
        it.id for it in ledger.deliveries.values() if it.content in contents
    }
    # A day file that has been saved again is about to be replaced whole.
    at_hand |= ledger.deliveries_in([it.entry.name for it in arrivals if named_day(it.entry.name) in days])
    mendable = {day for day in days if damage.can_be_read_again(ledger, day, at_hand)}
    if mendable:
        damage.start_again(home, settings, ledger, mendable, at_hand)
    left = []
    for arrival in arrivals:
        if blocked := {day for table in arrival.tables or () for day in table.days} & (days - mendable):
            stored = damage.damaged_rows(home.relative(home.day_rows(min(blocked))))
            fault = Fault(stored.code, f"it cannot be added to {stored.file}, which is damaged", stored.fix)
            unread = ledger.note_unread(
                arrival.entry, reading, fault.about(arrival.entry.name), arrival.content
            )
            unread.damaged_days = {day: stamp_at(home.day_rows(day)) for day in blocked}
        else:
            left.append(arrival)
    return left
