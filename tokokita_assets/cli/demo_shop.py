"""A seeded month of an invented shop, as its own day files and as three marketplaces export it."""

import csv
import io
import random
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import xlsxwriter

from tokokita_assets.days import ONE_DAY, days_between

MONTH = days_between(date(2026, 11, 1), date(2026, 11, 30))
RESTATED_DAY = date(2026, 11, 27)
LATER_EXPORT = "shopee/Order.all.20261124_20261130.xlsx"
SOURCE_NAMES = {
    "native": "Toko sendiri",
    "shopee": "Shopee",
    "tiktok": "TikTok Shop",
    "tokopedia": "Tokopedia",
}

_REFERENCE_DAY = date(2026, 11, 2)
_REFERENCE_ROWS = """\
TK-1001,2026-11-02 08:15:00,Jakarta,Kemeja Batik,2,160000,selesai
TK-1002,2026-11-02 09:40:00,Bandung,Sepatu Kanvas,1,175000,selesai
TK-1003,2026-11-02 11:05:00,Surabaya,Kopi Gayo 250g,2,49000,dikirim
TK-1002,2026-11-02 09:40:00,Bandung,Sepatu Kanvas,1,175000,selesai
TK-1004,2026-11-02 13:30:00,Medan,Tas Rotan,-1,120000,selesai
TK-1005,2026-11-02 16:20:00,Jakarta,Jaket Denim,1,250000,dibayar
TK-1006,2026-11-02 20:45:00,Semarang,Topi Rajut,1,,selesai"""
_EXPORTED_AT = datetime(2026, 12, 1, 8)
# Both are listed from the most to the least common.
_CITIES = (
    "Kota Jakarta Selatan", "Kota Bandung", "Kota Surabaya", "Kab. Bogor", "Kota Jakarta Timur",
    "Kota Bekasi", "Kab. Tangerang", "Kota Depok", "Kota Medan", "Kota Semarang", "Kab. Sleman",
    "Kota Makassar", "Kota Denpasar", "Kab. Bandung", "Kota Palembang", "Kota Malang", "Kota Bogor",
    "Kota Balikpapan",
)  # fmt: skip
_PRICES = {
    "Kopi Gayo 250g": 49_000, "Kemeja Batik": 160_000, "Sambal Roa 150g": 35_000, "Kaos Polos": 65_000,
    "Sepatu Kanvas": 175_000, "Tas Rotan": 120_000, "Keripik Tempe": 18_500, "Topi Rajut": 45_000,
    "Jaket Denim": 250_000, "Teh Melati 100g": 22_000, "Sarung Tenun": 210_000, "Lilin Aromaterapi": 39_900,
}  # fmt: skip
SKUS = {name: "-".join(word[:4].upper() for word in name.split()[:2]) for name in _PRICES}
_SOLD_BY_SIZE = ("Kemeja Batik", "Sepatu Kanvas", "Jaket Denim")
_HOURS = (2, 1, 1, 1, 1, 2, 3, 5, 7, 8, 9, 10, 13, 11, 9, 8, 8, 9, 10, 13, 15, 13, 8, 4)

Row = dict[str, str]


class SampleFile(NamedTuple):
    content: bytes
    saved_at: datetime


class _Line(NamedTuple):
    number: int
    at: datetime
    city: str
    product: str
    quantity: int
    cancelled: bool
    returned: int

    @property
    def list_price(self) -> int:
        return _PRICES[self.product]

    @property
    def price(self) -> int:
        """The marketplaces have a fifth off on 11.11."""
        return self.list_price * 4 // 5 if self.at.day == 11 else self.list_price


def sample_files() -> dict[str, SampleFile]:
    rng = random.Random(2026)
    files = {
        f"pesanan_{day}.csv": SampleFile(_day_file(rng, day), datetime.combine(day + ONE_DAY, time(0, 30)))
        for day in MONTH
    }
    shopee, tiktok, tokopedia = (
        [line for day in MONTH if day > _REFERENCE_DAY for line in _lines(rng, day, usual)]
        for usual in (34, 20, 9)
    )
    descriptions = {name: f"{name}." for name in _tiktok(tiktok[0])}
    title = [["Nama Toko", "TokoKita"], ["Tanggal:", "Dari 03-11-2026 Hingga 30-11-2026"], [], []]
    exports = {
        "shopee/Order.all.20261103_20261130.xlsx": _workbook("orders", _table([*map(_shopee, shopee)])),
        "tiktok/Semua pesanan-2026-12-01-08_00.csv": _csv(_table([descriptions, *map(_tiktok, tiktok)])),
        "tokopedia/Tokopedia_Order_20261103-20261130.xlsx": _workbook(
            "Laporan Penjualan", title + _table([*map(_tokopedia, tokopedia)])
        ),
    }
    files |= {name: SampleFile(content, _EXPORTED_AT) for name, content in exports.items()}
    later = _workbook("orders", _table([*map(_shopee, _with_a_return(shopee))]))
    return files | {LATER_EXPORT: SampleFile(later, _EXPORTED_AT + timedelta(days=2))}


def _with_a_return(lines: Sequence[_Line]) -> list[_Line]:
    """The last week again, two days later: the day's largest sale has come back."""
    sold = (
        line for line in lines if line.at.date() == RESTATED_DAY and not (line.cancelled or line.returned)
    )
    largest = max(sold, key=lambda line: line.quantity * line.price)
    week = (line for line in lines if line.at.day >= 24)
    return [line._replace(returned=line.quantity) if line is largest else line for line in week]


def _lines(rng: random.Random, day: date, usual: int) -> Iterator[_Line]:
    # Weekends, the 11.11 sale and payday.
    demand = (1.25 if day.weekday() >= 5 else 1) * (2.8 if day.day == 11 else 1.4 if day.day >= 25 else 1)
    hours = sorted(rng.choices(range(24), _HOURS, k=round(usual * demand * rng.uniform(0.85, 1.15))))
    for number, hour in enumerate(hours, 1):
        at = datetime.combine(day, time(hour, rng.randrange(60), rng.randrange(60)))
        city, cancelled = _popular(rng, _CITIES), rng.random() < 0.08
        for product in dict.fromkeys(
            _popular(rng, list(_PRICES)) for _ in range(rng.choice([1, 1, 1, 2, 2, 3]))
        ):
            returned = not cancelled and product in _SOLD_BY_SIZE and rng.random() < 0.06
            yield _Line(
                number, at, city, product, rng.choice([1, 1, 1, 1, 2, 2, 3]), cancelled, int(returned)
            )


def _popular(rng: random.Random, names: Sequence[str]) -> str:
    return rng.choices(names, [1 / (place + 2) for place in range(len(names))])[0]


def _day_file(rng: random.Random, day: date) -> bytes:
    """Typed by hand, with the slips that people make."""
    rows = [
        {
            "id_pesanan": f"TK-{day:%m%d}-{line.number:03}",
            "waktu_pesanan": str(line.at),
            "kota": rng.choice([line.city, line.city.removeprefix("Kota "), line.city.upper()]),
            "produk": line.product,
            "jumlah": str(line.quantity),
            "harga_satuan": str(line.list_price),
            "status": "batal" if line.cancelled else "selesai",
        }
        for line in _lines(rng, day, 30)
    ]
    if rng.random() < 0.3:
        column, slip = rng.choice([("jumlah", "0"), ("harga_satuan", ""), ("waktu_pesanan", "kemarin")])
        min(rows, key=lambda row: int(row["harga_satuan"]))[column] = slip
    table = _table(rows + rng.sample(rows, rng.randrange(2)))
    return _csv([table[0], *csv.reader(_REFERENCE_ROWS.splitlines())] if day == _REFERENCE_DAY else table)


def _dotted(amount: int) -> str:
    return f"{amount:,}".replace(",", ".")


def _shopee(line: _Line) -> Row:
    return {
        "No. Pesanan": f"{line.at:%y%m%d}S{line.number:03}KITA",
        "Status Pesanan": "Batal" if line.cancelled else "Selesai",
        "Waktu Pesanan Dibuat": f"{line.at:%Y-%m-%d %H:%M}",
        "Nama Produk": line.product,
        "Nomor Referensi SKU": SKUS[line.product],
        "Harga Awal": _dotted(line.list_price),
        "Harga Setelah Diskon": _dotted(line.price),
        "Jumlah": str(line.quantity),
        "Returned quantity": str(line.returned),
        "Total Harga Produk": _dotted(line.price * line.quantity),
        "Kota/Kabupaten": line.city.upper(),
    }


def _tiktok(line: _Line) -> Row:
    return {
        "Order ID": f"5800000{line.at:%Y%m%d}{line.number:03}",
        "Order Status": "Canceled" if line.cancelled else "Completed",
        "Seller SKU": SKUS[line.product],
        "Product Name": line.product,
        "Quantity": str(line.quantity),
        "Sku Quantity of return": str(line.returned),
        "SKU Subtotal Before Discount": "IDR " + _dotted(line.list_price * line.quantity),
        "SKU Seller Discount": "IDR " + _dotted((line.list_price - line.price) * line.quantity),
        "SKU Subtotal After Discount": "IDR " + _dotted(line.price * line.quantity),
        "Created Time": f"{line.at:%d/%m/%Y %H:%M:%S}",
        "Regency and City": line.city,
    }


def _tokopedia(line: _Line) -> Row:
    return {
        "Nomor Invoice": f"INV/{line.at:%Y%m%d}/MPL/{line.number:04}",
        "Tanggal Pembayaran": f"{line.at:%d-%m-%Y %H:%M:%S}",
        "Status Terakhir": "Dibatalkan Pembeli" if line.cancelled else "Pesanan Selesai",
        "Nama Produk": line.product,
        "Nomor SKU": SKUS[line.product],
        "Jumlah Produk Dibeli": str(line.quantity),
        "Harga Awal (IDR)": str(line.list_price),
        "Harga Jual (IDR)": str(line.price),
        "Kota": line.city,
    }


def _table(rows: Sequence[Row]) -> list[list[str]]:
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _csv(rows: Sequence[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _workbook(title: str, rows: Sequence[Sequence[str]]) -> bytes:
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": _EXPORTED_AT})  # The same bytes every time.
        sheet = workbook.add_worksheet(title)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return data.getvalue()
