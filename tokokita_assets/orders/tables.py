"""One function for each table. Each takes valid lines of clean, with their day as `tanggal`.

This module imports pandas only when a table is built, so that listing the tables stays quick.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tokokita_assets.orders.schema import CLEAN, Column

if TYPE_CHECKING:
    import pandas as pd

    Build = Callable[[pd.DataFrame], pd.DataFrame]

DAY = Column("tanggal", "date", "Day", ("waktu_pesanan",))
ORDERS = Column("jumlah_pesanan", "integer", "Distinct orders", ("urutan",))
UNITS = Column("jumlah_unit", "number", "Units sold, less returns", ("jumlah",))
REVENUE = Column("omzet", "decimal", "Revenue before shipping, order-level vouchers and fees", ("omzet",))
_AGGREGATIONS = {ORDERS: ("urutan", "nunique"), UNITS: ("jumlah", "sum"), REVENUE: ("omzet", "sum")}


@dataclass(frozen=True)
class Table:
    build: Build
    columns: tuple[Column, ...]
    asset: str | None
    file: str | None

    @property
    def reads(self) -> list[str]:
        """The columns of clean that `build` is given, besides `tanggal`."""
        return list(dict.fromkeys(name for column in self.columns[1:] for name in column.made_from))


TABLES: dict[str, Table] = {}
"""By the name that `read_gold` takes: the function's, without `by_`."""


def table(
    key: str | Column, *measures: Column, asset: str | None = None, file: str | None = None
) -> Callable[[Build], Build]:
    """List a table with a row for each day and `key`. With `asset` and `file`, it is published every day."""
    if isinstance(key, str):
        key = {column.name: column for column in CLEAN}[key]._replace(made_from=(key,))

    def listed(build: Build) -> Build:
        TABLES[build.__name__.removeprefix("by_")] = Table(build, (DAY, key, *measures), asset, file)
        return build

    return listed


def daily_totals(lines: pd.DataFrame, key: str, *measures: Column) -> pd.DataFrame:
    """`lines.groupby(["tanggal", key], as_index=False).agg(...)` for the three usual measures, but faster."""
    from tokokita_assets.parsing.groups import aggregate

    return aggregate(lines, ["tanggal", key], **{column.name: _AGGREGATIONS[column] for column in measures})


@table("kota", ORDERS, REVENUE, asset="gold_daily_summary", file="gold/summary_harian_{}.csv")
def by_city(lines: pd.DataFrame) -> pd.DataFrame:
    """Orders and revenue for each city."""
    return daily_totals(lines, "kota", ORDERS, REVENUE)


@table("sumber", ORDERS, REVENUE, asset="gold_daily_by_source", file="gold/per_sumber/sumber_harian_{}.csv")
def by_source(lines: pd.DataFrame) -> pd.DataFrame:
    """Orders and revenue for each source."""
    return daily_totals(lines, "sumber", ORDERS, REVENUE)


@table(
    "produk",
    ORDERS,
    UNITS,
    REVENUE,
    asset="gold_daily_by_product",
    file="gold/per_produk/produk_harian_{}.csv",
)
def by_product(lines: pd.DataFrame) -> pd.DataFrame:
    """Orders, units and revenue for each product."""
    return daily_totals(lines, "produk", ORDERS, UNITS, REVENUE)


@table("provinsi", ORDERS, REVENUE)
def by_province(lines: pd.DataFrame) -> pd.DataFrame:
    """Orders and revenue for each province."""
    return daily_totals(lines, "provinsi", ORDERS, REVENUE)


@table(
    Column("sku", "text", "SKU, else name and variation", ("sku", "produk", "variasi")),
    ORDERS,
    UNITS,
    REVENUE,
)
def by_sku(lines: pd.DataFrame) -> pd.DataFrame:
    """Orders, units and revenue for each SKU. Lines with none go by name and variation, ignoring case."""
    from tokokita_assets.orders.products import sku_or_name

    return daily_totals(lines.assign(sku=sku_or_name(lines)), "sku", ORDERS, UNITS, REVENUE)


DEDUCTIONS = ("cancelled", "unpaid", "returned", "rejected")


def bridge(rows: pd.DataFrame, by: str | list[str] = "sumber") -> pd.DataFrame:
    """From `all_orders`, less each of `DEDUCTIONS`, down to `omzet`, with that `at_list_price`.

    `rows` are clean rows of every class. Superseded rows and duplicates are no orders of their own.
    """
    left_out, revenue = (rows[name].fillna(0).astype("int64") for name in ("di_luar_omzet", "omzet"))
    is_cancelled, progress = rows["kelas"] == "cancelled", rows["tahap"]
    deductions = {
        "cancelled": left_out.where(is_cancelled & ~progress.isin(["unpaid", "returned"]), 0),
        "unpaid": left_out.where(is_cancelled & (progress == "unpaid"), 0),
        "returned": left_out.where((is_cancelled & (progress == "returned")) | (rows["kelas"] == "valid"), 0),
        "rejected": left_out.where(rows["kelas"] == "rejected", 0),
    }
    amounts = rows[[by] if isinstance(by, str) else by].assign(
        all_orders=sum(deductions.values(), revenue), **deductions, omzet=revenue
    )
    if "harga_daftar" in rows:
        amounts["at_list_price"] = rows["harga_daftar"].fillna(revenue).astype("int64")
    return amounts.groupby(by, as_index=False).sum()
