"""Alerts that the pipeline as a whole cannot run. They need neither Dagster nor a disk with room."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from threading import Thread

from tokokita_assets.alerts.delivery import deliver, send_with_limit
from tokokita_assets.alerts.incidents import tell_of_broken_settings
from tokokita_assets.alerts.outbox import Message, post_once
from tokokita_assets.alerts.targets import Target, targets_of
from tokokita_assets.alerts.wording import Wording
from tokokita_assets.errors import Fault, PipelineError
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.storage import DISK_FULL, READ_ONLY
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import Worker

_TITLE = "the pipeline cannot run"
_UNWRITABLE = (DISK_FULL, READ_ONLY)
# The alert sensor tells of these as well, and of their end.
_STOPS_REVIEWS = ("usage", "damaged")
# For when not even an empty file can be made anywhere.
_told_by_this_process: set[str] = set()


def tell_outage(home: Home, settings: Settings, fault: Fault) -> list[Thread]:
    """Start sending the alert. However often this is called, a target gets it at most once a day."""
    message = Wording(home, settings).notice(_TITLE, fault)
    if fault.code not in _UNWRITABLE:
        with suppress(OSError, PipelineError):
            if fault.code in _STOPS_REVIEWS:
                tell_of_broken_settings(home, settings, fault)
            else:
                post_once(home, message)
            return deliver(home, settings)
    threads = []
    for target in targets_of(settings, "alerts"):
        mark = f"{_mark_prefix(home)}{fingerprint(fault.code, settings.now().date(), target.id)[:12]}"
        if not _is_marked(home, mark):
            threads.append(Thread(target=_send_directly, args=(home, target, message, mark), daemon=True))
            threads[-1].start()
    return threads


def forget_outages(home: Home) -> None:
    """Storage works again, so its next fault is news."""
    _told_by_this_process.clear()
    for folder in _mark_folders(home):
        with suppress(OSError):
            for path in folder.glob(f"{_mark_prefix(home)}*"):
                path.unlink()


def _send_directly(home: Home, target: Target, message: Message, mark: str) -> None:
    with Worker() as worker:
        answer = send_with_limit(worker, target.url, message)
    if answer.delivered or answer.reached:
        _told_by_this_process.add(mark)
        for folder in _mark_folders(home):  # An empty file needs no space, so a full disk usually takes it.
            with suppress(OSError):
                os.close(os.open(folder / mark, os.O_CREAT | os.O_EXCL, 0o600))
                return


def _is_marked(home: Home, mark: str) -> bool:
    for folder in _mark_folders(home):
        with suppress(OSError):
            if (folder / mark).lstat().st_uid == os.geteuid():  # Anyone can write to the temporary folder.
                return True
    return mark in _told_by_this_process


def _mark_prefix(home: Home) -> str:
    return f".tokokita-told-{fingerprint(str(home.root))[:12]}-"


def _mark_folders(home: Home) -> list[Path]:
    # Not `gettempdir`, which writes to each candidate and raises if all are full.
    return [home.state, Path(tempfile.tempdir or os.environ.get("TMPDIR") or "/tmp")]
