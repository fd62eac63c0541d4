"""The schema of a layout, which maps an export's columns to ours. Built-in layouts sit beside it as TOML."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from unicodedata import normalize

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

Role = Literal[
    "order_id", "time", "city", "product", "variation", "quantity",
    "unit_price", "line_total", "discount", "status", "cancelled_at",
]  # fmt: skip
ROLES: tuple[Role, ...] = get_args(Role)
_TIME_DIRECTIVES = "YymdHIMSfpzbBaA"

# One name, or several of which the first one present is used.
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]


class Table(BaseModel):
    """A table of the settings file."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Layout(Table):
    order_id: Names = Field(min_length=1)
    time: Names = Field(min_length=1)
    city: Names = ()
    product: Names = ()
    variation: Names = ()
    quantity: Names = ()
    unit_price: Names = ()
    line_total: Names = ()
    discount: Names = ()
    status: Names = ()
    cancelled_at: Names = ()
    optional: tuple[Role, ...] = ()
    later_times: Names = ()
    ignore: Names = ()
    sheet: str | None = None
    description_row: bool = False
    time_format: str | None = None
    decimal: Literal[",", "."] | None = None
    counted: Names = ()
    cancelled: Names = ()
    final: Names = ()
    repeats: Literal["real", "duplicate"]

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

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.unit_price) == bool(self.line_total):
            raise ValueError("set either unit_price or line_total")
        if self.status and not self.counted:
            raise ValueError("status needs the lists counted and cancelled")
        if not self.status and (self.counted or self.cancelled or self.final):
            raise ValueError("counted, cancelled and final need status, the column that they describe")
        if {status_key(word) for word in self.counted} & {status_key(word) for word in self.cancelled}:
            raise ValueError("a status cannot be both counted and cancelled")
        if set(self.optional) & {"order_id", "time", "unit_price", "line_total"}:
            raise ValueError("the order id, the time and the price cannot be optional")
        return self

    def names(self, role: Role) -> tuple[str, ...]:
        names: tuple[str, ...] = getattr(self, role)
        return names

    def counts(self, status: str) -> bool | None:
        """Whether a line with this status is a sale; None for a status that is in neither list."""
        length, is_sale = max(
            (_longest_match(status, self.counted), True), (_longest_match(status, self.cancelled), False)
        )
        return is_sale if length else None

    def is_final(self, status: str) -> bool:
        return _longest_match(status, self.final) > 0


def _longest_match(status: str, words: tuple[str, ...]) -> int:
    key = status_key(status)
    lengths = [
        len(word)
        for word in map(status_key, words)
        if (key.startswith(word[:-1]) if word.endswith("*") else key == word)
    ]
    return max(lengths, default=0)


def status_key(status: str) -> str:
    return " ".join(normalize("NFKC", status).replace("_", " ").casefold().split()).rstrip(".!")


def column_key(name: str) -> str:
    """Headers match whatever their case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


@cache
def built_in_tables() -> dict[str, dict[str, Any]]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}
