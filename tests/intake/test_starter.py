"""The block that is printed for an unknown header gives the right figure as it stands, or none."""

import re

import pytest

from tests.intake.reading import refused, xlsx
from tests.shop import BUYER, DAY, HEADER, line


def block_of(message):
    return message[message.index("[layouts.") : message.index("\nwith a column's name")]


def till(columns, *amounts):
    """Kaos: 2 at 50,000. Topi: 1 at 30,000, in the same order. Then Kaos again: 1 at 50,000."""
    starts = [f"N1,{DAY},10:00,Bogor,Kaos,2", f"N1,{DAY},10:00,Bogor,Topi,1", f"N2,{DAY},11:00,Bogor,Kaos,1"]
    rows = [f"{start},{BUYER},{amount}" for start, amount in zip(starts, amounts, strict=True)]
    return "\n".join([f"No Nota,Tanggal,Jam,Kota,Barang,Qty,Pembeli,{columns}", *rows, ""])


RIGHT = {
    "unit price": (till("Harga", "50000", "30000", "50000"), 180_000),
    "net subtotal": (
        till("Harga,Diskon,Subtotal", "50000,10000,90000", "30000,0,30000", "50000,,50000"),
        170_000,
    ),
    "gross subtotal": (
        till("Harga,Subtotal,Diskon", "50000,100000,10000", "30000,30000,0", "50000,50000,0"),
        170_000,
    ),
    "gross and net": (
        till("Subtotal,Diskon,Total", "100000,10000,90000", "30000,0,30000", "50000,0,50000"),
        170_000,
    ),
    "discount alone": (till("Harga,Diskon", "50000,10000", "30000,0", "50000,0"), 170_000),
    "percent with a total": (
        till("Harga,Diskon %,Total", "50000,10,90000", "30000,0,30000", "50000,0,50000"),
        170_000,
    ),
    "money named Jumlah": (till("Jumlah", "100000", "30000", "50000"), 180_000),
    "total alone": (till("Total Harga (Rp)", "100.000", "30.000", "50.000"), 180_000),
    "a total named Harga": (till("Harga", "100000", "30000", "50000"), 180_000),
    "order total on each line": (till("Harga,Total", "50000,139000", "30000,139000", "50000,59000"), 180_000),
    "order total on one line": (till("Harga,Subtotal", "50000,130000", "30000,", "50000,50000"), 180_000),
    "total with tax": (
        till("Harga,Subtotal,Total", "50000,100000,111000", "30000,30000,33300", "50000,50000,55500"),
        180_000,
    ),
}
DOUBTFUL = {
    "percent": till("Harga,Diskon", "50000,10%", "30000,0%", "50000,0%"),
    "order's discount": till("Harga,Diskon", "50000,5000", "30000,5000", "50000,0"),
    "before or after": till("Subtotal,Diskon", "100000,10000", "30000,0", "50000,0"),
    "order total alone": till("Total", "130000", "130000", "50000"),
    "two totals": till("Subtotal,Total", "100000,90000", "30000,30000", "50000,50000"),
}


@pytest.mark.parametrize("case", RIGHT)
def test_the_printed_block_gives_the_right_figure(shop, case):
    content, revenue = RIGHT[case]
    shop.drop("kasir.csv", content)
    message = str(shop.build()["kasir.csv"])
    assert BUYER not in message
    assert "nearest" not in message
    shop.configure(block_of(message))
    assert shop.build() == {}
    assert shop.gold() == [f"Bogor,2,{revenue}"]


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_doubtful_amount_is_left_to_the_user(case):
    block = block_of(refused(DOUBTFUL[case]))
    assert 'line_total = "?"' in block
    assert "unit_price" not in block
    assert "(line_total)" in refused(DOUBTFUL[case], block) or "my_export_2" in refused(DOUBTFUL[case], block)


def test_a_line_total_is_preferred_also_under_a_header_in_two_rows():
    rows = ["No Nota,Tanggal,Rincian,,,", ",,Barang,Qty,Harga,Subtotal", ["N1", DAY, "Kaos", 2, 5000, 10_000]]
    block = block_of(refused(xlsx(rows)))
    assert 'line_total = "Subtotal"' in block
    assert 'order_id = "No Nota"' in block
    assert "unit_price" not in block


def test_the_files_own_statuses_are_listed_but_no_value_of_one_order(shop):
    statuses = ["Lunas", "Batal", "Void", "Void", "Tempo", "Tempo", BUYER]
    rows = [f"N{n},{DAY},Bogor,Kaos,1000,{status}" for n, status in enumerate(statuses)]
    shop.drop("kasir.csv", "\n".join(["No Nota,Tanggal,Kota,Barang,Subtotal,Status", *rows, rows[-1], ""]))
    block = block_of(str(shop.build()["kasir.csv"]))
    assert re.search(
        r'counted = \["Lunas"\]\ncancelled = \["Batal"\]\n#.*\["Void", "Tempo"\]\n#.*row 8\n', block
    )
    assert BUYER not in block
    shop.configure(
        block.replace('["Lunas"]', '["Lunas", "Tempo"]').replace('["Batal"]', f'["Batal", "Void", "{BUYER}"]')
    )
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,3,3000"]


SHOPEE = "No. Pesanan,Status Pesanan,Waktu Pesanan Dibuat,Nama Produk,Jumlah,Total Harga Produk,Kota/Kabupaten,Total Pembayaran"


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("Total Harga Produk", "Total Harga Produk (Rp)", "line_total"),
        ("Total Harga Produk", "Subtotal Produk", "line_total"),
        ("Kota/Kabupaten", "Kota", "city"),
        ("No. Pesanan", "order_id", "order_id"),
        ("Waktu Pesanan Dibuat", "Tanggal Pesanan", "time"),
    ],
)
def test_a_near_miss_gets_only_the_key_that_differs_and_older_files_are_still_read(shop, old, new, key):
    shop.drop("old.csv", f"{SHOPEE}\nA,Selesai,2026-11-01 08:00,Kaos,2,10.000,Bogor,19.000\n")
    shop.drop("new.csv", f"{SHOPEE.replace(old, new)}\nB,Selesai,{DAY} 08:00,Kaos,2,50.000,Bogor,59.000\n")
    block = block_of(str(shop.build()["new.csv"]))
    assert [row.split()[0] for row in block.splitlines()] == ["[layouts.shopee]", key]
    shop.configure(block)
    assert shop.build() == {}
    assert (shop.gold("2026-11-01"), shop.gold()) == (["Bogor,1,10000"], ["Bogor,1,50000"])


def test_an_orders_total_never_stands_in_for_a_missing_amount():
    content = (
        f"{SHOPEE.replace('Total Harga Produk', 'Catatan')}\nA,Selesai,{DAY} 08:00,Kaos,2,,Bogor,19.000\n"
    )
    assert block_of(refused(content)).endswith('"?"]')


def test_a_file_with_no_city_is_offered_the_optional_key(shop):
    shop.drop("x.csv", f"{HEADER}\n{line()}\n".replace(",kota", "").replace(",Bogor", ""))
    shop.configure("[layouts.native]\n" + re.search("optional = .*", str(shop.build()["x.csv"]))[0])
    assert shop.build() == {}
    assert shop.gold()[0].endswith(",1,1000")


def test_a_till_that_shares_the_native_names_gets_a_layout_with_its_discount():
    content = (
        f"No Nota,waktu_pesanan,kota,produk,jumlah,harga_satuan,diskon\nN1,{DAY},Bogor,Kaos,2,5000,1000\n"
    )
    block = block_of(refused(content))
    assert block.startswith("[layouts.my_export]")
    assert 'discount = "diskon"' in block


def test_an_unknown_header_is_told_what_no_layout_can_do_without():
    message = refused("No Nota,Kota,Barang,Qty\nN1,Bogor,Kaos,2\n")
    assert "seems to lack a column for the order time (time), the price (line_total)" in message


def test_an_export_that_was_stripped_of_columns_is_told_their_names():
    message = refused(
        "order_id,Status Pesanan,Jumlah,Returned quantity,Kota/Kabupaten\nA,Selesai,1,0,Bogor\n"
    )
    assert '"Waktu Pesanan Dibuat" (time)' in message
    assert '"Total Harga Produk" (line_total)' in message


def test_names_in_a_first_row_are_never_quoted():
    message = refused(f"{BUYER},Jalan Mawar,Bogor\nA1,{DAY},1000\n")
    assert BUYER not in message
    assert "Mawar" not in message
