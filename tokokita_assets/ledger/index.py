"""What the inbox has delivered. Each file is parsed once, into one piece of Parquet for each of its days."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Self

from pydantic import BaseModel, Field

from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import digest_of
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stored import Stored


class Piece(BaseModel):
    digest: str
    rows: int


class Part(BaseModel):
    """One table: a CSV file, a sheet, or a member of an archive."""

    name: str
    source: str
    layout: str
    content: str
    saved_at: float
    named_day: date | None
    latest: datetime | None
    has_quantity: bool
    has_status: bool
    id_range: tuple[str, str] | None = None
    pieces: dict[date, Piece] = Field(default_factory=dict)


class Delivery(BaseModel):
    """An inbox file, as it was last read. It stays here after the file has gone."""

    stamp: str = ""
    digest: str = ""
    reading: str = ""
    """A fingerprint of the settings that it was read under."""
    parts: list[Part] = Field(default_factory=list)
    seconds: float = 0
    retracted: bool = False


class Unread(BaseModel):
    """A file that could not be read, or, when its name ends in a slash, a folder that could not be listed."""

    stamp: str
    reading: str
    fault: Fault
    day: date | None
    at: float
    attempts: int = 1
    final: bool
    run_id: str | None = None


class Ledger(Stored):
    deliveries: dict[str, Delivery] = Field(default_factory=dict)
    unread: dict[str, Unread] = Field(default_factory=dict)
    moves: dict[date, str] = Field(default_factory=dict)
    """For each day, the piece that lists its orders that a newer file puts on another day."""

    @classmethod
    def load(cls, home: Home) -> Self:
        fix = "restore it from a backup, or delete it to read the files that are now in the inbox again"
        return cls.read(home.index_file, if_damaged=fix) or cls()

    def parts(self) -> Iterator[Part]:
        for delivery in self.deliveries.values():
            yield from delivery.parts

    def has_damaged_moves(self, home: Home) -> bool:
        try:
            return any(digest_of(home.piece(digest).read_bytes()) != digest for digest in self.moves.values())
        except FileNotFoundError:
            return True

    def ranks(self) -> dict[str, int]:
        """Each part's place from oldest to newest."""
        # Files named for one day tie whatever they hold, so that the one saved last wins.
        of_day: dict[tuple[str, date], datetime] = {}
        for part in self.parts():
            if day := part.named_day:
                start, end = (datetime.combine(day, moment.time()) for moment in (datetime.min, datetime.max))
                latest = min(max(part.latest or start, start), end)
                of_day[part.source, day] = max(latest, of_day.get((part.source, day), start))

        def newness(part: Part) -> tuple[datetime, float, str]:
            latest = of_day[part.source, part.named_day] if part.named_day else part.latest
            return latest or datetime.min, part.saved_at, part.name

        return {part.name: rank for rank, part in enumerate(sorted(self.parts(), key=newness))}
