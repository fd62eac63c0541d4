"""Read the inbox and say what came of it, for whoever shows the read in Dagster."""

from dataclasses import dataclass
from typing import Any, Self

from tokokita_assets.errors import Fault
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.withdrawal import withdraw_partial_gold
from tokokita_assets.ledger.inbox import Inbox, Listing
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.ledger.journal import load_ledger

# Of this many new files, the oldest few are read and built first, so that some gold comes early.
_FLOOD, _FIRST_OF_A_FLOOD = 2000, 500


@dataclass(frozen=True)
class InboxRead:
    files: list[str]
    """The files that were new or had changed, and were read."""
    unread: dict[str, Fault]
    """Those that were tried in vain."""

    @classmethod
    def between(cls, before: Ledger, after: Ledger) -> Self:
        unread = {
            name: now.fault
            for name, now in after.unread.items()
            if not (was := before.unread.get(name)) or (was.stamp, was.fault) != (now.stamp, now.fault)
        }
        files = [name for name, seen in after.files.items() if before.files.get(name) != seen]
        return cls(sorted(set(files) - after.unread.keys()), unread)


def read_inbox(inbox: Inbox, listing: Listing, *, oldest_first: bool = False, **options: Any) -> InboxRead:
    """`options` are those of `Inbox.read`. With `oldest_first`, a flood of files takes two reads."""
    before = load_ledger(inbox.home, inbox.settings)
    is_flood = oldest_first and not before.postponed_from and len(inbox.changed(listing, before)) > _FLOOD
    after = inbox.read(listing, most=_FIRST_OF_A_FLOOD if is_flood else None, **options)
    withdraw_partial_gold(Snapshot(inbox.home, inbox.settings, after))
    return InboxRead.between(before, after)
