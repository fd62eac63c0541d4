"""What the journal records. An entry is written once and never changed; a later one may amend a delivery."""

from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from pydantic import BaseModel, Field

from tokokita_assets.lake.stored import Stored
from tokokita_assets.layouts import Meaning

Span = tuple[date, date]


class OrderRef(NamedTuple):
    day: date
    order_id: str
    is_refund: bool


class Agreement(NamedTuple):
    """How a table compares with another folder's orders, on the ids and days that they share."""

    table: str
    shared: int
    agreeing: int


class Table(BaseModel):
    """One table of a delivery: a CSV file, a sheet, or a member of an archive."""

    id: str
    name: str
    folder: str
    """The source that its path names, or else its layout's name."""
    layout: str
    meaning: str
    is_own: bool
    """Whether it is the shop's own file, and no marketplace's export."""
    latest: datetime | None
    """The latest timestamp inside it."""
    spans: list[Span]
    """The days that it is an export of, before the moment of saving cuts them short."""
    is_named_for_period: bool = False
    named_day: date | None = None
    """Set for a day file."""
    strays: list[date] = []
    """Days so far from the rest that their year must be mistyped."""
    held: dict[date, str] = {}
    """For each day, the stored versions that it holds, as `version_sets` packs them."""
    lost: list[date] = []
    """Days whose rows were damaged, and wait for the file to be read again."""
    same_source_as: list[str] = []
    agreements: list[Agreement] = []


class Delivery(BaseModel):
    """A file's content, with the name and the modified time that it had when first seen."""

    id: str
    content: str
    name: str
    saved_at: float
    seen_at: float
    moment: float = 0
    """`saved_at`, made equal for files that count as saved together."""
    reading: str
    """A fingerprint of the settings and the code that read it."""
    seconds: float = 0
    tables: list[Table]
    moved_from: str = ""
    """Its name before it was moved to settle which till it is from."""
    follows: str | None = None
    """The delivery that had this name before."""
    replaces_whole: bool = False
    deleted: list[OrderRef] = []
    """Orders that were taken out by hand, and so go from every earlier delivery."""
    missing: list[OrderRef] = []
    """Orders that it lacks, but too many to drop unasked."""
    missing_amount: Decimal = Decimal(0)


class Retraction(BaseModel):
    name: str
    corrected: dict[str, list[date] | None] = {}
    """Earlier deliveries that go with it: those days of them, or None for all."""


class DayFile(BaseModel):
    digest: str
    rows: int
    versions: int
    id_ranges: dict[str, tuple[str, str]]
    """By layout. Ids mostly rise with time, so these rule out most days as holders of the same order."""


class Entry(Stored):
    is_checkpoint: bool = False
    """It repeats all that came before, since an earlier entry was lost."""
    deliveries: list[Delivery] = Field(default_factory=list)
    meanings: dict[str, Meaning] = Field(default_factory=dict)
    days: dict[date, DayFile | None] = Field(default_factory=dict)
    """None for a damaged file that was set aside."""
    retractions: dict[str, Retraction | None] = Field(default_factory=dict)
    """By content. None undoes one."""
