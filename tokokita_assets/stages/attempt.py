"""One attempt at one stage for some days, with every piece of work under the stage's time limit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from math import ceil

from tokokita_assets.days import LARGE_DAY_ROWS, batches_by_rows
from tokokita_assets.errors import Fault, fault_of
from tokokita_assets.intake.listing import STILL_GROWING, named_day
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import RAW, Stage
from tokokita_assets.lake.withdrawal import withdraw_partial_gold
from tokokita_assets.ledger.damage import DAMAGED_ROWS
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.stages.outcome import Failed, Outcome
from tokokita_assets.timeouts import WorkerPair

# Small days are built together, since a call into pandas costs more than their rows do.
_BATCH_ROWS, _BATCH_DAYS = 200_000, 100
# A batch takes well under a second. One that fails or stalls is taken apart, and each day gets its own limit.
_BATCH_PATIENCE_S = 10
_WORTH_A_HELPER = 3
BUILD_BATCH = "tokokita_assets.stages.batch:build_batch"


@dataclass
class Attempt:
    snapshot: Snapshot
    """The inputs as they stood when the work began, which is what a failure is held against."""
    worker: WorkerPair
    stage: Stage
    timeout_s: float
    force: bool = False
    quiet_s: float = 0
    reads_inbox: bool = True

    @property
    def home(self) -> Home:
        return self.snapshot.home

    def outcomes(self, days: Sequence[date]) -> Iterator[Outcome]:
        if self.stage != RAW or not self.reads_inbox:
            yield from self._build(days)
            return
        damaged = []
        for outcome in self._gather(days):
            if isinstance(outcome, Failed) and outcome.fault.code == DAMAGED_ROWS:
                damaged.append(outcome)
            else:
                yield outcome
        stored = [
            it.day
            for it in damaged
            if it.day in self.snapshot.ledger.days and not self.snapshot.blocker(it.day)
        ]
        if stored and (inbox := self._inbox()).mend(inbox.look(), stored):
            yield from self._gather(sorted(outcome.day for outcome in damaged))
        else:
            yield from damaged

    def _inbox(self) -> Inbox:
        return Inbox(self.home, self.snapshot.settings, self.worker, self.timeout_s)

    def _gather(self, days: Sequence[date]) -> Iterator[Outcome]:
        """Read the inbox, so that a file that came during the backoff counts, then build raw."""
        try:
            held = self._read_inbox(days)
        except Exception as error:
            held = dict.fromkeys(days, fault_of(error))
        yield from (Failed(day, fault) for day, fault in held.items())
        yield from self._build([day for day in days if day not in held])

    def _read_inbox(self, days: Sequence[date]) -> dict[date, Fault]:
        inbox, wanted = self._inbox(), set(days)
        listing = inbox.look()
        alone = days[0] if len(days) == 1 else None
        self._refresh(inbox.read(listing, insist=wanted.__contains__, alone=alone, quiet_s=self.quiet_s))
        if fault := next(iter(listing.faults.values()), None):
            return dict.fromkeys(days, fault)
        blockers = filter(None, map(self.snapshot.blocker, days))
        if any(blocker.code.startswith("missing") for blocker in blockers):
            self._refresh(inbox.read(listing, insist=lambda day: day is None, quiet_s=self.quiet_s))
        withdraw_partial_gold(self.snapshot)
        unread = {unread.day: unread.fault for unread in self.snapshot.ledger.unread.values()}
        for entry in inbox.changed(listing, self.snapshot.ledger):
            unread[named_day(entry.name)] = STILL_GROWING.about(entry.name)
        return {day: unread[day] for day in days if day in unread}

    def _refresh(self, ledger: Ledger) -> None:
        self.snapshot = Snapshot(self.home, self.snapshot.settings, ledger)

    def _build(self, days: Sequence[date]) -> Iterator[Outcome]:
        batches = self._batches(days)
        while batches:
            patience = min(self.timeout_s, _BATCH_PATIENCE_S)
            calls = [((batch,), self.timeout_s if len(batch) == 1 else patience) for batch in batches]
            many_small = (
                len(batches) >= _WORTH_A_HELPER and max(map(self.snapshot.rows, days)) < LARGE_DAY_ROWS
            )
            leading = self.home, self.stage, self.force
            taken_apart: list[list[date]] = []
            for position, result in self.worker.share(BUILD_BATCH, leading, calls, with_helper=many_small):
                batch = batches[position]
                if isinstance(result, list):
                    yield from result
                elif len(batch) > 1:
                    taken_apart += [[day] for day in batch]
                else:
                    yield Failed(batch[0], result if isinstance(result, Fault) else fault_of(result))
            batches = taken_apart

    def _batches(self, days: Sequence[date]) -> list[list[date]]:
        """A large day stands alone."""
        rows = (self.snapshot.rows(day) for day in days)
        sizes = [max(count, 1) if count < LARGE_DAY_ROWS else _BATCH_ROWS for count in rows]
        longest = _BATCH_DAYS
        if (needed := max(sum(sizes) / _BATCH_ROWS, len(days) / _BATCH_DAYS)) > 2:
            longest = ceil(len(days) / (2 * ceil(needed / 2)))  # So both workers end together.
        return list(batches_by_rows(zip(days, sizes, strict=True), _BATCH_ROWS, longest))
