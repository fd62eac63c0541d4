"""The columns that are taken from an export. Layouts, raw, clean and Dagster's schemas follow this list."""

from typing import NamedTuple


class Field(NamedTuple):
    name: str
    """Its column in raw."""
    key: str
    """The layout key that names its column in an export."""
    description: str
    extra: bool = True
    """Whether a file of a built-in layout may lack it. Raw has its column only where a file does."""
    carried: bool = True
    """Whether clean keeps it as text."""


FIELDS = (
    Field("id_pesanan", "order_id", "Order id", extra=False),
    Field("waktu_pesanan", "time", "Order time", extra=False, carried=False),
    Field("kota", "city", "City", extra=False),
    Field("produk", "product", "Product", extra=False),
    Field("variasi", "variation", "Variation", extra=False),
    Field("jumlah", "quantity", "Quantity", extra=False, carried=False),
    Field("harga", "unit_price", "Unit price or line total, as the layout says", extra=False, carried=False),
    Field("diskon", "discount", "Discount on the line", extra=False, carried=False),
    Field("status", "status", "Status", extra=False),
    Field("waktu_batal", "cancelled_at", "When the order was cancelled", extra=False, carried=False),
    Field("sku", "sku", "The shop's code for the product"),
    Field("sku_induk", "parent_sku", "The code for a line that has no SKU of its own", carried=False),
    Field("harga_awal", "list_price", "Price before discounts: of a unit, or of the line", carried=False),
    Field("diskon_penjual", "seller_discount", "What the shop took off the list price", carried=False),
    Field("jumlah_retur", "returned_quantity", "Units that came back", carried=False),
    Field("mata_uang", "currency", "Currency of the amounts", carried=False),
)

FIELD_OF_KEY = {field.key: field.name for field in FIELDS} | {
    "line_total": "harga",
    "list_total": "harga_awal",
}
"""Each layout key that names a column. The two prices can be a unit's or the whole line's."""

TEXT_COLUMNS = (*(field.name for field in FIELDS), "cacat", "pembeda")
"""Every text column that reading a file can give: the fields, and the reader's two notes on a row."""
