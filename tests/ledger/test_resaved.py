"""A copy that has been through a spreadsheet, or is filed elsewhere, is still the same order."""

import pytest

from tests.exports import built, native, nov, order, orders, revenue, save, shopee, shopify
from tests.shop import HEADER, line


def receipts(day=1, count=8):
    return [order(f"00{day}{n}", day, at=f"{8 + n:02}:{n * 7:02}:{n + 11}") for n in range(count)]


def without_zeros(sale):
    return sale._replace(id=sale.id.lstrip("0"))


def as_float(sale):
    return sale._replace(id=f"{float(sale.id)}")


def without_seconds(sale):
    return sale._replace(time=sale.time[:-3])


@pytest.mark.parametrize("resaved", [without_zeros, as_float, without_seconds])
@pytest.mark.parametrize("name", ["toko/a.csv", "toko/a (1).csv", "a.csv"])
def test_a_resaved_copy_counts_once_and_its_correction_stands(shop, resaved, name):
    sold = receipts()
    save(shop, "toko/a.csv", 2, native(sold[0]._replace(status="batal"), *sold[1:]))
    assert built(shop, 1) == [70]
    save(shop, name, 3, native(*map(resaved, [*sold[:-1], sold[-1]._replace(amount=500)])))
    assert built(shop, 1) == [570]


def test_orders_are_moved_and_deleted_in_a_copy_that_has_lost_its_zeros(shop):
    sold = receipts(1) + receipts(2)
    save(shop, "a.csv", 3, native(*sold))
    shop.build()
    edited = [sold[0], sold[1]._replace(time=f"{nov(2)} 09:00"), *sold[3:]]
    save(shop, "a.csv", 4, native(*map(without_zeros, edited)))
    assert built(shop, 1, 2) == [60, 90]


def test_ids_that_differ_in_zeros_and_in_time_are_two_orders(shop):
    save(shop, "a.csv", 2, native(order("007", 1, 10)))
    save(shop, "b.csv", 3, native(order("7", 1, 20, at="13:00")))
    assert built(shop, 1) == [30]


def test_a_refund_that_has_lost_its_seconds_comes_off_once(shop):
    rows = [
        line("A", nov(1), quantity=3),
        line("A", nov(2), quantity=-1, at="09:15:42"),
        line("B", nov(2), price=5000),
    ]
    save(shop, "a.csv", 3, "\n".join([HEADER, *rows]))
    save(shop, "b.csv", 4, "\n".join([HEADER, *rows]).replace("09:15:42", "09:15"))
    assert built(shop, 1, 2) == [3, 4]


@pytest.mark.parametrize("corrected", [1, 8])
def test_the_same_id_in_the_same_second_is_one_order_in_any_folder(shop, corrected):
    sold = receipts(count=corrected)
    save(shop, "toko/a.csv", 2, native(*sold))
    save(shop, "revisi/a.csv", 3, native(*(sale._replace(amount=20) for sale in sold)))
    assert built(shop, 1) == [20 * corrected]


@pytest.mark.parametrize("together", [False, True])
def test_refunds_in_a_folder_of_their_own_come_off(shop, together):
    save(shop, "toko/a.csv", 3, native(*orders(1, 2, a_day=4)))
    if not together:
        shop.build()
    refunds = [line(number, nov(2), quantity=-1, price=10_000, at="20:00") for number in (101, 201, 999)]
    save(shop, "retur/r.csv", 3, "\n".join([HEADER, *refunds]), at="09:00")
    assert built(shop, 1, 2) == [40, 20]
    assert shop.clean(nov(2)).query("kelas == 'rejected'")["id_pesanan"].tolist() == ["999"]


@pytest.mark.parametrize("status", [None, "Selesai"])
def test_exports_pasted_under_each_other_fail_until_the_repeats_are_deleted(shop, status):
    older, newer = orders(1, 2, a_day=4), [sale._replace(status=status) for sale in orders(2, 3, a_day=4)]
    save(shop, "semua.csv", 4, shopee(*older, *newer))
    (fault,) = shop.build().values()
    assert "4 of its 4 orders of the day come twice, such as from row 6 and again at row 10" in fault.cause
    assert revenue(shop, 1, 2, 3) == [40, None, 40]
    save(shop, "semua.csv", 5, shopee(*older[:4], *newer))
    assert built(shop, 1, 2, 3) == [40, 40, 40]


def test_equal_lines_that_lie_together_or_are_rare_are_real_sales(shop):
    bundles, busy = orders(1, 1, a_day=4), orders(2, 2, a_day=9)
    save(shop, "a.csv", 3, shopee(*(sale for sale in bundles for _ in range(2)), *busy, *busy[:3]))
    assert built(shop, 1, 2) == [80, 120]


def without_last_column(text):
    return "".join(f"{row.rpartition(',')[0]}\n" for row in text.splitlines())


def with_returns(*sales):
    header, *rows = shopee(*sales).splitlines()
    return "\n".join([f"{header},Returned quantity", f"{rows[0]},0", f"{rows[1]},1"])


@pytest.mark.parametrize(
    "text",
    [
        native(order(1, 1, 10), order(2, 1, 20, "batal")),
        with_returns(order(1, 1, 10, "Selesai"), order(2, 1, 20, "Selesai")),
    ],
)
def test_a_copy_with_fewer_columns_corrects_a_price_but_undoes_no_cancellation_or_return(shop, text):
    save(shop, "a.csv", 2, text)
    assert built(shop, 1) == [10]
    save(
        shop,
        "ringkas.csv",
        3,
        without_last_column(text).replace(",10000", ",15000").replace("10.000", "15.000"),
    )
    assert built(shop, 1) == [15]


def test_the_same_orders_in_two_of_the_shops_own_layouts_count_once(shop):
    sold = orders(1, 1, a_day=6)
    save(shop, "web/a.csv", 2, shopify(*sold))
    save(shop, "a.csv", 3, native(*(sale._replace(id=f"#{sale.id}") for sale in sold)))
    assert built(shop, 1) == [60]


def test_a_marketplaces_orders_in_the_shops_own_file_fail_until_it_is_retracted(shop):
    sold = orders(1, 1, a_day=6)
    save(shop, "a.csv", 2, shopee(*sold))
    save(shop, "rekap.csv", 3, native(*(sale._replace(id=f"SP{sale.id}") for sale in sold)))
    assert "rekap.csv: 6 of its orders of this day are also in a.csv" in str(shop.build()[nov(1)])
    assert revenue(shop, 1) == [None]
    shop.cli("retract", "rekap.csv")
    assert built(shop, 1) == [60]
