"""Keep the ledger in step with the inbox. Every touch of an inbox file happens in a worker."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from tokokita_assets.errors import Fault, fault_of
from tokokita_assets.intake.listing import SETTLE_S, Entry, list_folder, named_day
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.ledger.index import Delivery, Ledger, Part, Unread
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import WorkerPair
from tokokita_assets.timeouts.worker import Function
from tokokita_assets.versions import READER_VERSION

LOCAL_FOLDER = "inbox/"
_RULES_ONLY = {"counted", "cancelled", "final"}
_READER = "tokokita_assets.intake.reader"
# A second worker takes a second to start, and two large files at once would double the memory.
_WORTH_A_HELPER, _SMALL_BYTES = 200, 20_000_000

Reading = dict[str, Delivery] | Fault


def _reading(name: str, outcome: Reading | Exception) -> Reading:
    return fault_of(outcome).about(name) if isinstance(outcome, Exception) else outcome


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
        self.reading = fingerprint(
            READER_VERSION,
            settings.timezone,
            settings.currency,
            [
                (name, layout.model_dump_json(exclude=_RULES_ONLY))
                for name, layout in settings.layouts.items()
            ],
            sorted(name for name, source in settings.sources.items() if source.order_ids == "daily"),
        )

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

    def changed(self, listing: Listing, ledger: Ledger) -> Sequence[Entry]:
        """The files that have not been tried as they now are, under the present settings."""

        def is_known(entry: Entry) -> bool:
            known = ledger.unread.get(entry.name) or ledger.deliveries.get(entry.name)
            if not known or known.stamp != entry.stamp:
                return False
            return known.reading == self.reading or (isinstance(known, Delivery) and known.retracted)

        return [entry for entry in listing.entries.values() if not is_known(entry)]

    def needs_upkeep(self, listing: Listing, ledger: Ledger) -> bool:
        """Whether the ledger is behind in anything but changed files."""
        return bool(
            self._outdated_absentees(listing, ledger)
            or self._settled_problems(listing, ledger)
            or listing.faults.keys() - ledger.unread.keys()
            or ledger.has_damaged_moves(self.home)
        )

    def _outdated_absentees(self, listing: Listing, ledger: Ledger) -> dict[str, Delivery]:
        return {
            name: delivery
            for name, delivery in ledger.deliveries.items()
            if delivery.parts and delivery.reading != self.reading and listing.has_lost(name)
            if name not in ledger.unread or ledger.unread[name].reading != self.reading
        }

    def _settled_problems(self, listing: Listing, ledger: Ledger) -> Sequence[str]:
        """Unread files that were removed. One with no stamp was never read from the inbox."""
        return [
            name
            for name, unread in ledger.unread.items()
            if listing.has_lost(name) and (unread.stamp or name.endswith("/"))
        ]

    def read(
        self,
        listing: Listing,
        *,
        insist: Callable[[date | None], bool] = lambda day: False,
        alone: date | None = None,
        quiet_s: float = 0,
        on_read: Callable[[int, int], None] = lambda done, total: None,
    ) -> Ledger:
        """Read what has changed, and return the catalog.

        A file first gets only as long as its size warrants, so one that hangs holds up no other.
        It gets the whole time limit when `insist` accepts the day in its name: at once if that day
        is `alone`, else after the other files. Files that changed in the last `quiet_s` are left.
        """
        ledger = Ledger.load(self.home)
        stuck = {name for name, unread in ledger.unread.items() if unread.fault.transient}

        def is_quiet(entry: Entry) -> bool:
            return not 0 <= time.time() - entry.changed_at < quiet_s

        def own(entry: Entry) -> bool:
            return alone is not None and named_day(entry.name) == alone

        if self.changed(listing, ledger) or self.needs_upkeep(listing, ledger):
            with lock(self.home, "intake"):
                ledger = Ledger.load(self.home)
                entries = [
                    entry for entry in self.changed(listing, ledger) if is_quiet(entry) and not own(entry)
                ]
                readings = self._read(entries, ledger, self._patience, on_read)
                stuck -= readings.keys()
                stuck |= {
                    name for name, got in readings.items() if isinstance(got, Fault) and got.code == "timeout"
                }
                self._commit(ledger, listing, readings | self._read_absentees(listing, ledger))
        elif self._leftovers(ledger):  # A crash came between writing the ledger and sweeping.
            with lock(self.home, "intake", wait=False) as idle:
                if idle:
                    self._sweep(Ledger.load(self.home))

        untried = {entry.name for entry in self.changed(listing, ledger) if own(entry)}
        entries = [listing.entries[name] for name in sorted((stuck | untried) & listing.entries.keys())]
        if entries := [entry for entry in entries if insist(named_day(entry.name)) and is_quiet(entry)]:
            # This may take long, so it is outside the intake lock. This lock only holds off the sweep.
            with lock(self.home, "pieces", shared=True):
                readings = self._read(entries, ledger, lambda entry: self.timeout_s, on_read)
                with lock(self.home, "intake"):
                    before, ledger = ledger, Ledger.load(self.home)
                    unchanged = {
                        name
                        for name in readings
                        if ledger.deliveries.get(name) == before.deliveries.get(name)
                    }
                    self._commit(ledger, listing, {name: readings[name] for name in unchanged})
            with lock(self.home, "intake"):
                self._sweep(Ledger.load(self.home))
        return ledger

    def _patience(self, entry: Entry) -> float:
        return min(self.timeout_s / 3, 5 + 5 * entry.size / 1e6 + 2 * SETTLE_S * entry.remote)

    def _read(
        self,
        entries: Sequence[Entry],
        ledger: Ledger,
        limit: Callable[[Entry], float],
        on_read: Callable[[int, int], None],
    ) -> dict[str, Reading]:
        calls = [((entry, ledger.deliveries.get(entry.name)), limit(entry)) for entry in entries]
        leading = self.home, self.settings, self.reading
        many_small = len(entries) >= _WORTH_A_HELPER and all(entry.size < _SMALL_BYTES for entry in entries)
        readings = {}
        for position, outcome in self.worker.share(
            f"{_READER}:read_entry", leading, calls, with_helper=many_small
        ):
            readings[entries[position].name] = _reading(entries[position].name, outcome)
            on_read(len(readings), len(entries))
        return readings

    def _read_absentees(self, listing: Listing, ledger: Ledger) -> dict[str, Reading]:
        absentees = self._outdated_absentees(listing, ledger)
        calls = [(item, self.timeout_s) for item in absentees.items()]
        outcomes = self.worker.each(f"{_READER}:read_stored", (self.home, self.settings, self.reading), calls)
        return {name: _reading(name, outcome) for name, outcome in zip(absentees, outcomes, strict=True)}

    def _commit(self, ledger: Ledger, listing: Listing, readings: dict[str, Reading]) -> None:
        for name in self._settled_problems(listing, ledger):
            del ledger.unread[name]
        deliveries: dict[str, Delivery] = {}
        for name, reading in (readings | listing.faults).items():
            earlier = ledger.unread.pop(name, None)
            if isinstance(reading, Fault):
                stamp = listing.entries[name].stamp if name in listing.entries else ""
                ledger.unread[name] = Unread(
                    stamp=stamp,
                    reading=self.reading,
                    fault=reading,
                    day=named_day(name),
                    at=time.time(),
                    final=not reading.transient or bool(earlier and earlier.final and earlier.stamp == stamp),
                )
            else:
                deliveries |= reading
        self._record(ledger, deliveries)

    def _record(self, ledger: Ledger, deliveries: dict[str, Delivery]) -> None:
        changed: list[Part] = []
        for name, delivery in deliveries.items():
            old = ledger.deliveries.get(name) or Delivery()
            # One with no digest was distrusted: its moves may have been sought in damaged pieces.
            if not old.digest or (old.parts, old.reading) != (delivery.parts, delivery.reading):
                changed += old.parts + delivery.parts
        ledger.deliveries |= deliveries
        if changed or ledger.has_damaged_moves(self.home):
            function = "tokokita_assets.intake.moves:update_moves"
            ledger.moves = self.worker.call(
                function, self.home, self.settings, ledger, changed, timeout_s=self.timeout_s
            )
        ledger.write(self.home.index_file)
        self._sweep(ledger)

    def _sweep(self, ledger: Ledger) -> None:
        """Delete the leftovers, unless a piece is being read or written."""
        with lock(self.home, "pieces", wait=False) as idle:
            for path in self._leftovers(ledger) if idle else []:
                path.unlink(missing_ok=True)

    def _leftovers(self, ledger: Ledger) -> list[Path]:
        """The pieces and drafts that nothing refers to."""
        digests = [piece.digest for part in ledger.parts() for piece in part.pieces.values()]
        wanted = {f"{digest}.parquet" for digest in (*digests, *ledger.moves.values())}
        paths = self.home.intake.glob("*")
        return [path for path in paths if path.name not in wanted and path.suffix in (".parquet", ".tmp")]

    def retract(self, name: str, listing: Listing) -> None:
        """Withdraw a file's rows. It stays withdrawn until its content changes."""
        with lock(self.home, "intake"):
            ledger = Ledger.load(self.home)
            old, entry = ledger.deliveries.get(name) or Delivery(), listing.entries.get(name)
            digest = "" if ledger.unread.pop(name, None) else old.digest
            self._record(
                ledger, {name: Delivery(stamp=entry.stamp if entry else "", digest=digest, retracted=True)}
            )

    def distrust(self, part_names: Collection[str]) -> None:
        """Have files read again, because their pieces are damaged."""
        with lock(self.home, "intake"):
            ledger = Ledger.load(self.home)
            for delivery in ledger.deliveries.values():
                if any(part.name in part_names for part in delivery.parts):
                    delivery.stamp = delivery.digest = ""
            ledger.write(self.home.index_file)

    def note_attempt(self, names: Collection[str], attempts: int, run_id: str, *, final: bool) -> None:
        """Record how far the retries of stuck files have got, for their alert."""
        with lock(self.home, "intake"):
            ledger = Ledger.load(self.home)
            for name in ledger.unread.keys() & names:
                unread = ledger.unread[name]
                unread.attempts, unread.run_id, unread.at = attempts, run_id, time.time()
                unread.final = unread.final or final
            ledger.write(self.home.index_file)
