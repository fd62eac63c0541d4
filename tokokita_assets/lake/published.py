"""What the published CSV files hold, read with none of the code that wrote them."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel, Field

from tokokita_assets.lake.files import stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stored import Stored


class Contents(BaseModel):
    stamp: str
    rows: int
    revenue: Decimal | None = None
    """The sum of `omzet`, if the file has one."""
    rejected: int = 0


class _Readings(Stored):
    files: dict[str, Contents] = Field(default_factory=dict)


class PublishedFiles:
    """A file is read again only when it has changed, so that checking years of days stays quick."""

    def __init__(self, home: Home, known: dict[str, Contents]) -> None:
        self._home, self._known = home, known

    def contents(self, name: str) -> Contents | None:
        """Of the file with this path in the home, or None if it is not there."""
        if (stamp := stamp_at(f"{self._home.root}/{name}")) is None:
            return None
        if name not in self._known or self._known[name].stamp != stamp:
            try:
                self._known[name] = _read(self._home.root / name, stamp)
            except FileNotFoundError:
                return None
        return self._known[name]


@contextmanager
def published_files(home: Home) -> Iterator[PublishedFiles]:
    path = home.state / "checked.json"
    readings = _Readings.read(path) or _Readings()
    before = dict(readings.files)
    yield PublishedFiles(home, readings.files)
    if any(before.get(name) is not contents for name, contents in readings.files.items()):
        with suppress(OSError):  # Losing it only costs reading the files again.
            readings.write(path, durable=False, locked=False)


def _read(path: Path, stamp: str) -> Contents:
    head, _, body = path.read_bytes().decode("utf-8-sig", errors="replace").partition("\n")
    header, has_quotes = head.split(","), '"' in body
    contents = Contents(stamp=stamp, rows=body.count("\n"), rejected=body.count(",rejected,"))
    # A spoiled file has no sum, which fails the check.
    with suppress(ArithmeticError, ValueError, IndexError, csv.Error):
        rows = list(csv.reader(io.StringIO(body, newline=""))) if has_quotes else []
        contents.rows = len(rows) or contents.rows
        if "omzet" in header:
            at = header.index("omzet")
            # Splitting all the cells at once is several times as fast as `csv`.
            cells = [row[at] for row in rows] or body.replace("\n", ",").split(",")[:-1][at :: len(header)]
            total = sum(map(Decimal, cells)) if "." in "".join(cells) else sum(map(int, cells))
            contents.revenue = Decimal(total)
    return contents
