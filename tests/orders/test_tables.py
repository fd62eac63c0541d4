"""The tables, and the names that they group by."""

import subprocess
import sys

import pandas as pd
import pytest

from tests.shop import DAY, HEADER, SHARED, line
from tokokita_assets import read_gold
from tokokita_assets.lake.clean import read_clean
from tokokita_assets.orders.tables import TABLES, bridge


def rows(shop, by):
    return read_gold(by=by, home=shop.root).iloc[:, 1:].to_numpy().tolist()


def test_products_group_by_sku_else_by_name_and_variation(shop):
    names = [
        ("Jaket Denim", "L", "JKT-1"),
        ("JAKET MURAH", "", "jkt-1"),
        ("Kaos", "Merah", ""),
        ("KAOS", "merah", ""),
    ]
    names += [
        ("Kaos", "Biru", ""),
        ("Jaket Lama", "", "OLD"),
        ("jaket  toko", "XL", ""),
        ("Jaket Toko", "", "JKT-2"),
    ]
    lines = [
        f"{line(n, product=product)},{variation},{sku}" for n, (product, variation, sku) in enumerate(names)
    ]
    shop.drop(f"pesanan_{DAY}.csv", "\n".join([f"{HEADER},variasi,sku", *lines, ""]))
    shop.build()
    assert [row[:2] for row in rows(shop, "sku")] == [
        ["JKT-1", 2], ["JKT-2", 1], ["Kaos (Biru)", 1], ["Kaos (Merah)", 2], ["OLD", 1], ["jaket toko (XL)", 1],
    ]  # fmt: skip
    shop.configure('[products]\nold = "JKT-1"\n"Jaket Toko" = "JKT-1"\n"kaos - biru" = "KAOS-B"')
    shop.build()
    assert [row[:2] for row in rows(shop, "sku")] == [
        ["JKT-1", 4],
        ["JKT-2", 1],
        ["KAOS-B", 1],
        ["Kaos (Merah)", 2],
    ]


def test_a_source_can_have_a_name_and_a_city(shop):
    shop.drop(f"kasir/pesanan_{DAY}.csv", [line("A", city=""), line("B", city="Singapore"), line("C")])
    shop.build()
    assert rows(shop, "province") == [["Jawa Barat", 1, 1000], ["Tidak Diketahui", 2, 2000]]
    shop.configure('[sources.kasir]\nname = "Toko Sleman"\ncity = "sleman"')
    shop.build()
    assert shop.gold() == ["Bogor,1,1000", "Kab. Sleman,1,1000", "Singapore,1,1000"]
    assert rows(shop, "source") == [["Toko Sleman", 3, 3000]]
    assert rows(shop, "province")[0] == ["DI Yogyakarta", 1, 1000]


@pytest.mark.parametrize("by", TABLES)
def test_a_table_has_its_columns_with_no_days_and_with_no_sales(shop, by):
    columns = [column.name for column in TABLES[by].columns]
    assert list(read_gold(by=by, home=shop.root)) == columns
    shop.drop_day(DAY, [])
    shop.drop_day("2026-11-03", [line(day="2026-11-03", status="batal")])
    assert shop.build() == {}
    assert read_gold(by=by, home=shop.root).to_dict("list") == dict.fromkeys(columns, [])  # noqa: RUF024


def test_listing_the_stages_loads_no_pandas():
    code = "import sys, tokokita_assets.lake.audits; sys.exit(bool({'pandas', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(
    not (SHARED / "real").exists(), reason="the real shop's exports are not part of the project"
)
def test_the_real_month_through_the_built_in_layout(shop):
    shop.configure('[layouts.shopee]\norder_id = "order_id"\nproduct = "product_category"')
    shop.drop("shopee_2024-09.xlsx", (SHARED / "real/shopee_2024-09.xlsx").read_bytes())
    assert shop.build() == {}
    cities = read_gold(home=shop.root)
    days = cities.groupby("tanggal").agg({"kota": "size", "jumlah_pesanan": "sum", "omzet": "sum"})
    expected = pd.read_csv(SHARED / "real/shopee_2024-09_expected_after_returns.csv", index_col=0)
    assert days.to_numpy().tolist() == expected.to_numpy().tolist()
    assert cities["jumlah_pesanan"].sum() == 963
    assert {read_gold(by=by, home=shop.root)["omzet"].sum() for by in TABLES} == {64_682_500}
    assert (
        read_gold(by="province", home=shop.root).groupby("provinsi")["omzet"].sum()["Jawa Barat"]
        == 15_254_000
    )

    clean = read_clean(shop.home, shop.states().known_days)
    assert (clean["kota"].nunique(), clean["jumlah_retur"].sum()) == (202, 15)
    assert "Tidak Diketahui" not in set(clean["provinsi"])
    assert (bridge(clean).loc[0, ["cancelled", "returned"]] // 10_000).tolist() == [10_465_900, 360_000]
