"""How a table's stored text is to be read, kept with its rows so that it outlives the file and its layout."""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, ConfigDict

from tokokita_assets.layouts.built_in import built_in_tables
from tokokita_assets.layouts.currencies import is_rupiah
from tokokita_assets.layouts.layout import ROLES
from tokokita_assets.layouts.statuses import Progress, Statuses
from tokokita_assets.orders.fields import FIELD_OF_KEY
from tokokita_assets.versions import READER_VERSION

if TYPE_CHECKING:
    from tokokita_assets.settings import Settings

Mark = Literal[",", "."]
_ONLY_RULES = {"statuses", "earlier_statuses", "repeats", "ignore"}


class Meaning(BaseModel):
    """Stored for good: a new key needs a default that says what older rows meant."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    layout: str
    fields: tuple[str, ...]
    """The raw columns that the table had."""
    per_unit: bool
    """Whether `harga` is a unit's price, or else the line's total."""
    list_per_unit: bool = True
    decimal: Mark | None = None
    """None stands for rupiah habits: either mark before exactly three digits groups thousands."""
    quantity_decimal: Mark | None = None
    time_format: str | None = None
    timezone: str
    currency: str
    global_ids: bool = False
    is_declared: bool = False
    statuses: Statuses = Statuses()
    earlier_statuses: Statuses | None = None
    repeats: Literal["real", "duplicate"] = "real"
    ignore: tuple[str, ...] = ()

    @classmethod
    def of(cls, layout_name: str, settings: "Settings", present_fields: Iterable[str]) -> Self:
        """`present_fields` are the raw columns that the table has."""
        layout, built_in = settings.layouts[layout_name], built_in_tables().get(layout_name)
        mapped = {FIELD_OF_KEY[role] for role in ROLES if layout.names(role)}
        # A spreadsheet saves a marketplace's rupiah with the marks of its own language.
        by_habit = built_in and is_rupiah(settings.currency) and layout.decimal == built_in.get("decimal")
        decimal = None if by_habit else layout.decimal
        return cls(
            layout=layout_name,
            fields=tuple(sorted(mapped.intersection(present_fields))),
            per_unit=bool(layout.unit_price),
            list_per_unit=not layout.names("list_total"),
            decimal=decimal,
            quantity_decimal=decimal,
            time_format=layout.time_format,
            timezone=settings.timezone,
            currency=settings.currency,
            global_ids=layout.global_ids,
            is_declared=built_in is None,
            statuses=layout.statuses,
            repeats=layout.repeats,
            ignore=layout.ignore,
        )

    @property
    def id(self) -> str:
        """Equal for tables whose text is read in the same way, whatever their rules."""
        return _digest(self.model_dump_json(exclude=_ONLY_RULES, exclude_defaults=True))

    @property
    def is_own(self) -> bool:
        """Whether the file is the shop's own, and no marketplace's export."""
        return self.is_declared or self.layout == "native"

    def under(self, settings: "Settings") -> Self:
        """With today's rules, so that a printed fix works after the file has gone."""
        if (layout := settings.layouts.get(self.layout)) is None:
            return self
        today = {"repeats": layout.repeats, "ignore": layout.ignore}
        if layout.statuses == self.statuses:
            return self.model_copy(update=today)
        lists = {"statuses": layout.statuses, "earlier_statuses": self.earlier_statuses or self.statuses}
        return self.model_copy(update=today | lists)

    def progress(self, status: str) -> Progress | None:
        """None for a blank or unknown status. With no status column, every line is a sale."""
        if "status" not in self.fields:
            return "open"
        return self._lists_that_know(status).progress(status)

    def is_final(self, status: str) -> bool:
        return self._lists_that_know(status).is_final(status)

    def _lists_that_know(self, status: str) -> Statuses:
        if self.earlier_statuses and not self.statuses.progress(status):
            return self.earlier_statuses
        return self.statuses


def reading_key(settings: "Settings") -> str:
    """A fingerprint of all the code and settings that decide a file's raw rows."""
    layouts = [
        (name, layout.model_dump_json(exclude=set(Statuses.model_fields)))
        for name, layout in settings.layouts.items()
    ]
    return _digest(repr((READER_VERSION, settings.timezone, settings.currency, layouts)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
