"""Returns, refunds, weights, discounts and currencies, from inbox to gold."""

from decimal import Decimal

import pytest

from tests.shop import DAY, HEADER, line
from tokokita_assets import read_gold
from tokokita_assets.lake.clean import read_clean
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.orders.tables import bridge

SHOPEE = (
    "No. Pesanan,Status Pesanan,Waktu Pesanan Dibuat,Nama Produk,Kota/Kabupaten,Jumlah,Total Harga Produk"
)
TIKTOK = "Order ID,Order Status,Product Name,Quantity,Created Time,Regency and City,SKU Subtotal After Discount,SKU Subtotal Before Discount,SKU Seller Discount"
TILL = """[layouts.till]
order_id = "Nota"
time = "Waktu"
product = "Barang"
quantity = "Qty"
line_total = "Total"
repeats = "real"
"""


def shopee(*rows, more=""):
    """Each row is its status, then its cells from the quantity on."""
    cells = (row.split(",", 1) for row in rows)
    return f"{SHOPEE}{more}\n" + "".join(
        f"S{number},{status},{DAY} 10:00,Gelas,KOTA BOGOR,{rest}\n"
        for number, (status, rest) in enumerate(cells)
    )


def till(*rows):
    return "Nota,Waktu,Barang,Qty,Total\n" + "".join(row.replace("@", DAY) + "\n" for row in rows)


def gold_of(shop, content, settings=""):
    shop.configure(settings)
    shop.drop(f"pesanan_{DAY}.csv", content)
    assert shop.build() == {}
    return shop.gold()


def test_the_bridge_leads_from_all_orders_to_revenue(shop):
    rows = ["Selesai,3,100.000,1,40.000", "Selesai,2,7.000,2,", "Batal,1,20.000,1,", "Belum Bayar,1,3.000,0,"]
    rows += ["Selesai,1,1.000,2,", "Selesai,1,5.000,-,"]
    assert gold_of(shop, shopee(*rows, more=",Returned quantity,Harga Awal")) == ["Bogor,2,71666.6667"]
    clean = shop.clean()
    assert clean["alasan"].tolist() == ["", "all_units_returned", *["cancelled_status"] * 2, "bad_return", ""]
    assert clean["jumlah"].fillna(0).tolist() == [2, 0, 0, 0, 0, 1]
    assert clean["jumlah_retur"].fillna(0).tolist() == [1, 2, 0, 0, 0, 0]
    expected = {"cancelled": 20_000, "unpaid": 3000, "returned": Decimal("40333.3333"), "rejected": 1000}
    facts = shop.state().facts(CLEAN)
    assert {name: getattr(facts, f"{name}_amount") for name in expected} == expected
    expected |= {"all_orders": 136_000, "omzet": Decimal("71666.6667"), "at_list_price": 85_000}
    (row,) = bridge(read_clean(shop.home, [shop.state().day])).to_dict("records")
    assert row == {"sumber": "shopee"} | {name: amount * 10_000 for name, amount in expected.items()}


@pytest.mark.parametrize(
    ("sale", "refund", "gold", "reason"),
    [
        ({}, {}, "Bogor,2,3000", ""),
        ({}, {"status": "retur"}, "Bogor,2,3000", ""),
        ({}, {"status": "", "price": -1000, "product": "KAOS"}, "Bogor,2,3000", ""),
        ({}, {"status": "batal"}, "Bogor,2,4000", "cancelled_status"),
        ({}, {"product": "Topi"}, "Bogor,2,4000", "bad_quantity"),
        ({"status": "retur"}, {"status": "retur"}, "Bogor,1,1000", "bad_quantity"),
    ],
)
def test_a_native_refund_needs_its_sale(shop, sale, refund, gold, reason):
    assert gold_of(shop, [line(quantity=3, **sale), line("B"), line(quantity=-1, **refund)]) == [gold]
    assert shop.clean().set_index("baris")["alasan"][4] == reason


@pytest.mark.parametrize("refund", ["-1,-5000", "-1,5000", "1,-5000", "0,(5.000)"])
def test_a_declared_refund_subtracts_and_makes_no_order(shop, refund):
    assert gold_of(shop, till("1,@,Kopi,2,12000", f"R9,@,Kopi,{refund}"), TILL) == ["Tidak Diketahui,1,7000"]
    assert shop.state().facts(CLEAN).returned_amount == 5000


@pytest.mark.parametrize(
    ("quantities", "price", "units"),
    [
        (["0.125"], "28.000", 0.125), (['"1,5"', '"1,250"'], "28.000", 2.75), (["1.255"], "28000", 1.255),
        (["1.000", "2.000", "3.000"], "28000", 6), (["1.500"], "2.000", 1500), (["1.000"], "2000", 1000),
        (["0.1", "0.2"], "28000", 0.3),
    ],
)  # fmt: skip
def test_a_quantity_is_weighed_or_grouped_as_its_file_shows(shop, quantities, price, units):
    gold_of(
        shop, [line(number, quantity=quantity, price=price) for number, quantity in enumerate(quantities)]
    )
    (row,) = read_gold(by="product", home=shop.root).to_dict("records")
    assert (row["jumlah_unit"], row["omzet"]) == (units, Decimal(str(units)) * int(price.replace(".", "")))


@pytest.mark.parametrize(("discount", "revenue"), [("-20000.00", 80_000), ("20000", 80_000), ("", 100_000)])
def test_only_the_shops_own_discount_comes_off(shop, discount, revenue):
    header = "orderNumber,createTime,shippingCity,itemName,status,paidPrice,unitPrice,sellerDiscountTotal"
    row = f"1,02 Nov 2026 10:00,Bogor,Topi,confirmed,75000.00,100000.00,{discount}"
    assert gold_of(shop, f"{header}\n{row}\n") == [f"Bogor,1,{revenue}"]
    assert gold_of(shop, f"{header}\n{row}\n", '[layouts.lazada]\nunit_price = "paidPrice"') == [
        "Bogor,1,75000"
    ]


def test_a_totals_row_continues_no_order(shop):
    rows = [
        "1,@,Kopi,1,50000",
        ",,Teh,1,20000",
        "1,,Roti,1,30000",
        ",,Total 2/11,3,100000",
        ",,Ongkir,1,9000",
    ]
    assert gold_of(shop, till(*rows), "max_rejected_share = 1\n" + TILL) == ["Tidak Diketahui,1,100000"]


@pytest.mark.parametrize(
    ("currency", "price", "named"),
    [("Rp", "USD 25", "USD"), ("IDR", "$25.00", "$"), ("Rp", "25 €", "€"), ("$", "Rp25.000", "RP"), ("USD", "S$25", "S$")],
)  # fmt: skip
def test_another_currency_is_refused(shop, currency, price, named):
    shop.configure(f'currency = "{currency}"')
    shop.drop_day(DAY, [*map(line, range(20)), line("X", price=price)])
    assert f"amounts in {named}," in shop.build()[DAY].cause


def test_a_dollar_shop_has_one_kind_of_dollar(shop):
    rows = "Nota,Waktu,Barang,Qty,Total,Uang\n" + f"1,{DAY},Kopi,1,$5,USD\n"
    assert gold_of(shop, rows, f'currency = "$"\n{TILL}currency = "Uang"') == ["Tidak Diketahui,1,5"]
    shop.drop(f"pesanan_{DAY}.csv", rows + f"2,{DAY},Kopi,1,$5,SGD\n")
    assert "amounts in SGD" in shop.build()[DAY].cause


@pytest.mark.parametrize("currency", ["Rp", "IDR", "rp."])
@pytest.mark.parametrize(
    "content",
    [
        shopee("Selesai,1,175"),
        shopee("Selesai,1,87.5", "Selesai,1,1.250.000", "Selesai,1,20", "Selesai,1,12.345"),
        f"{TIKTOK}\n1,Completed,Tas,1,02/11/2026 11:00:00,Depok,1.180.000,1.200.000,20\n",
        f"{HEADER}\n{line('A', price=175)}\n{line('B', price=49.5)}\n",
    ],
    ids=["one", "mixed", "discount", "native"],
)
def test_prices_that_lost_their_thousands_are_refused(shop, currency, content):
    shop.configure(f'currency = "{currency}"')
    shop.drop(f"pesanan_{DAY}.csv", content)
    assert shop.build()[DAY].code == "lost_thousands"


@pytest.mark.parametrize(
    ("content", "settings", "revenue"),
    [
        (shopee("Selesai,1,1", "Selesai,1,100", "Selesai,1,75.000"), "", "75101"),
        ([line("A", price=500), line("B", price=250)], "", "750"),
        ([line("A", price=175), line("B", price=49.5)], '[layouts.native]\ndecimal = "."', "224.5"),
        (shopee("Selesai,1,175"), 'currency = "RM"', "175"),
    ],
    ids=["gifts", "cheap goods", "stated mark", "ringgit"],
)
def test_small_prices_that_may_be_right_are_read(shop, content, settings, revenue):
    assert gold_of(shop, content, settings)[0].endswith(f",{revenue}")
