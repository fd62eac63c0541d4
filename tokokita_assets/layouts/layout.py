"""The schema of a layout."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    field_validator,
    model_validator,
)

from tokokita_assets.layouts.statuses import Statuses, status_key
from tokokita_assets.orders.fields import FIELD_OF_KEY, FIELDS

Role = str
"""A layout key that names a column."""
ROLES: tuple[Role, ...] = tuple(
    key for field in FIELDS for key, name in FIELD_OF_KEY.items() if name == field.name
)
_TIME_DIRECTIVES = "YymdHIMSfpzbBaA"

# One name, or several of which the first one present is used.
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]


class Table(BaseModel):
    """A table of the settings file."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


if TYPE_CHECKING:
    _KeyForEachField = Table
else:
    _KeyForEachField = create_model("Columns", __base__=Table, **dict.fromkeys(ROLES, (Names, ())))


class Layout(_KeyForEachField):
    order_id: Names = Field(min_length=1)
    time: Names = Field(min_length=1)
    unit_price: Names = ()
    line_total: Names = ()
    fallback_unit_price: Names = ()
    status: Names = ()
    optional: tuple[Role, ...] = ()
    later_times: Names = ()
    ignore: Names = ()
    sheet: str | None = None
    description_row: bool = False
    time_format: str | None = None
    decimal: Literal[",", "."] | None = None
    counted: Names = ()
    cancelled: Names = ()
    complete: Names = ("selesai", "diterima", "terkirim", "complete", "completed", "delivered")
    unpaid: Names = ("belum bayar", "belum dibayar", "menunggu pembayaran", "unpaid", "pending payment")
    returned: Names = ("retur", "diretur", "dikembalikan", "refund", "refunded", "return", "returned")
    final: Names = ()
    repeats: Literal["real", "duplicate"]
    global_ids: bool = False

    @field_validator("time_format")
    @classmethod
    def _names_a_whole_date(cls, time_format: str | None) -> str | None:
        if time_format is not None:
            used = re.findall("%(.?)", time_format)
            if not set(used) <= set(_TIME_DIRECTIVES) or len(set(used)) < len(used):
                raise ValueError(f"may use each of %{' %'.join(_TIME_DIRECTIVES)} once, and nothing else")
            if not all(set(used) & set(part) for part in ("Yy", "mbB", "d")):
                raise ValueError("needs a year, a month and a day, as in %d/%m/%Y %H:%M")
        return time_format

    @field_validator("optional")
    @classmethod
    def _names_keys_that_a_file_can_do_without(cls, optional: tuple[Role, ...]) -> tuple[Role, ...]:
        if set(optional) & {"order_id", "time", "unit_price", "line_total"}:
            raise ValueError("the order id, the time and the price cannot be optional")
        if not set(optional) <= set(ROLES):
            raise ValueError('should list keys that name a column, such as "variation"')
        return optional

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.unit_price) == bool(self.line_total):
            raise ValueError("set either unit_price or line_total")
        if self.fallback_unit_price and not self.line_total:
            raise ValueError("fallback_unit_price needs line_total, which it stands in for")
        if self.names("list_price") and self.names("list_total"):
            raise ValueError("set either list_price or list_total")
        if self.names("seller_discount") and not (self.names("list_price") or self.names("list_total")):
            raise ValueError("seller_discount needs list_price or list_total, which it comes off")
        if self.status and not self.counted:
            raise ValueError("status needs the lists counted and cancelled")
        if not self.status and (self.counted or self.cancelled or self.final):
            raise ValueError("counted, cancelled and final need status, the column that they describe")
        if {status_key(word) for word in self.counted} & {status_key(word) for word in self.cancelled}:
            raise ValueError("a status cannot be both counted and cancelled")
        return self

    def names(self, role: Role) -> tuple[str, ...]:
        """The headers to look for, the best first."""
        names: tuple[str, ...] = getattr(self, role)
        return names + self.fallback_unit_price if role == "line_total" else names

    def is_unit_price(self, header: str) -> bool:
        """Whether the price column that a file has holds a unit's price, or else the line's total."""
        return column_key(header) in map(column_key, self.unit_price + self.fallback_unit_price)

    @property
    def statuses(self) -> Statuses:
        return Statuses(**{name: getattr(self, name) for name in Statuses.model_fields})


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Headers match whatever their case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()
