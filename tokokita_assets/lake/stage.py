"""The stages that a day goes through, one for each asset."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Optional

from tokokita_assets.lake.home import Home
from tokokita_assets.orders import schema
from tokokita_assets.orders.tables import TABLES, Table
from tokokita_assets.settings import PolicyName


@dataclass(frozen=True)
class Stage:
    name: str
    policy: PolicyName
    file: str
    upstream: Optional["Stage"] = None
    table: Table | None = field(default=None, compare=False, repr=False)
    """What a gold stage publishes."""

    def output(self, home: Home, day: date) -> Path:
        return home.root / self.file.format(day)

    @property
    def columns(self) -> tuple[schema.Column, ...]:
        return self.table.columns if self.table else schema.CLEAN if self.upstream else schema.RAW

    @property
    def grouped_by(self) -> str:
        return self.table.columns[1].name if self.table else ""

    @property
    def description(self) -> str:
        """Of a gold stage: its function's docstring."""
        return (self.table and self.table.build.__doc__) or ""


RAW = Stage("raw_orders", "raw", "raw/pesanan_{}.parquet")
CLEAN = Stage("clean_orders", "clean", "clean/pesanan_{}.parquet", RAW)
PUBLISHED = {
    by: Stage(table.asset, "gold", table.file, CLEAN, table)
    for by, table in TABLES.items()
    if table.asset and table.file
}
GOLD, BY_SOURCE, BY_PRODUCT = PUBLISHED["city"], PUBLISHED["source"], PUBLISHED["product"]

GOLD_STAGES = tuple(PUBLISHED.values())
STAGES = {stage.name: stage for stage in (RAW, CLEAN, *GOLD_STAGES)}
