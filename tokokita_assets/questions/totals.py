"""The daily tables added up over a period."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pandas as pd

from tokokita_assets.lake.clean import read_days
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.states import DayState
from tokokita_assets.orders import tables
from tokokita_assets.orders.products import sku_or_name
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


class _Sums(defaultdict[Any, Counter[str]]):
    """Running totals by key, in Python's integers, which no length of period overflows."""

    def __init__(self) -> None:
        super().__init__(Counter)

    def add(
        self, table: pd.DataFrame, by: str | list[str], same: Callable[[Any], Any] = lambda key: key
    ) -> None:
        sums = table.drop(columns="tanggal", errors="ignore").groupby(by, observed=True).sum()
        for key, measures in zip(sums.index, sums.to_dict("records"), strict=True):
            self[same(key)].update(measures)  # type: ignore[arg-type]

    def largest_first(self) -> list[tuple[Any, Counter[str]]]:
        return sorted(self.items(), key=lambda item: (-item[1]["omzet"], item[0]))


class Totals:
    def __init__(self, home: Home, states: Sequence[DayState]) -> None:
        self._sources, self._cities, self._provinces = _Sums(), _Sums(), _Sums()
        self._products, self._names = _Sums(), _Sums()
        for batch in batches(states):
            with as_recorded(home, batch):
                rows = read_days(home, [state.day for state in batch], _COLUMNS, valid_only=False)
            lines = rows[rows["kelas"] == "valid"]
            self._sources.add(tables.bridge(rows), "sumber")
            self._sources.add(tables.by_source(lines)[["sumber", "jumlah_pesanan"]], "sumber")
            self._cities.add(tables.by_city(lines), "kota")
            self._provinces.add(tables.by_province(lines), "provinsi")
            self._add_products(rows, lines)

    def _add_products(self, rows: pd.DataFrame, lines: pd.DataFrame) -> None:
        # Each batch picks its own spelling of a name.
        self._products.add(tables.by_sku(lines), "sku", str.casefold)
        sold = rows[(rows["kelas"] == "valid") | rows["jumlah_retur"].notna()]
        named = sold[["sku", "produk", "jumlah_retur"]].assign(key=sku_or_name(sold), lines=1)
        self._products.add(named[["key", "jumlah_retur"]], "key", str.casefold)
        self._names.add(named.drop(columns="jumlah_retur"), ["key", "sku", "produk"])

    @property
    def bridges(self) -> dict[str, Bridge]:
        """By the sources' display names, the largest first."""
        return {name: _bridge([sums]) for name, sums in self._sources.largest_first()}

    @property
    def bridge(self) -> Bridge:
        return _bridge(self._sources.values())

    @property
    def cities(self) -> list[Place]:
        return list(_places(self._cities))

    @property
    def provinces(self) -> list[Place]:
        return list(_places(self._provinces))

    @property
    def products(self) -> list[Product]:
        """A SKU goes by the name that most of its lines have."""
        rarest_first = sorted(self._names, key=lambda names: (self._names[names]["lines"], names))
        names = {key.casefold(): (key, name) if sku else ("", key) for key, sku, name in rarest_first}
        return [
            Product(
                names[key][0],
                names[key][1],
                sums["jumlah_pesanan"],
                _units(sums["jumlah_unit"]),
                _units(sums["jumlah_retur"]),
                to_decimal(sums["omzet"]),
            )
            for key, sums in self._products.largest_first()
        ]


def _bridge(sources: Iterable[Counter[str]]) -> Bridge:
    total: Counter[str] = Counter()
    for sums in sources:
        total.update(sums)
    amounts = (
        to_decimal(total[name]) for name in ("all_orders", *tables.DEDUCTIONS, "omzet", "at_list_price")
    )
    return Bridge._make([*amounts, total["jumlah_pesanan"]])


def _places(sums: _Sums) -> Iterator[Place]:
    return (
        Place(name, own["jumlah_pesanan"], to_decimal(own["omzet"])) for name, own in sums.largest_first()
    )


def _units(count: float) -> Decimal:
    return round(Decimal(count), 3)
