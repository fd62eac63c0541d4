"""What the sensors remember between ticks, so that a tick with no news costs next to nothing."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from datetime import date
from threading import Lock
from typing import Any

from tokokita_assets.intake.listing import list_folder
from tokokita_assets.lake.files import stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.stage import STAGES
from tokokita_assets.ledger.inbox import Inbox, Listing
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.threads import in_background
from tokokita_assets.timeouts import WorkerPair

# Dagster gives a tick 60 s. Work that takes longer goes on in its thread, for a later tick.
TICK_WAIT_S = 20
_REMOTE_EVERY_S = 10
# A rest after each listing keeps even 20,000 files to a small share of a core.
_REST_PER_FILE_S = 0.0005


class _Lister(WorkerPair):
    """Lists the local inbox with no process, until it has hung once and so needs one that can be killed."""

    may_hang = False

    def call(self, function: Callable[..., Any] | str, *arguments: Any, timeout_s: float) -> Any:
        if function is list_folder and not self.may_hang:
            done, _ = wait([listing := in_background(lambda: list_folder(*arguments))], TICK_WAIT_S)
            if done:
                return listing.result()
            self.may_hang = True
        return super().call(function, *arguments, timeout_s=timeout_s)


class InboxWatch:
    """The inbox's listing. It has raw's whole time limit, however many ticks that takes."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._lister, self._lock = _Lister(), Lock()
        self._pending: Future[Listing] | None = None
        self._inbox: tuple[str | None, Inbox] | None = None
        self._last, self._good_until = Listing(), 0.0

    def listing(self, *, fresh: bool = False) -> Listing | None:
        """None while it is still being made."""
        with self._lock:
            if not self._pending:
                if not fresh and time.monotonic() < self._good_until:
                    return self._last
                self._pending = in_background(self.inbox().look)
            pending = self._pending
        if not wait([pending], TICK_WAIT_S).done:
            return None
        with self._lock:
            if pending is self._pending:
                self._pending = None
                self._last = pending.result()
                is_remote = any(source.url for source in self.inbox().settings.sources.values())
                rest_s = _REMOTE_EVERY_S * is_remote + _REST_PER_FILE_S * len(self._last.entries)
                self._good_until = time.monotonic() + rest_s
            return self._last

    def has_news(self, ledger: Ledger) -> bool:
        """Whether the inbox may hold an export that has not been read."""
        listing = self.listing()
        return listing is None or bool(listing.faults or self.inbox().changed(listing, ledger))

    def inbox(self) -> Inbox:
        stamp = stamp_at(self.home.settings_file)
        if not self._inbox or self._inbox[0] != stamp:
            self._inbox = stamp, Inbox(self.home, self.home.load_settings(), self._lister)
        return self._inbox[1]


class Lull:
    """Whether anything in the home has changed since a tick last found nothing to do."""

    def __init__(self, home: Home) -> None:
        self._home = home
        # Writing or deleting a file moves its folder's modified time.
        self._watched = [
            home.settings_file,
            home.index_file,
            *(home.state / name for name in ("days", "failures")),
            *{stage.output(home, date.min).parent for stage in STAGES.values()},
        ]
        self._seen: object = None
        self._rested: object = None

    def goes_on(self, *also: object) -> bool:
        # Deadlines fall on whole minutes, and a look each minute finds whatever leaves no other trace.
        minute = time.time() // 60
        self._seen = [stamp_at(path) for path in self._watched], sorted(claims(self._home)), minute, also
        return self._seen == self._rested

    def begin(self) -> None:
        self._rested = self._seen
