"""Files whose sales no answer holds yet."""

from typing import NamedTuple

from tokokita_assets.intake.listing import list_folder
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.ledger.inbox import Inbox, Listing
from tokokita_assets.timeouts import WorkerPair


class UnreadFiles(NamedTuple):
    new: list[str]
    refused: list[str]


def unread_files(snapshot: Snapshot) -> UnreadFiles:
    """Only the local inbox is listed, since an answer must not wait for a remote folder."""
    listing = Listing({entry.name: entry for entry in list_folder(snapshot.home.inbox)})
    inbox = Inbox(snapshot.home, snapshot.settings, WorkerPair())
    new = {entry.name for entry in inbox.changed(listing, snapshot.ledger)}
    return UnreadFiles(sorted(new), sorted(snapshot.ledger.unread.keys() - new))
