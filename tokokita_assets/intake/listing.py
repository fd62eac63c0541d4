"""Which files are in the inbox. Kept light, since every sensor tick imports it in a new worker."""

import os
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import stamp_of

STILL_GROWING = Fault(
    "growing", "it is still being written", "let the copy or download finish", transient=True
)
_PASSED_OVER = re.compile(
    r"\..*|~\$.*|.*\.(part|tmp|crdownload)|__MACOSX|thumbs\.db|desktop\.ini|.*:zone\.identifier", re.I | re.S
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


def list_folder(inbox: Path) -> list[Entry]:
    return sorted(_walk(str(inbox), "", frozenset())) if inbox.exists() else []


def _walk(folder: str, prefix: str, parents: frozenset[str]) -> Iterator[Entry]:
    real = os.path.realpath(folder)
    if real in parents:  # A link back to a folder above.
        return
    for item in list(os.scandir(folder)):
        if is_passed_over(item.name):
            continue
        name = prefix + os.fsencode(item.name).decode(errors="backslashreplace")
        if item.is_dir():
            yield from _walk(item.path, name + "/", parents | {real})
            continue
        try:  # A broken link is listed, so that reading it reports it by name.
            status = item.stat(follow_symlinks=item.is_file())
        except FileNotFoundError:
            continue
        yield Entry(name, item.path, status.st_size, status.st_mtime, status.st_ctime, stamp_of(status))
