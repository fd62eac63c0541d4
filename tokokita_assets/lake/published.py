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
    with path.open("rb") as file:
        header, body = (
            file.readline().decode("utf-8-sig", errors="replace").rstrip("\n").split(","),
            file.read(),
        )
    rejected = body.count(b",rejected,") if "kelas" in header else 0
    contents = Contents(stamp=stamp, rows=body.count(b"\n"), rejected=rejected)
    # A spoiled file has no sum, which fails the check.
    with suppress(ArithmeticError, ValueError, IndexError, csv.Error):
        text = io.StringIO(body.decode(errors="replace") if b'"' in body else "", newline="")
        rows = list(csv.reader(text))
        contents.rows = len(rows) or contents.rows
        if "omzet" in header:
            at = header.index("omzet")
            # Splitting all the cells at once is several times as fast as `csv`.
            cells = [row[at].encode() for row in rows]
            cells = cells or body.replace(b"\n", b",").split(b",")[at : -1 : len(header)]
            has_fractions = b"." in b"".join(cells)
            total = sum(Decimal(cell.decode()) for cell in cells) if has_fractions else sum(map(int, cells))
            contents.revenue = Decimal(total)
    return contents
