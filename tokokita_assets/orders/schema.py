"""Every table's columns, defined once for the stored files and for Dagster's schemas and lineage."""

from typing import NamedTuple

from tokokita_assets.orders.fields import FIELDS


class Column(NamedTuple):
    name: str
    type: str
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
)

_CLASSED_BY = ("id_pesanan", "waktu_pesanan", "jumlah", "harga", "diskon", "status", "waktu_batal", "cacat")
CLEAN = (
    Column("sumber", "text", "Source", ("sumber",)),
    Column("berkas", "text", "File", ("berkas",)),
    Column("baris", "integer", "Row number", ("baris",)),
    Column("id_pesanan", "text", "Order id", ("id_pesanan",)),
    Column("urutan", "integer", "Number of the order within the day", ("sumber", "id_pesanan")),
    Column("waktu_pesanan", "timestamp", "Order time on the shop's clock", ("waktu_pesanan",)),
    Column("kota", "text", "City, under its standard name", ("kota",)),
    Column("produk", "text", "Product", ("produk",)),
    Column("variasi", "text", "Variation", ("variasi",)),
    Column("jumlah", "integer", "Quantity; empty unless the line is valid", ("jumlah",)),
    Column("omzet", "decimal", "The line's amount; empty unless it is valid", ("jumlah", "harga", "diskon")),
    Column("kelas", "text", "Class: " + ", ".join(CLASSES), _CLASSED_BY),
    Column("alasan", "text", "Why the row is set aside", _CLASSED_BY),
    Column("nilai", "text", "The value that set it aside", _CLASSED_BY),
)

SET_ASIDE = ("sumber", "berkas", "baris", "id_pesanan", "kelas", "alasan", "nilai")


def summary_columns(key: str) -> tuple[Column, ...]:
    """A gold table that groups by the clean column `key`."""
    grouped = next(column for column in CLEAN if column.name == key)
    units = Column("jumlah_unit", "integer", "Units sold", ("jumlah",))
    return (
        Column("tanggal", "date", "Day", ("waktu_pesanan",)),
        grouped._replace(made_from=(key,)),
        Column("jumlah_pesanan", "integer", "Distinct orders", ("urutan",)),
        *([units] if key == "produk" else []),
        Column("omzet", "decimal", "Revenue before shipping, order-level vouchers and fees", ("omzet",)),
    )
