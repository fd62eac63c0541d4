"""Guess what the columns of an unknown table hold, from their names and their first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from tokokita_assets.intake.header import Row
from tokokita_assets.layouts import column_key
from tokokita_assets.parsing.money import SCALE, parse_numbers
from tokokita_assets.parsing.times import parse_times

_ORDER = "(pesanan|order|nota|invoice|faktur|transaksi|transaction|struk|receipt|bon|penjualan)"
_ITEM = "(produk|barang|item|product|line|lineitem|baris|menu)"
# The best name first. Only a cell that matches one is ever repeated in a message: in a file with no
# header, the first row is a buyer's.
_HINTS = {
    "order_id": [f"(no|nomor|nomer|id|kode){_ORDER}|{_ORDER}(id|no|number|reference|ref)", _ORDER],
    "time": [
        f"(waktu|tanggal|tgl){_ORDER}(dibuat)?|({_ORDER}|created?)(date|time|at|datetime)",
        "tanggal|tgl|date|datetime|timestamp|waktu|time|tanggal(dan)?(jam|waktu)",
    ],
    "city": [
        "kota(kabupaten|kab|tujuan|pengiriman)?|kab(upaten)?(kota)?|(shipping)?city(shipping)?",
        "billingcity|citybilling",
    ],
    "product": [f"(nama)?{_ITEM}s?(name)?", f"{_ITEM}(category|title)|description|deskripsi"],
    "variation": ["(nama)?(variasi|varian)|variation|variant"],
    "quantity": [
        f"({_ITEM})?(qty|quantity)(refund)?|kuantitas|banyak(nya)?|(jumlah|jml)({_ITEM}|unit|terjual)",
        "jumlah|jml",
    ],
    "unit_price": [f"harga(satuan|jual|perunit|{_ITEM})|(unit|{_ITEM})(price|cost)", "harga|price"],
    "line_total": [
        f"{_ITEM}(sub)?total|(sub)?total(harga)?{_ITEM}|net(sales|amount)|penjualanbersih|hargasetelahdiskon",
        "subtotal|totalharga|hargatotal|jumlahharga|totalprice",
        "total|amount|nilai|nominal|jumlah|totalpenjualan",
    ],
    "discount": [f"({_ITEM})?(diskon|disc|discounts?|potongan)({_ITEM}|harga|amount|persen|percent)?"],
    "status": [f"status{_ORDER}|{_ORDER}status", "status", "status(pembayaran|bayar|terakhir)|paymentstatus"],
}


def rank(role: str, key: str) -> int | None:
    """How well a column's name suits a role: 0 is the best, and None is not at all."""
    key = re.sub("(rp|idr|pcs)$", "", key)
    return next((rank for rank, hint in enumerate(_HINTS.get(role, ())) if re.fullmatch(hint, key)), None)


def roles_named(keys: Sequence[str]) -> int:
    return len({role for key in keys if (role := role_of(key))})


def role_of(key: str) -> str | None:
    return next((role for role in _HINTS if rank(role, key) is not None), None)


@dataclass(frozen=True)
class Sample:
    header: Row
    rows: Sequence[Row]
    first_row: int
    """The number of the first row under the header, as a spreadsheet shows it."""

    def cells(self, at: int) -> list[str]:
        return [row[at].strip() if at < len(row) else "" for row in self.rows]

    def named(self, role: str) -> list[int]:
        ranks = {at: rank(role, column_key(cell)) for at, cell in enumerate(self.header)}
        return [at for _, at in sorted((rank, at) for at, rank in ranks.items() if rank is not None)]

    def column(self, role: str) -> int | None:
        candidates = self.named(role)
        if role == "time" and self.rows:  # A column named Waktu may hold only the time of day.
            candidates = [at for at in candidates if self._has_dates(at)] or candidates
        if role == "quantity":  # One named Jumlah may hold money.
            candidates = [at for at in candidates if not self.numbers(at).median() >= 1000]
        return next(iter(candidates), None)

    def numbers(self, at: int) -> "pd.Series[float]":
        units = parse_numbers(pa.array(self.cells(at), pa.string())).to_numpy(float, na_value=np.nan)
        return pd.Series(np.abs(units) / SCALE, dtype=float)

    def orders(self) -> "pd.Series[str]":
        """Each row's order. With no column for it, all rows could be one order's."""
        at = self.column("order_id")
        ids = pd.Series([""] * len(self.rows) if at is None else self.cells(at), dtype=str)
        return ids.where(ids != "").ffill().fillna("")

    def _has_dates(self, at: int) -> bool:
        return not np.isnat(parse_times(pa.array(self.cells(at), pa.string()), None, "UTC")).all()
