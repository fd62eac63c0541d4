"""A day whose stored rows are damaged. Its file is set aside, never deleted."""

import time
from collections.abc import Collection
from datetime import date

from tokokita_assets.days import spans_without
from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import make_folder
from tokokita_assets.lake.home import Home
from tokokita_assets.ledger.entries import Entry, Table
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.ledger.journal import commit
from tokokita_assets.settings import Settings

DAMAGED_ROWS = "damaged_rows"


def damaged_rows(file: str) -> Fault:
    fix = (
        "restore it from a backup, or put the day's exports back in the inbox. If neither can be had, "
        f"`tokokita retract {file}` gives up the rows that no inbox file holds"
    )
    return Fault(DAMAGED_ROWS, "the day's stored rows are missing or damaged", fix, file)


def lost_rows(table: Table) -> Fault:
    fix = "put the file back in the inbox, or retract it"
    return Fault(DAMAGED_ROWS, "its stored rows for the day were damaged", fix, table.name)


def can_be_read_again(ledger: Ledger, day: date, in_inbox: Collection[str]) -> bool:
    """Whether the deliveries `in_inbox` hold every version that counts."""
    from tokokita_assets.ledger.version_sets import unpack

    holders = ledger.holders(day)
    needed = {live.held[day] for live in holders}
    if day in ledger.standing and day not in ledger.damaged:
        needed = {verdict.versions for verdict in ledger.standing[day].verdicts if not verdict.reason}
    at_hand = {live.held[day] for live in holders if live.delivery.id in in_inbox}
    return set().union(*map(unpack, needed)) <= set().union(*map(unpack, at_hand))


def start_again(
    home: Home, settings: Settings, ledger: Ledger, days: Collection[date], in_inbox: Collection[str]
) -> None:
    """Under the lock: empty these days, so that the next read fills them from the deliveries `in_inbox`."""
    incomplete = {day for day in days if not can_be_read_again(ledger, day, in_inbox)}

    def emptied(table: Table, will_be_read: bool) -> Table:
        gone = table.held.keys() & days
        spans = table.spans
        if not will_be_read:  # It no longer vouches for a day whose rows it has lost.
            spans = spans_without(spans, gone & incomplete)
        held = {day: versions for day, versions in table.held.items() if day not in gone}
        lost = sorted({*table.lost, *gone}) if will_be_read else table.lost
        return table.model_copy(update={"held": held, "lost": lost, "spans": spans})

    amended = [
        delivery.model_copy(
            update={
                "reading": "",
                "tables": [emptied(table, delivery.id in in_inbox) for table in delivery.tables],
            }
        )
        for delivery in ledger.deliveries.values()
        if any(table.held.keys() & days for table in delivery.tables)
    ]
    ids = {delivery.id for delivery in amended}
    for seen in ledger.files.values():
        seen.reading = "" if seen.delivery in ids else seen.reading
    commit(home, settings, ledger, Entry(deliveries=amended, days=dict.fromkeys(days)))
    for day in days:
        set_aside(home, day)


def set_aside(home: Home, day: date) -> None:
    path, folder = home.day_rows(day), home.intake / "damaged"
    if path.exists():
        make_folder(folder)
        path.replace(folder / f"{path.stem}-{time.time_ns()}.parquet.damaged")
