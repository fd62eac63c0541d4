"""Read the inbox and say what came of it, for whoever shows the read in Dagster."""

import time
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from tokokita_assets.errors import Fault
from tokokita_assets.ledger.inbox import Inbox, Listing
from tokokita_assets.ledger.journal import load_ledger
from tokokita_assets.timeouts import Worker


@dataclass(frozen=True)
class InboxRead:
    files: list[str]
    """The files that were new or had changed, and were read."""
    unread: dict[str, Fault]
    """Those that were tried in vain."""
    seconds: float


def read_inbox(inbox: Inbox, listing: Listing, **options: Any) -> InboxRead:
    """`options` are those of `Inbox.read`."""
    started = time.monotonic()
    changed = {entry.name for entry in inbox.changed(listing, load_ledger(inbox.home, inbox.settings))}
    ledger = inbox.read(listing, **options)
    tried = changed - {entry.name for entry in inbox.changed(listing, ledger)}
    unread = {name: ledger.unread[name].fault for name in sorted(tried & ledger.unread.keys())}
    return InboxRead(sorted(tried - unread.keys()), unread, time.monotonic() - started)


def warm_up(worker: Worker) -> None:
    """Have the worker load the readers now, which takes longer than a small file does."""
    worker.call(_load_readers, timeout_s=120)


def _load_readers() -> None:
    import_module("tokokita_assets.ledger.arrivals")
