"""The stages that a day goes through, one for each asset."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Optional

from tokokita_assets.lake.home import Home
from tokokita_assets.settings import PolicyName


@dataclass(frozen=True)
class Stage:
    name: str
    policy: PolicyName
    file: str
    upstream: Optional["Stage"] = None
    grouped_by: str = ""

    def output(self, home: Home, day: date) -> Path:
        return home.root / self.file.format(day)


RAW = Stage("raw_orders", "raw", "raw/pesanan_{}.parquet")
CLEAN = Stage("clean_orders", "clean", "clean/pesanan_{}.parquet", RAW)
GOLD = Stage("gold_daily_summary", "gold", "gold/summary_harian_{}.csv", CLEAN, "kota")
BY_SOURCE = Stage("gold_daily_by_source", "gold", "gold/per_sumber/sumber_harian_{}.csv", CLEAN, "sumber")
BY_PRODUCT = Stage("gold_daily_by_product", "gold", "gold/per_produk/produk_harian_{}.csv", CLEAN, "produk")

GOLD_STAGES = (GOLD, BY_SOURCE, BY_PRODUCT)
STAGES = {stage.name: stage for stage in (RAW, CLEAN, *GOLD_STAGES)}
