"""The daily tables added up over a period."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pandas as pd

from tokokita_assets.lake.clean import read_days
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.states import DayState
from tokokita_assets.orders import tables
from tokokita_assets.orders.products import sku_or_name
from tokokita_assets.parsing.columns import renamed
from tokokita_assets.parsing.money import to_decimal
from tokokita_assets.questions.batches import as_recorded, batches

STEPS = ("all_orders", *tables.DEDUCTIONS, "revenue")
_COLUMNS = (
    "sumber", "urutan", "kota", "provinsi", "sku", "produk", "variasi", "jumlah", "jumlah_retur",
    "omzet", "kelas", "tahap", "di_luar_omzet", "harga_daftar",
)  # fmt: skip


class Bridge(NamedTuple):
    all_orders: Decimal
    cancelled: Decimal
    unpaid: Decimal
    returned: Decimal
    rejected: Decimal
    revenue: Decimal
    list_value: Decimal
    orders: int


class Place(NamedTuple):
    name: str
    orders: int
    revenue: Decimal


class Product(NamedTuple):
    sku: str
    """Empty for one that is known only by name and variation."""
    name: str
    orders: int
    units: Decimal
    returned_units: Decimal
    revenue: Decimal

    @property
    def label(self) -> str:
        return f"{self.name} · {self.sku}" if self.sku else self.name

    @property
    def return_rate(self) -> Decimal | None:
        sold = self.units + self.returned_units
        return self.returned_units / sold if sold > 0 else None


class _Sums:
    """Running totals by key. Whole numbers are Python's, which no length of period overflows."""

    def __init__(self, *keys: str) -> None:
        self._keys, self.table = list(keys), pd.DataFrame(columns=list(keys), dtype="str")

    def add(self, table: pd.DataFrame) -> None:
        sums = table.drop(columns="tanggal", errors="ignore").groupby(self._keys, as_index=False).sum()
        whole_numbers = dict.fromkeys(sums.select_dtypes("integer"), object)
        sums = sums.astype(whole_numbers | dict.fromkeys(self._keys, "str"))
        self.table = pd.concat([self.table, sums]).groupby(self._keys, as_index=False).sum()

    def largest_first(self) -> list[Any]:
        rows: list[Any] = list(self.table.itertuples(index=False))
        return sorted(rows, key=lambda row: -row.omzet)


class Totals:
    def __init__(self, home: Home, states: Sequence[DayState]) -> None:
        self._sources, self._cities, self._provinces = _Sums("sumber"), _Sums("kota"), _Sums("provinsi")
        self._products, self._names = _Sums("key"), _Sums("spelling", "sku", "produk")
        for batch in batches(states):
            with as_recorded(home, batch):
                rows = read_days(home, [state.day for state in batch], _COLUMNS, valid_only=False)
            lines = rows[rows["kelas"] == "valid"]
            self._sources.add(tables.bridge(rows))
            self._sources.add(tables.by_source(lines)[["sumber", "jumlah_pesanan"]])
            self._cities.add(tables.by_city(lines))
            self._provinces.add(tables.by_province(lines))
            self._add_products(rows, lines)

    def _add_products(self, rows: pd.DataFrame, lines: pd.DataFrame) -> None:
        """Each batch picks its own spelling of a name, so the key ignores case."""
        by_sku = tables.by_sku(lines)
        self._products.add(by_sku.drop(columns="sku").assign(key=_key(by_sku["sku"])))
        sold = rows[(rows["kelas"] == "valid") | rows["jumlah_retur"].notna()]
        spelling = sku_or_name(sold)
        self._products.add(sold[["jumlah_retur"]].assign(key=_key(spelling)))
        self._names.add(sold[["sku", "produk"]].assign(spelling=spelling, lines=1))

    @property
    def bridges(self) -> dict[str, Bridge]:
        """By the sources' display names, the largest first."""
        return {row.sumber: _bridge([row]) for row in self._sources.largest_first()}

    @property
    def bridge(self) -> Bridge:
        return _bridge(self._sources.largest_first())

    @property
    def cities(self) -> list[Place]:
        return _places(self._cities)

    @property
    def provinces(self) -> list[Place]:
        return _places(self._provinces)

    @property
    def products(self) -> list[Product]:
        """A SKU goes by the name that most of its lines have."""
        if self._names.table.empty:
            return []
        rarest_first = self._names.table.sort_values("lines", kind="stable").itertuples(index=False)
        names = {
            spelling.casefold(): (spelling, name) if sku else ("", spelling)
            for spelling, sku, name, _ in rarest_first
        }
        return [
            Product(
                names[row.key][0],
                names[row.key][1],
                row.jumlah_pesanan,
                _units(row.jumlah_unit),
                _units(row.jumlah_retur),
                to_decimal(row.omzet),
            )
            for row in self._products.largest_first()
        ]


def _key(names: "pd.Series[Any]") -> "pd.Series[Any]":
    return renamed(names, str.casefold)


def _bridge(sources: Sequence[Any]) -> Bridge:
    def total(name: str) -> int:
        return sum(getattr(source, name) for source in sources)

    amounts = ("all_orders", *tables.DEDUCTIONS, "omzet", "at_list_price")
    return Bridge._make([*(to_decimal(total(name)) for name in amounts), total("jumlah_pesanan")])


def _places(sums: _Sums) -> list[Place]:
    return [Place(row[0], row.jumlah_pesanan, to_decimal(row.omzet)) for row in sums.largest_first()]


def _units(count: float) -> Decimal:
    return round(Decimal(count), 3)
