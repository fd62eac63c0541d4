"""Load the ledger, and add to it. The journal and the index each hold what is needed to repair the other."""

from collections.abc import Collection
from contextlib import nullcontext
from datetime import date
from pathlib import Path

from tokokita_assets.errors import refusal
from tokokita_assets.lake.files import FORMAT_VERSION, fingerprint, make_folder, replace_file
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.stored import stated_format
from tokokita_assets.ledger.entries import Entry
from tokokita_assets.ledger.index import Ledger, Seen
from tokokita_assets.settings import Settings
from tokokita_assets.versions import SETTLING_VERSION

LOCK = "intake"


def load_ledger(home: Home, settings: Settings, *, locked: bool = False) -> Ledger:
    """The ledger, first upgraded, rebuilt or settled again if it needs that. `locked` says who holds LOCK."""
    if not locked and (ledger := usable_index(home, settings)):
        return ledger
    with nullcontext() if locked else lock(home, LOCK):
        ledger = usable_index(home, settings)
        if ledger and not is_behind(home, ledger):
            return ledger
        return _repaired(home, settings)


def usable_index(home: Home, settings: Settings) -> Ledger | None:
    ledger = _index(home)
    if ledger is None:
        is_new = not (home.index_file.exists() or _entry_files(home) or any(home.intake.glob("*.parquet")))
        return Ledger(settled_under=settling_key(settings)) if is_new else None
    return ledger if ledger.settled_under == settling_key(settings) else None


def is_behind(home: Home, ledger: Ledger) -> bool:
    """A kill came between the journal and the index, or an older index was restored."""
    return home.journal_entry(ledger.entries + 1).exists()


def settling_key(settings: Settings) -> str:
    statuses = [(name, layout.model_dump_json()) for name, layout in settings.layouts.items()]
    order_ids = sorted((name, it.order_ids) for name, it in settings.sources.items() if it.order_ids)
    return fingerprint(SETTLING_VERSION, statuses, order_ids)


def commit(home: Home, settings: Settings, ledger: Ledger, entry: Entry, *, settle_all: bool = False) -> None:
    """Under LOCK: journal the entry, settle the days that it touches, and write the index."""
    _mend_journal(home, ledger)
    days: Collection[date] | None = ()
    if entry != Entry():
        entry.write(home.journal_entry(ledger.entries + 1))
        days = _add(ledger, entry)
    _save(home, settings, ledger, None if settle_all else days)


def _add(ledger: Ledger, entry: Entry) -> set[date] | None:
    """Returns the days to settle again, or None for all of them."""
    only_adds = not entry.retractions and not any(it.id in ledger.deliveries for it in entry.deliveries)
    sources = ledger.source_of
    ledger.add(entry)
    if not only_adds or not sources.items() <= ledger.source_of.items():
        return None
    replaced = [ledger.deliveries[it.follows] for it in entry.deliveries if it.follows and it.replaces_whole]
    tables = [table for delivery in (*entry.deliveries, *replaced) for table in delivery.tables]
    deleted = {order.day for delivery in entry.deliveries for order in delivery.deleted}
    return {day for table in tables for day in table.held} | deleted | set(ledger.damaged)


def _save(home: Home, settings: Settings, ledger: Ledger, unsettled: Collection[date] | None) -> None:
    """With None, every day is settled again."""
    from tokokita_assets.ledger.reach import first_day_of

    if unsettled is None or unsettled:
        from tokokita_assets.ledger.settling import settle

        settle(home, settings, ledger, unsettled)
    ledger.settled_under, ledger.journal_digest = settling_key(settings), _journal_digest(home, ledger)
    if (first := first_day_of(ledger)) and first != home.first_day():
        replace_file(home.first_day_file, str(first).encode())
    ledger.write(home.index_file)


def _index(home: Home) -> Ledger | None:
    ledger = Ledger.read(home.index_file)
    return ledger if ledger and ledger.format == FORMAT_VERSION else None


def _entry_files(home: Home) -> dict[int, Path]:
    return {int(path.stem): path for path in home.journal.glob("[0-9]*.json") if path.stem.isdigit()}


def _repaired(home: Home, settings: Settings) -> Ledger:
    ledger = _index(home)
    if ledger is None:
        ledger = _replayed(home)
        if _is_format_1(home, ledger):
            from tokokita_assets.ledger.upgrade import upgrade

            return upgrade(home, settings, ledger)
        if not ledger.entries and home.index_file.exists() and any(home.intake.glob("rows/*.parquet")):
            raise _both_damaged(home, 1)
    while entry := _entry(home, ledger.entries + 1):
        ledger.add(entry)
        ledger.journal_digest = ""
    _mend_journal(home, ledger)
    _save(home, settings, ledger, None)
    return ledger


def _is_format_1(home: Home, replayed: Ledger) -> bool:
    if home.index_file.exists() and stated_format(home.index_file.read_bytes()) == 1:
        return True
    return not replayed.entries and any(home.intake.glob("*.parquet"))


def put_away_format_1(home: Home) -> None:
    for path in home.intake.glob("*.parquet"):
        make_folder(home.format_1)
        path.replace(home.format_1 / path.name)


def _replayed(home: Home) -> Ledger:
    ledger, last = Ledger(), max(_entry_files(home), default=0)
    # A checkpoint stands in for all the entries before it, of which one may be damaged.
    entries = [Entry.read(home.journal_entry(number)) for number in range(1, last + 1)]
    start = max((at for at, entry in enumerate(entries) if entry and entry.is_checkpoint), default=0)
    ledger.entries = start
    for entry in entries[start:]:
        if entry is None:
            raise _both_damaged(home, ledger.entries + 1)
        ledger.add(entry)
    for delivery in ledger.deliveries.values():
        ledger.files[delivery.name] = Seen(stamp="", reading="", delivery=delivery.id)
    return ledger


def _entry(home: Home, number: int) -> Entry | None:
    return Entry.read(home.journal_entry(number), if_damaged="restore intake/ from a backup")


def _both_damaged(home: Home, number: int) -> Exception:
    cause = f"it is missing or damaged, and so is {home.relative(home.index_file)}"
    fix = "restore either of them from a backup; delete nothing, since intake/ has the only copy of some rows"
    return refusal("damaged", cause, fix, str(home.journal_entry(number)))


def _journal_digest(home: Home, ledger: Ledger) -> str:
    """Of the entries' sizes, which is enough to notice one that is lost or cut short."""
    paths = sorted(_entry_files(home).items())
    return fingerprint([(number, path.stat().st_size) for number, path in paths if number <= ledger.entries])


def _mend_journal(home: Home, ledger: Ledger) -> None:
    """If the journal is not as the index left it, add an entry that says all that the index knows."""
    if ledger.journal_digest not in ("", _journal_digest(home, ledger)):
        checkpoint = Entry(
            is_checkpoint=True,
            deliveries=list(ledger.deliveries.values()),
            meanings=ledger.meanings,
            days={**ledger.days},
            retractions={**ledger.retractions},
        )
        checkpoint.write(home.journal_entry(ledger.entries + 1))
        ledger.entries += 1
