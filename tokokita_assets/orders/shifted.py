"""Find rows whose cells have shifted, and hide what they may say of a buyer."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tokokita_assets.orders.privacy import CONTACT, FULL_NAME, HIDDEN, may_quote
from tokokita_assets.parsing.columns import as_text, is_in, matches, replaced, without_unused

_READ_AS = {"waktu_pesanan": "time", "jumlah": "quantity", "harga": "price"}
_OF_STATUS = ("status", "progress", "hari", "order")
_PLAIN_WORD = "^[a-z]*$"
_STATUS_WORD = (
    r"(?i)bayar|kirim|batal|proses|selesai|terima|retur|kembali|[tn]unggu|konfirmasi|pesanan|barang|paket|tahan"
    r"|tunda|gagal|siap|lunas|kemas|belum|sedang|tidak|status|order|pay|paid|ship|deliver|cancel|refund|hold"
    r"|review|transit|(ed|ing)\b"
)


def without_details(lines: pd.DataFrame, text_columns: Sequence[str]) -> pd.DataFrame:
    """A shifted row loses its `text_columns`, and its `nilai` unless that is plainly harmless."""
    is_rejected = is_in(lines["kelas"], "rejected")
    shifted = _shifted(lines.loc[is_rejected, [*_READ_AS, *_READ_AS.values(), *_OF_STATUS]])
    hide = matches(lines["nilai"], CONTACT) & ~is_in(lines["kelas"], "superseded")
    shifted = shifted.union(lines.index[hide & is_rejected])
    if len(shifted):
        values = as_text(lines["nilai"][shifted])
        is_harmless = values.str.match(_PLAIN_WORD) | values.map(lambda value: may_quote(value, orders=1))
        hide[shifted[~is_harmless]] = True
    elif not hide.any():
        return lines
    is_shifted = pd.Series(False, lines.index)
    is_shifted[shifted] = True
    hidden = {name: replaced(lines[name], is_shifted, "") for name in text_columns}
    hidden["nilai"] = replaced(lines["nilai"], hide, HIDDEN)
    # Parquet would store a category that no row has.
    return lines.assign(**{name: without_unused(column) for name, column in hidden.items()})


def _shifted(rejected: pd.DataFrame) -> "pd.Index[Any]":
    """Those with a name or a contact where a number belongs, or with two cells that make no sense."""
    if rejected.empty:
        return rejected.index
    is_unknown = is_in(rejected["progress"], "") & matches(rejected["status"], r"\S")
    senseless, personal = is_unknown.astype(int), is_unknown & matches(rejected["status"], CONTACT)
    if is_unknown.any():
        orders = rejected.groupby(["hari", "status"])["order"].transform("nunique")
        is_a_name = matches(rejected["status"], FULL_NAME) & ~matches(rejected["status"], _STATUS_WORD)
        personal |= is_unknown & is_a_name & (orders == 1)
    for cell, value in _READ_AS.items():
        if (is_unread := rejected[value].isna()).any():
            senseless += is_unread & matches(rejected[cell], r"\S")
            personal |= is_unread & matches(rejected[cell], f"{FULL_NAME}|{CONTACT}")
    return rejected.index[personal | (senseless > 1)]
