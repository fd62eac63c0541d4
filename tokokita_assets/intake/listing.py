"""Which files are in the inbox. Kept light, since every sensor tick imports it in a new worker."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import stamp_of

SETTLE_S = 5
"""How long a file on an SFTP or FTP server must stand still before it is taken."""
STILL_GROWING = Fault(
    "growing", "it is still being written", "let the copy or download finish", transient=True
)
BROKEN_LINK = Fault(
    "broken_link", "it is a link to itself, or to a file that is not there", "mend or remove the link"
)
NOT_A_FILE = Fault("not_a_file", "it is a pipe, a socket or a device, not a file", "remove it from the inbox")
_PASSED_OVER = re.compile(
    r"\..*|~\$.*|.*\.(part|partial|filepart|tmp|crdownload)|__MACOSX|thumbs\.db|desktop\.ini|.*:zone\.identifier",
    re.I | re.S,
)
# Browsers and file managers add " (1)" or " - Copy" to a second file of the same name.
_DAY_FILE = re.compile(
    r"pesanan_(\d{4}-\d\d-\d\d)(?: ?\(\d+\)| (?:- )?(?:copy|salin(?:an)?)[ (\d)]*)?\..*", re.I
)


class Entry(NamedTuple):
    name: str
    """Relative to the inbox. A remote file is named as if its source were a subfolder."""
    location: str
    size: int
    saved_at: float
    changed_at: float
    stamp: str
    remote: bool = False
    fault: Fault | None = None
    """Why it cannot be read. It is listed all the same, so that it is reported by name and stops no day."""
    listed_at: float = 0
    """Set for a remote file that may still be growing."""
    host_key: str = ""
    """Of the SFTP server that listed it."""

    @property
    def folder(self) -> str | None:
        return self.name.partition("/")[0] if "/" in self.name else None


def is_passed_over(name: str) -> bool:
    return any(_PASSED_OVER.fullmatch(step) for step in name.split("/"))


def named_day(name: str) -> date | None:
    match = _DAY_FILE.fullmatch(name.rpartition("/")[2])
    try:
        return date.fromisoformat(match[1]) if match else None
    except ValueError:
        return None


def faulty_entry(name: str, fault: Fault, *, remote: bool = False) -> Entry:
    """It stays the same entry for as long as it has the same fault."""
    return Entry(name, "", 0, 0, 0, f"{fault.code}:{fault.cause}", remote, fault.about(name))


def unlistable(name: str, reason: str, *, remote: bool = False) -> Entry:
    cause = f"it cannot be opened ({reason}), so any orders in it are left out"
    fix = "give the pipeline's user access to it, or move it out of the inbox"
    return faulty_entry(name, Fault("unlistable", cause, fix), remote=remote)


def list_folder(inbox: Path) -> list[Entry]:
    """Raises only if the inbox itself cannot be listed."""
    return sorted(_walk(str(inbox), "", frozenset())) if os.path.lexists(inbox) else []


def _walk(folder: str, prefix: str, parents: frozenset[str]) -> Iterator[Entry]:
    real = os.path.realpath(folder)
    if real in parents:  # A link back to a folder above.
        return
    for item in list(os.scandir(folder)):
        if is_passed_over(item.name):
            continue
        name = prefix + os.fsencode(item.name).decode(errors="backslashreplace")
        try:
            status = item.stat()
            if stat.S_ISDIR(status.st_mode):
                yield from _walk(item.path, name + "/", parents | {real})
            elif stat.S_ISREG(status.st_mode):
                yield Entry(
                    name, item.path, status.st_size, status.st_mtime, status.st_ctime, stamp_of(status)
                )
            else:
                yield faulty_entry(name, NOT_A_FILE)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                yield unlistable(name, error.strerror or type(error).__name__)
            elif item.is_symlink():  # Anything else was removed a moment ago.
                yield faulty_entry(name, BROKEN_LINK)
