"""The columns of raw and clean, for the stored files and for Dagster's schemas and lineage."""

from typing import Literal, NamedTuple

from tokokita_assets.orders.fields import FIELDS


class Column(NamedTuple):
    name: str
    type: Literal["text", "integer", "number", "decimal", "date", "timestamp", "boolean"]
    """A decimal is money. In a frame it is held as whole ten-thousandths."""
    description: str
    made_from: tuple[str, ...] = ()


CLASSES = ("valid", "superseded", "rejected", "duplicate", "cancelled")
UNKNOWN = "Tidak Diketahui"

RAW = (
    Column("sumber", "text", "Source: the inbox subfolder, or the layout's name"),
    Column("berkas", "text", "File, relative to the inbox"),
    Column("baris", "integer", "Row number, as a spreadsheet shows it"),
    *(Column(field.name, "text", field.description) for field in FIELDS),
    Column("cacat", "text", "Why the row's cells could not be lined up with the header"),
    Column(
        "pembeda", "text", "Unknown columns in which the row differs from a line like it; never their values"
    ),
    Column("versi", "integer", "Number of the order's version within the day"),
    Column("pengembalian", "boolean", "Whether the row is a refund"),
    Column("makna", "text", "Which of the ledger's stored meanings the text is read with"),
)

_CLASSED_BY = ("id_pesanan", "waktu_pesanan", "jumlah", "harga", "diskon", "status", "waktu_batal", "cacat")
_AMOUNT = ("jumlah", "harga", "diskon", "harga_awal", "diskon_penjual", "jumlah_retur")
_MADE_BY_THE_RULES = (
    Column("sumber", "text", "Source, under its display name", ("sumber",)),
    Column("berkas", "text", "File", ("berkas",)),
    Column("baris", "integer", "Row number", ("baris",)),
    Column("id_pesanan", "text", "Order id", ("id_pesanan",)),
    Column("urutan", "integer", "Number of the order within the day; empty for a refund", ("id_pesanan",)),
    Column("waktu_pesanan", "timestamp", "Order time on the shop's clock", ("waktu_pesanan",)),
    Column("kota", "text", "City, under its standard name", ("kota",)),
    Column("produk", "text", "Product", ("produk",)),
    Column("variasi", "text", "Variation", ("variasi",)),
    Column("jumlah", "number", "Units sold, less returns; empty unless valid", ("jumlah", "jumlah_retur")),
    Column("omzet", "decimal", "The line's amount, less returns; empty unless valid", _AMOUNT),
    Column("kelas", "text", "Class: " + ", ".join(CLASSES), _CLASSED_BY),
    Column("alasan", "text", "Why the row is set aside", _CLASSED_BY),
    Column("nilai", "text", "The value that set it aside", _CLASSED_BY),
    Column("provinsi", "text", "The city's province", ("kota",)),
    Column("sku", "text", "SKU, after the shop's aliases", ("sku", "sku_induk", "produk", "variasi")),
    Column(
        "tahap", "text", "unpaid, open, complete, cancelled, returned or refund", ("status", "waktu_batal")
    ),
    Column("jumlah_retur", "number", "Units returned or refunded; empty if none", ("jumlah_retur", "status")),
    Column("harga_daftar", "decimal", "What omzet would be at list price, where that is known", _AMOUNT),
    Column("di_luar_omzet", "decimal", "The amount that is set aside, returned or refunded, if any", _AMOUNT),
)
CLEAN = (
    *_MADE_BY_THE_RULES,
    *(
        Column(field.name, "text", field.description, (field.name,))
        for field in FIELDS
        if field.carried and field.name not in {column.name for column in _MADE_BY_THE_RULES}
    ),
)

SET_ASIDE = ("sumber", "berkas", "baris", "id_pesanan", "kelas", "alasan", "nilai")
NOT_LISTED = "newer_status"
"""Most orders are exported again with a later status, so the set-aside file leaves those rows out."""
