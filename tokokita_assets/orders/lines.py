"""Read raw text, each row under the meaning that its file was delivered with."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

import pandas as pd

from tokokita_assets.layouts import Meaning
from tokokita_assets.layouts.statuses import Progress
from tokokita_assets.orders.amounts import AMOUNT_CELLS, read_amounts
from tokokita_assets.orders.fields import TEXT_COLUMNS
from tokokita_assets.parsing.columns import lowercased, matches, per_distinct_row, times, trimmed, with_blanks

Meanings = Mapping[str, Meaning]
"""By the key in each row's `makna`."""

PROGRESS = pd.CategoricalDtype(["", *get_args(Progress), "refund"])
"""It is blank for a status that the layout does not know."""
NO_SALE = ("unpaid", "cancelled", "returned")
_RANKS = {"": -1, "unpaid": 0, "open": 1, "complete": 2, "cancelled": 3, "returned": 3}


def by_meaning(
    rows: pd.DataFrame,
    meanings: Meanings,
    names: Sequence[str],
    read: Callable[[pd.DataFrame, Meaning], pd.DataFrame],
) -> pd.DataFrame:
    """What `read` makes of each row's cells in the columns `names`."""

    def read_each(cells: pd.DataFrame) -> pd.DataFrame:
        if len(keys := cells["makna"].unique()) == 0:
            return read(cells, Meaning(layout="", fields=(), per_unit=True, timezone="UTC", currency="Rp"))
        if len(keys) == 1:
            return read(cells, meanings[keys[0]])
        return pd.concat(read(cells[cells["makna"] == key], meanings[key]) for key in keys).sort_index()

    return per_distinct_row(rows[["makna", *names]], read_each)


def read_time(cells: pd.DataFrame, meaning: Meaning) -> pd.DataFrame:
    return times(cells["waktu_pesanan"], meaning.time_format, meaning.timezone).to_frame("time")


def read_status(cells: pd.DataFrame, meaning: Meaning) -> pd.DataFrame:
    statuses = cells["status"].tolist()
    return pd.DataFrame(
        {
            "progress": pd.Categorical([meaning.progress(text) or "" for text in statuses], dtype=PROGRESS),
            "final": pd.array([meaning.is_final(text) for text in statuses], bool),
        },
        cells.index,
    )


def is_a_time(column: "pd.Series[Any]") -> "pd.Series[bool]":
    """Exports write "-" or zeros for "never"."""
    return matches(column, "[1-9]")


def describe(rows: pd.DataFrame, meanings: Meanings) -> pd.DataFrame:
    """What the ledger needs of each raw row to compare the copies of an order.

    `isi` is equal for lines of the same product, variation, quantity and amount, however they are spelled.
    `omzet` is what the line would count, and `tahap` is higher for a line that is further along.
    """
    index, rows = rows.index, with_blanks(rows.reset_index(drop=True), TEXT_COLUMNS)
    amounts = by_meaning(rows, meanings, AMOUNT_CELLS, read_amounts)
    status = by_meaning(rows, meanings, ["status"], read_status)
    product, is_cancelled = trimmed(rows["produk"]), is_a_time(rows["waktu_batal"])
    content = amounts[["quantity", "amount"]].assign(product=product, variation=trimmed(rows["variasi"]))
    rank = status["progress"].map(_RANKS | {"refund": -1}).astype("int8")
    counts = ~is_cancelled & (~status["progress"].isin(NO_SALE) | amounts["is_refund"])
    description = {
        "waktu": by_meaning(rows, meanings, ["waktu_pesanan"], read_time)["time"],
        "produk": lowercased(product),
        "isi": pd.util.hash_pandas_object(content.fillna({"quantity": 0, "amount": -1}), index=False),
        "omzet": (amounts["amount"] - amounts["returned_amount"]).where(counts).fillna(0).astype("int64"),
        "tahap": rank.mask(is_cancelled | (amounts["returned"] > 0), _RANKS["cancelled"]),
        "final": status["final"],
    }
    return pd.DataFrame(description, copy=False).set_axis(index)
