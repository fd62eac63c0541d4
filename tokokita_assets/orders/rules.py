"""Why a line is set aside. The first rule that applies gives it its class, and with none it is valid.

A rule is given all the lines that no newer copy has superseded, and answers for each. They have the
text columns of `fields.py`, the numbers of `amounts.py`, and these:

- `time`: the order's time, or NaT
- `progress`: what the status says, or blank if the layout does not know it
- `order`: a number for each order
- `terjual`: for a refund, whether its sale is known
- `is_native`, `drops_repeats`: of the line's layout
- `undecided`: whether no earlier rule has applied
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import pandas as pd

from tokokita_assets.orders.lines import NO_SALE, is_a_time
from tokokita_assets.parsing.columns import is_blank, is_in
from tokokita_assets.parsing.groups import last_twins
from tokokita_assets.parsing.money import SCALE
from tokokita_assets.settings import Settings

MOST_UNITS = 10**9


class Rule(NamedTuple):
    reason: str
    row_class: Literal["rejected", "duplicate", "cancelled"]
    applies: Callable[[pd.DataFrame], "pd.Series[Any]"]
    """NA counts as no."""
    shows: str | None = None
    """The column whose value is listed with the line."""


def rules(settings: Settings) -> list[Rule]:
    return [
        Rule("wrong_cell_count", "rejected", lambda lines: ~is_blank(lines["cacat"]), "cacat"),
        Rule("no_order_id", "rejected", lambda lines: lines["id_pesanan"] == ""),
        Rule("unreadable_time", "rejected", lambda lines: lines["time"].isna(), "waktu_pesanan"),
        Rule("bad_quantity", "rejected", has_bad_quantity, "jumlah"),
        Rule("missing_price", "rejected", lambda lines: lines["price"].isna() & is_blank(lines["harga"])),
        Rule("unreadable_price", "rejected", lambda lines: lines["price"].isna(), "harga"),
        Rule("negative_price", "rejected", lambda lines: (lines["price"] < 0) & ~lines["is_refund"], "harga"),
        Rule("bad_discount", "rejected", lambda lines: lines["discount"].isna(), "diskon"),
        Rule("bad_return", "rejected", lambda lines: lines["returned"].isna(), "jumlah_retur"),
        Rule("above_max_line", "rejected", lambda lines: is_oversized(lines, settings), "harga"),
        Rule("unknown_status", "rejected", lambda lines: is_in(lines["progress"], ""), "status"),
        Rule("repeated_line", "duplicate", is_repeated_later, "repeated_in_row"),
        Rule("cancelled_status", "cancelled", lambda lines: is_in(lines["progress"], *NO_SALE), "status"),
        Rule("cancellation_time", "cancelled", lambda lines: is_a_time(lines["waktu_batal"]), "waktu_batal"),
        Rule("all_units_returned", "cancelled", has_nothing_left, "jumlah_retur"),
    ]


def has_bad_quantity(lines: pd.DataFrame) -> "pd.Series[bool]":
    """In the native layout, a negative quantity with no sale to refund is more likely a slip."""
    is_possible = lines["quantity"].between(-MOST_UNITS, MOST_UNITS)
    return ~is_possible | (lines["is_refund"] & lines["is_native"] & ~lines["terjual"])


def is_oversized(lines: pd.DataFrame, settings: Settings) -> "pd.Series[bool]":
    is_above: pd.Series[bool] = lines["amount"].abs() > round(settings.max_line * SCALE)
    return is_above.fillna(False).astype(bool)


def is_repeated_later(lines: pd.DataFrame) -> "pd.Series[bool]":
    """Also notes the row of the line that stands, as `repeated_in_row`."""
    same_line = lines[["order", "produk", "variasi", "sku", "quantity", "price"]]
    twins = last_twins(same_line, among=lines["undecided"] & lines["drops_repeats"])
    row = pd.Series(0, lines.index, "int32")
    row.iloc[twins.index] = lines["baris"].iloc[twins].set_axis(twins.index).astype("int32")
    lines["repeated_in_row"] = row
    return row > 0


def has_nothing_left(lines: pd.DataFrame) -> "pd.Series[bool]":
    return (lines["returned"] > 0) & (lines["returned"] == lines["quantity"])
