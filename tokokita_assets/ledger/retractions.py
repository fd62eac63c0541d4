"""Withdraw a file's content, bring it back, or drop the orders that it lacks. Call these under the lock."""

from collections.abc import Iterator
from datetime import date

from tokokita_assets.lake.home import Home
from tokokita_assets.ledger.entries import Delivery, Entry, Retraction
from tokokita_assets.ledger.index import Ledger, Seen
from tokokita_assets.ledger.journal import commit
from tokokita_assets.ledger.overwrites import corrected_days
from tokokita_assets.settings import Settings


def earlier_saves(ledger: Ledger, delivery: Delivery) -> Iterator[Delivery]:
    """What its name held before it, newest first."""
    while delivery.follows:
        yield (delivery := ledger.deliveries[delivery.follows])


def retract(home: Home, settings: Settings, ledger: Ledger, name: str, content: str) -> None:
    """What it corrected goes with it, since the user has shown that to be wrong too."""
    corrected: dict[str, list[date] | None] = {}
    for delivery in (it for it in ledger.deliveries.values() if it.content == content):
        newer, days = delivery, set[date]()
        for older in earlier_saves(ledger, delivery):
            # Only an unbroken line of corrections of the whole file needs comparing.
            if newer is delivery or corrected.get(newer.id, []) is None:
                found = None if newer.replaces_whole else corrected_days(home, ledger, older, newer)
                days.update(found or ())
                corrected[older.id] = found
            if corrected.get(older.id, []) is not None:
                corrected[older.id] = sorted(
                    day for table in older.tables for day in table.held.keys() & days
                )
            newer = older
    for file in [
        file for file, it in ledger.unread.items() if file == name or (content and it.content == content)
    ]:
        unread = ledger.unread.pop(file)
        before = ledger.files[file].delivery if file in ledger.files else None
        ledger.files[file] = Seen(
            stamp=unread.stamp, reading=unread.reading, content=content, delivery=before
        )
    kept = {key: days for key, days in corrected.items() if days != []}
    commit(home, settings, ledger, Entry(retractions={content: Retraction(name=name, corrected=kept)}))


def undo(home: Home, settings: Settings, ledger: Ledger, content: str) -> None:
    for seen in ledger.files.values():  # It may never have been read, or not under today's settings.
        seen.reading = "" if seen.content == content else seen.reading
    commit(home, settings, ledger, Entry(retractions={content: None}))


def drop_missing(home: Home, settings: Settings, ledger: Ledger, delivery: Delivery) -> None:
    changes = {"deleted": [*delivery.deleted, *delivery.missing], "missing": []}
    commit(home, settings, ledger, Entry(deliveries=[delivery.model_copy(update=changes)]))
