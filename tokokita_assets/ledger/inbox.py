"""Keep the ledger in step with the inbox. Every touch of an inbox file happens in a worker."""

import shutil
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from tokokita_assets.errors import Fault, fault_of
from tokokita_assets.intake.listing import SETTLE_S, Entry, faulty_entry, list_folder, named_day
from tokokita_assets.lake.files import stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.layouts import reading_key
from tokokita_assets.ledger import damage, entries
from tokokita_assets.ledger.incoming import Arrival
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.ledger.journal import LOCK, commit, is_behind, load_ledger
from tokokita_assets.ledger.names import dates_in
from tokokita_assets.ledger.reach import first_day_of
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import WorkerPair
from tokokita_assets.timeouts.worker import Function

LOCAL_FOLDER = "inbox/"
# Named as text, since only the worker should import pandas.
READ_ENTRY = "tokokita_assets.ledger.arrivals:read_entry"
RECORD = "tokokita_assets.ledger.recording:record"
# A second worker takes a second to start, and two large files at once would double the memory.
_WORTH_A_HELPER, _SMALL_BYTES = 200, 20_000_000
_DAYS_IN_ONE_LIMIT = 30

Progress = Callable[[int, int], None]


@dataclass
class Listing:
    entries: dict[str, Entry] = field(default_factory=dict)
    faults: dict[str, Fault] = field(default_factory=dict)
    """Folders that could not be listed, each named with a closing slash."""

    def has_lost(self, name: str) -> bool:
        """Whether a file or a folder's fault is known to be gone."""
        unsure = any(folder == LOCAL_FOLDER or name.startswith(folder) for folder in self.faults)
        return name not in self.faults if name.endswith("/") else name not in self.entries and not unsure


class Inbox:
    def __init__(
        self, home: Home, settings: Settings, worker: WorkerPair, timeout_s: float | None = None
    ) -> None:
        self.home, self.settings, self.worker = home, settings, worker
        self.timeout_s = timeout_s or settings.policy.of("raw").timeout_s
        self.reading = reading_key(settings)

    def look(self) -> Listing:
        listing = Listing()
        folders: list[tuple[str, Function, tuple[object, ...]]] = [
            (LOCAL_FOLDER, list_folder, (self.home.inbox,))
        ]
        remotes = [
            (f"{name}/", "tokokita_assets.intake.remote:list_remote", (name, source, self.home))
            for name, source in self.settings.sources.items()
            if source.url
        ]
        for folder, function, arguments in (*folders, *remotes):
            try:
                entries = self.worker.call(function, *arguments, timeout_s=self.timeout_s)
            except Exception as error:
                listing.faults[folder] = fault_of(error).about(folder)
                continue
            for entry in entries:
                # A remote file may share its name with one in the source's local folder.
                name = f"{entry.name} (remote)" if entry.name in listing.entries else entry.name
                listing.entries[name] = entry._replace(name=name)
        return listing

    def changed(self, listing: Listing, ledger: Ledger) -> list[Entry]:
        """The files that have not been tried as they now are, under the present settings."""

        def is_known(entry: Entry) -> bool:
            unread = ledger.unread.get(entry.name)
            if unread and any(
                stamp_at(self.home.day_rows(day)) != was for day, was in unread.damaged_days.items()
            ):
                return False
            known = unread or ledger.files.get(entry.name)
            return known is not None and (known.stamp, known.reading) == (entry.stamp, self.reading)

        return [entry for entry in listing.entries.values() if not is_known(entry)]

    def needs_upkeep(self, listing: Listing, ledger: Ledger) -> bool:
        """Whether the ledger is behind in anything but changed files."""
        return bool(
            any(map(listing.has_lost, ledger.unread))
            or listing.faults.keys() - ledger.unread.keys()
            or ledger.postponed_from
            or is_behind(self.home, ledger)
            or first_day_of(ledger) not in (None, self.home.first_day())
        )

    def read(
        self,
        listing: Listing,
        *,
        insist: Callable[[date | None], bool] = lambda day: False,
        alone: date | None = None,
        quiet_s: float = 0,
        most: int | None = None,
        on_read: Progress = lambda done, total: None,
    ) -> Ledger:
        """Read what has changed, and return the ledger.

        A file first gets only as long as its size warrants, so one that hangs holds up no other.
        It gets the whole time limit when `insist` accepts the day in its name: at once if that day
        is `alone`, else after the other files. Files that changed in the last `quiet_s` are left, and
        so are those past the first `most`, if their names show that they are of later days.
        """
        ledger = self._load()
        stuck = {name for name, unread in ledger.unread.items() if unread.fault.transient}

        def is_quiet(entry: Entry) -> bool:
            return not 0 <= time.time() - entry.changed_at < quiet_s

        def own(entry: Entry) -> bool:
            return alone is not None and named_day(entry.name) == alone

        def due(ledger: Ledger) -> list[Entry]:
            return [entry for entry in self.changed(listing, ledger) if is_quiet(entry) and not own(entry)]

        self._sweep()
        if self.changed(listing, ledger) or self.needs_upkeep(listing, ledger):
            with lock(self.home, LOCK), self._incoming() as folder:
                ledger = self._load(locked=True)
                files, postponed_from = _first(due(ledger), most)
                arrivals = self._read(files, ledger, folder, self._patience, on_read)
                ledger = self._record(listing, ledger, arrivals, postponed_from)
                if not postponed_from and (again := due(ledger)):  # They mend a day that was found damaged.
                    ledger = self._record(
                        listing, ledger, self._read(again, ledger, folder, self._patience, on_read)
                    )
            stuck -= {arrival.entry.name for arrival in arrivals}
            stuck |= {it.entry.name for it in arrivals if it.fault and it.fault.code == "timeout"}

        untried = {entry.name for entry in self.changed(listing, ledger) if own(entry)}
        files = [listing.entries[name] for name in sorted((stuck | untried) & listing.entries.keys())]
        if files := [entry for entry in files if insist(named_day(entry.name)) and is_quiet(entry)]:
            with self._incoming() as folder:  # This may take long, so it is outside the lock.
                arrivals = self._read(files, ledger, folder, lambda entry: self.timeout_s, on_read)
                with lock(self.home, LOCK):
                    before, ledger = ledger.files, self._load(locked=True)
                    arrivals = [
                        it for it in arrivals if ledger.files.get(it.entry.name) == before.get(it.entry.name)
                    ]
                    ledger = self._record(listing, ledger, arrivals, ledger.postponed_from)
        return ledger

    def mend(self, listing: Listing, days: Collection[date], *, at_any_loss: bool = False) -> bool:
        """Have damaged days filled again by the next read, if the inbox holds all that counts in them."""
        with lock(self.home, LOCK):
            ledger = self._load(locked=True)
            at_hand = ledger.deliveries_in(self._unchanged(listing, ledger))
            days = [day for day in days if at_any_loss or damage.can_be_read_again(ledger, day, at_hand)]
            if days:
                damage.start_again(self.home, self.settings, ledger, days, at_hand)
        return bool(days)

    def note_attempt(self, names: Collection[str], attempts: int, run_id: str, *, final: bool) -> None:
        """Record how far the retries of unread files have got, for their alert."""
        with lock(self.home, LOCK):
            ledger = self._load(locked=True)
            for name in ledger.unread.keys() & names:
                unread = ledger.unread[name]
                unread.attempts, unread.run_id, unread.at = attempts, run_id, time.time()
                unread.final = unread.final or final
            ledger.write(self.home.index_file)

    def _load(self, *, locked: bool = False) -> Ledger:
        return load_ledger(self.home, self.settings, locked=locked)

    def _patience(self, entry: Entry) -> float:
        return min(self.timeout_s / 3, 5 + 5 * entry.size / 1e6 + 2 * SETTLE_S * entry.remote)

    def _unchanged(self, listing: Listing, ledger: Ledger) -> list[str]:
        return [
            name
            for name, seen in ledger.files.items()
            if (it := listing.entries.get(name)) and it.stamp == seen.stamp
        ]

    def _read(
        self,
        files: Sequence[Entry],
        ledger: Ledger,
        folder: Path,
        limit: Callable[[Entry], float],
        on_read: Progress,
    ) -> list[Arrival]:
        first_seen = {
            it.content: None if it.reading == self.reading else (it.name, it.saved_at)
            for it in ledger.deliveries.values()
        }
        leading = self.settings, folder, first_seen | dict.fromkeys(ledger.retractions), ledger.movable()
        calls = [((entry,), limit(entry)) for entry in files]
        many_small = len(files) >= _WORTH_A_HELPER and all(entry.size < _SMALL_BYTES for entry in files)
        arrivals = []
        for position, outcome in self.worker.share(READ_ENTRY, leading, calls, with_helper=many_small):
            if isinstance(outcome, Exception):
                outcome = Arrival(files[position], fault=fault_of(outcome).about(files[position].name))
            arrivals.append(outcome)
            on_read(len(arrivals), len(files))
        return arrivals

    def _record(
        self,
        listing: Listing,
        ledger: Ledger,
        arrivals: Sequence[Arrival],
        postponed_from: date | None = None,
    ) -> Ledger:
        before = ledger.postponed_from, dict(ledger.unread)
        ledger.postponed_from = postponed_from
        ledger.unread = {name: unread for name, unread in ledger.unread.items() if not listing.has_lost(name)}
        for name, fault in listing.faults.items():
            ledger.note_unread(faulty_entry(name, fault), self.reading, fault)
        if not arrivals or before != (ledger.postponed_from, ledger.unread):
            commit(self.home, self.settings, ledger, entries.Entry())
        if not arrivals:
            return ledger
        days = sum(len(table.days) for arrival in arrivals for table in arrival.tables or ())
        arguments = self.home, self.settings, self.reading, arrivals, self._unchanged(listing, ledger)
        self.worker.call(RECORD, *arguments, timeout_s=self.timeout_s * (2 + days / _DAYS_IN_ONE_LIMIT))
        return self._load(locked=True)

    @contextmanager
    def _incoming(self) -> Iterator[Path]:
        folder = self.home.incoming / uuid.uuid4().hex
        with lock(self.home, "incoming", shared=True):
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def _sweep(self) -> None:
        """What a killed read had laid out is still in the inbox, or else recorded."""
        if any(self.home.incoming.glob("*")):
            with lock(self.home, "incoming", wait=False) as idle:
                if idle:
                    shutil.rmtree(self.home.incoming, ignore_errors=True)


def _first(files: list[Entry], most: int | None) -> tuple[list[Entry], date | None]:
    """The files to read now, and the first day of those left."""
    days = {entry.name: dates[0] if len(dates := dates_in(entry.name)) == 1 else date.min for entry in files}
    if most is None or len(files) <= most:
        return files, None
    cut = sorted(days.values())[most]
    now = [entry for entry in files if days[entry.name] < cut]
    return (now, cut) if now else (files, None)
