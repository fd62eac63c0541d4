"""What each day's stages were built from, and what they gave."""

from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from tokokita_assets.lake.files import digest_of, stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import GOLD
from tokokita_assets.lake.stored import Stored


class Output(BaseModel):
    digest: str
    stamp: str


class Tally(BaseModel):
    rows: int = 0
    amount: Decimal = Decimal(0)


class Facts(BaseModel):
    rows: int
    sources: dict[str, Tally] = Field(default_factory=dict)
    """What each source brought into the stage."""
    classes: dict[str, dict[str, Tally]] = Field(default_factory=dict)
    """By source, then by class."""
    reasons: dict[str, int] = Field(default_factory=dict)
    revenue: Decimal = Decimal(0)
    orders: int = 0
    largest: list[int] = Field(default_factory=list)
    """For a long gold table, the places of its largest rows."""
    cancelled_amount: Decimal = Decimal(0)
    unpaid_amount: Decimal = Decimal(0)
    returned_amount: Decimal = Decimal(0)
    rejected_amount: Decimal = Decimal(0)
    """What rejected rows leave out of the revenue, as far as it can be read."""
    deductions: dict[str, dict[str, Decimal]] = Field(default_factory=dict)
    """Those four by source, less any that is zero, so that `explain` need read no rows."""
    unknown_statuses: list[str] = Field(default_factory=list)
    """Safe to show: a status that could be a buyer's detail is given as its place, in parentheses."""

    def count(self, row_class: str) -> int:
        return sum(classes[row_class].rows for classes in self.classes.values() if row_class in classes)


class Build(BaseModel):
    inputs: str
    outputs: dict[str, Output]
    """By path within the home; the stage's main file first."""
    facts: Facts
    seconds: float
    at: float
    deliveries: dict[str, str] = Field(default_factory=dict)
    """For raw: the name of each content that first brought some of its rows."""

    @property
    def digest(self) -> str:
        return next(iter(self.outputs.values())).digest

    def is_intact(self, home: Home, *, read_files: bool) -> bool:
        """Without `read_files`, a file that was only touched or restored counts as damaged."""
        for name, output in self.outputs.items():
            stamp = stamp_at(f"{home.root}/{name}")
            if stamp != output.stamp:
                if not (stamp and read_files and digest_of((home.root / name).read_bytes()) == output.digest):
                    return False
                output.stamp = stamp
        return True


class OrderChange(BaseModel):
    source: str
    order_id: str
    before: Decimal
    after: Decimal
    why: str


class Restatement(BaseModel):
    at: float
    before: Decimal
    after: Decimal
    explained: Decimal
    """The part of the change that payments, cancellations and returns account for."""
    changed_orders: int
    changes: list[OrderChange]
    """The largest ones."""


class DayRecord(Stored):
    builds: dict[str, Build] = Field(default_factory=dict)
    figure: Decimal | None = None
    """The revenue when the day was last whole."""
    restatements: list[Restatement] = Field(default_factory=list)
    withdrawn: bool = False

    @property
    def last_figure(self) -> Decimal | None:
        """A record of format 1 has it only in its gold."""
        gold = self.builds.get(GOLD.name)
        return gold.facts.revenue if gold and self.figure is None else self.figure

    @classmethod
    def load(cls, home: Home, day: date) -> Self:
        return cls.read(day_file(home, "days", day)) or cls()

    def save(self, home: Home, day: date) -> None:
        """Under the day's lock. One with no history is not synced, since losing it only costs a rebuild."""
        self.write(day_file(home, "days", day), durable=bool(self.restatements))


def recorded_days(home: Home) -> list[date]:
    return days_on_file(home, "days")


def day_file(home: Home, folder: str, day: date) -> Path:
    return home.root / f"state/{folder}/{day}.json"


def days_on_file(home: Home, folder: str) -> list[date]:
    return sorted(date.fromisoformat(path.stem) for path in (home.state / folder).glob("????-??-??.json"))
