import csv
import io
import re
import tomllib
from decimal import Decimal

import pytest

from tests.shop import DAY, SHARED, TESTS
from tokokita_assets import read_gold
from tokokita_assets.layouts import built_in_tables

KASIR = """
[layouts.kasir]
order_id = "No Nota"
time = "Tanggal"
time_format = "%d/%m/%Y %H:%M"
city = "Kota"
product = "Barang"
unit_price = "Harga"
status = "Status"
counted = ["Lunas*"]
cancelled = ["Lunas (retur)"]
decimal = ","
repeats = "real"
"""
TILL = "No Nota;Tanggal;Kota;Barang;Harga;Status\n" + "".join(
    f"1;02/11/2026 10:00;Bogor;Kaos;1.250,5;{status}\n"
    for status in ("Lunas", "Lunas tunai", "Lunas (retur)")
)
REAL_SHOP = """
[layouts.toko]
order_id = "order_id"
time = "Waktu Pesanan Dibuat"
time_format = "%Y-%m-%d %H:%M"
city = "Kota/Kabupaten"
product = "product_category"
quantity = "Jumlah"
line_total = "Total Harga Produk"
status = "Status Pesanan"
counted = ["Selesai"]
cancelled = ["Batal"]
decimal = ","
repeats = "real"
"""


def test_a_declared_layout_reads_a_file_that_was_refused(shop):
    shop.drop("kasir.csv", TILL)
    message = str(shop.build()["kasir.csv"])
    suggested = tomllib.loads(message[message.index("[layouts.") : message.index("\nwith a column")])
    assert suggested["layouts"]["my_export"].items() >= {"order_id": "No Nota", "unit_price": "Harga"}.items()
    shop.configure(KASIR)
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,2501"]
    assert set(shop.clean()["sumber"]) == {"kasir"}


def test_the_nearest_layout_is_named_with_what_it_lacks(shop):
    shop.drop("x.csv", "No. Pesanan,Status Pesanan,Nama Produk,Jumlah,Kota/Kabupaten\n")
    cause = shop.build()["x.csv"].cause
    assert (
        'nearest is shopee, but it lacks the columns "Waktu Pesanan Dibuat" (time), "Total Harga Produk"'
        in cause
    )


def test_a_line_discount_is_taken_off(shop):
    header = (
        "Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem discount,"
    )
    rows = [
        f"#{n},paid,{DAY} 10:00:00 +0700,2,Kaos,1250.00,{discount},Bogor,\n"
        for n, discount in enumerate(["500.50", "", "9999"])
    ]
    shop.drop("export.csv", header + "Shipping City,Cancelled at\n" + "".join(rows))
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,2,4499.5"]
    assert shop.clean()["alasan"].tolist() == ["", "", "bad_discount"]


def test_the_csv_form_of_an_export_with_a_description_row_keeps_its_first_order(shop):
    header = "Order ID,Order Status,Product Name,Quantity,SKU Subtotal After Discount,Created Time,Regency and City"
    shop.drop(
        "x.csv",
        f"\ufeff{header}\n570000000000000001\t,Shipped,Topi,2,IDR 55.000,02/11/2026 18:00:00\t,Bantul Regency\n",
    )
    assert shop.build() == {}
    assert shop.gold() == ["Kab. Bantul,1,55000"]


def test_the_documented_woocommerce_layout(shop):
    page = (TESTS.parent / "docs/layouts.md").read_text()
    shop.configure(re.search(r"```toml\n(\[layouts\.woocommerce\].*?)```", page, re.S)[1])
    header = "Order Number,Order Status,Order Date,City (Shipping),Item Name,Quantity (- Refund),Item Cost"
    shop.drop(
        "woo.csv",
        f"{header}\n7,Completed,{DAY} 13:45,Bogor,Kaos,2,80000\n8,Cancelled,{DAY} 14:00,Bogor,Kaos,1,5\n",
    )
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,160000"]


def test_no_marketplace_is_named_in_the_pipelines_code():
    package = TESTS.parent / "tokokita_assets"
    code = "".join(path.read_text().lower() for path in package.rglob("*.py") if "demo" not in path.name)
    assert [name for name in built_in_tables() if name != "native" and name in code] == []


@pytest.mark.skipif(
    not (SHARED / "real").exists(), reason="the real shop's exports are not part of the project"
)
def test_a_real_shops_month(shop):
    shop.configure(REAL_SHOP)
    for name in ("shopee_2024-09.xlsx", "shopee_2024-12_no_time_column.xlsx"):
        shop.drop(name, (SHARED / "real" / name).read_bytes())
    result = shop.cli("run", status=1)
    assert "shopee_2024-12_no_time_column.xlsx: its header fits no layout" in result.stderr
    assert '"Waktu Pesanan Dibuat" (time), "Total Harga Produk" (line_total)' in result.stderr

    gold = read_gold(home=shop.root)
    totals = {
        str(day.date()): (len(rows), rows["jumlah_pesanan"].sum(), rows["omzet"].sum())
        for day, rows in gold.groupby("tanggal")
    }
    _, *expected = csv.reader(io.StringIO((SHARED / "real/shopee_2024-09_expected.csv").read_text()))
    assert totals == {
        day: (int(cities), int(orders), Decimal(revenue)) for day, cities, orders, revenue in expected
    }
    assert (len(shop.gold_files()), gold["jumlah_pesanan"].sum(), gold["omzet"].sum()) == (
        30,
        967,
        65_042_500,
    )
    assert gold.groupby("kota")["jumlah_pesanan"].sum()[["Kab. Bogor", "Bogor"]].tolist() == [63, 11]
