"""Small exports in several layouts. Amounts are in thousands of rupiah, and days are in November 2026."""

from typing import NamedTuple

from tests.shop import HEADER

TILL = """[layouts.till]
order_id = "Struk"
time = "Tanggal"
time_format = "%d/%m/%Y"
product = "Barang"
quantity = "Qty"
unit_price = "Harga"
repeats = "real"
"""


class Order(NamedTuple):
    id: object
    time: str
    amount: int
    status: str | None = None


def nov(day):
    return day if isinstance(day, str) else f"2026-11-{day:02}"


def order(number, day, amount=10, status=None, at="12:00"):
    return Order(number, f"{nov(day)} {at}", amount, status)


def orders(first, last, amount=10, a_day=1):
    return [
        order(day * 100 + n, day, amount, at=f"{6 + n:02}:30")
        for day in range(first, last + 1)
        for n in range(a_day)
    ]


def _text(header, rows):
    return "\n".join([header, *rows]) + "\n"


def native(*them):
    return _text(
        HEADER, (f"{it.id},{it.time},Bogor,Kaos,1,{it.amount}000,{it.status or 'dibayar'}" for it in them)
    )


def shopee(*them):
    header = (
        "No. Pesanan,Status Pesanan,Waktu Pesanan Dibuat,Nama Produk,Jumlah,Total Harga Produk,Kota/Kabupaten"
    )
    return _text(
        header,
        (f"SP{it.id},{it.status or 'Perlu Dikirim'},{it.time},Kaos,1,{it.amount}.000,Bogor" for it in them),
    )


def tiktok(*them):
    header = "Order ID,Order Status,Created Time,Product Name,Quantity,SKU Subtotal After Discount,Regency and City"
    return _text(
        header,
        (f"58{it.id:015}1,{it.status or 'Shipped'},{it.time},Kaos,1,{it.amount}000,Bogor" for it in them),
    )


def lazada(*them):
    header = "orderNumber,status,createTime,itemName,paidPrice,shippingCity"
    return _text(
        header, (f"9{it.id},{it.status or 'confirmed'},{it.time},Kaos,{it.amount}000,Bogor" for it in them)
    )


def shopify(*them):
    header = "Name,Financial Status,Created at,Lineitem name,Lineitem quantity,Lineitem price,Lineitem discount,Shipping City,Cancelled at"
    return _text(
        header, (f"#{it.id},{it.status or 'paid'},{it.time},Kaos,1,{it.amount}000.00,0,Bogor," for it in them)
    )


def till(day, amounts, first=1):
    """Receipts are numbered from 1 each day, and have a date but no time."""
    date = "/".join(reversed(nov(day).split("-")))
    rows = (f"{number};{date};Menu {amount};1;{amount}000" for number, amount in enumerate(amounts, first))
    return _text("Struk;Tanggal;Barang;Qty;Harga", rows)


def save(shop, name, day, text, at="08:00"):
    return shop.drop(name, text, saved=f"{nov(day)}T{at}")


def revenue(shop, *days):
    """Each day's gold in thousands, or None where it has none."""
    golds = (shop.gold(nov(day)) for day in days)
    return [
        gold if gold is None else sum(int(row.rpartition(",")[2]) for row in gold) // 1000 for gold in golds
    ]


def built(shop, *days):
    assert shop.build() == {}
    return revenue(shop, *days)


def move(shop, name, to):
    (shop.home.inbox / to).parent.mkdir(parents=True, exist_ok=True)
    (shop.home.inbox / name).rename(shop.home.inbox / to)


def sources(shop):
    return [source.name for source in shop.states().snapshot.sources()]
