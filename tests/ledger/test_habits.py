"""What people do with files never doubles or loses a sale."""

import shutil

import pytest

from tests.exports import (
    TILL,
    built,
    move,
    native,
    nov,
    order,
    orders,
    revenue,
    save,
    shopee,
    shopify,
    sources,
    till,
)
from tests.shop import HEADER, Shop, line


def test_archiving_copying_and_starting_afresh_change_no_total(shop, tmp_path):
    shop.configure(TILL)
    for day in (1, 2):
        save(shop, f"kasir/{day}.csv", day + 1, till(day, [day, day + 10]))
    save(shop, "toko/a.csv", 3, shopee(*orders(1, 3)), at="09:00")
    assert built(shop, 1, 2, 3) == [22, 24, None]
    stamps = shop.stamps()
    move(shop, "kasir", "arsip/kasir")
    move(shop, "toko/a.csv", "2026-11/renamed.csv")
    assert (built(shop, 1, 2, 3), shop.stamps()) == ([22, 24, None], stamps)
    copy = Shop(shutil.copytree(shop.root, tmp_path / "copy", copy_function=shutil.copyfile))
    assert built(copy, 1, 2, 3) == [22, 24, None]
    fresh = Shop(shutil.copytree(shop.home.inbox, tmp_path / "fresh/inbox").parent)
    fresh.configure(TILL)
    assert built(fresh, 1, 2) == [22, 24]


@pytest.mark.parametrize("first", [0, 1])
def test_of_files_copied_together_the_later_timestamp_or_download_is_the_newer(shop, first):
    files = [("a.csv", native(order(5, 1, 90))), ("a (1).csv", native(order(5, 1, 30)))]
    files += [
        ("c.csv", native(order(6, 2, 90))),
        ("b.csv", native(order(6, 2, 40), order(7, 2, 1, at="13:00"))),
    ]
    for name, text in files[:: 1 - 2 * first]:
        shop.drop(name, text)
    assert built(shop, 1, 2) == [30, 41]


@pytest.mark.parametrize(
    ("then", "gold"),
    [
        (orders(2, 3, a_day=3), [30, 30, 30]),
        (orders(1, 3, a_day=3)[1:], [30, 30, 30]),
        (orders(1, 2, a_day=3), [30, 30, 30]),
        ([order("other", 2, 5)], [30, 35, 30]),
        ([*orders(2, 3, a_day=3), order("typo", "2025-11-03")], [30, 30, 30]),
        ([*orders(2, 3, a_day=3), order("typo", "2026-10-03")], [30, 30, 30]),
        ([it for it in orders(1, 3, a_day=3) if it.id != 201], [30, 20, 30]),
    ],
    ids=[
        "rolls on",
        "starts at nine",
        "ends earlier",
        "another shop",
        "wrong year",
        "wrong month",
        "by hand",
    ],
)
def test_an_overwrite_drops_only_what_was_deleted_by_hand(shop, then, gold):
    save(shop, "earlier.csv", 4, native(*orders(2, 2, a_day=3)), at="07:00")
    save(shop, "export.csv", 4, native(*orders(1, 3, a_day=3)))
    shop.build()
    save(shop, "export.csv", 5, native(*then))
    assert built(shop, 1, 2, 3) == gold


@pytest.mark.system
def test_a_deletion_is_named_lasts_and_can_be_undone_in_the_file(shop):
    whole, edited = (
        native(*orders(1, 1, a_day=4)),
        native(*(it for it in orders(1, 1, a_day=4) if it.id != 102)),
    )
    save(shop, "export.csv", 2, whole)
    shop.build()
    save(shop, "export.csv", 3, edited)
    assert "[2026-11-01] dropped, as deleted by hand from their file: 102" in shop.cli("run").stdout
    save(shop, "export.csv", 4, edited + line("next", nov(2)))
    assert built(shop, 1) == [30]
    save(shop, "export.csv", 5, whole)
    assert built(shop, 1, 2) == [40, 1]


def test_a_row_spoiled_by_an_edit_is_not_taken_for_a_deleted_order(shop):
    text = native(*orders(1, 1, a_day=12))
    save(shop, "export.csv", 2, text)
    shop.build()
    save(shop, "export.csv", 3, text.replace("08:30,Bogor", "08:30,Bogor,Barat"))
    assert built(shop, 1) == [120]


@pytest.mark.system
def test_a_filtered_export_keeps_its_orders_until_the_printed_command_drops_them(shop, webhook):
    shop.env["TOKOKITA_ALERT_URLS"] = webhook.url
    everything = orders(1, 3, a_day=5)
    save(shop, "orders_export.csv", 4, shopify(*everything))
    shop.build()
    save(shop, "orders_export.csv", 5, shopify(*(it for it in everything if it.id % 100 in (0, 2, 4))))
    shop.cli("run")
    shop.cli("run")
    assert revenue(shop, 1, 2, 3) == [50, 50, 50]
    (alert,) = webhook.alerts
    assert "without 6 orders, worth Rp60,000" in alert["message"]
    shop.cli(*alert["message"].partition("Command: tokokita ")[2].split()[:3])
    assert revenue(shop, 1, 2, 3) == [30, 30, 30]


def test_a_day_file_is_replaced_whole_and_can_be_put_back(shop):
    for day, them, total in ((2, [1, 2, 3], 30), (3, [4], 10), (4, [1, 2, 3], 30)):
        save(shop, "pesanan_2026-11-01.csv", day, native(*(order(f"A{n}", 1) for n in them)))
        assert built(shop, 1) == [total]
        assert len(shop.clean(nov(1))) == len(them)


def test_each_empty_day_file_covers_its_own_day(shop):
    for day in (1, 2):
        shop.drop(f"pesanan_{nov(day)}.csv", HEADER)
        assert built(shop, day) == [0]


@pytest.mark.parametrize("then", ["one row", "an old export"])
def test_which_copy_stands(shop, then):
    save(shop, "wide.csv", 9, shopify(order(1001, 2, 50), order(1002, 3, 20, "refunded"), order(1003, 8)))
    shop.build()
    if then == "one row":
        save(shop, "short.csv", 20, shopify(order(1001, 2, 50, "refunded")))
    else:
        shop.drop("mailed.csv", shopify(order(1001, 2, 50), order(1002, 3, 20)))
    assert built(shop, 2, 3, 8) == [0 if then == "one row" else 50, 0, 10]


def test_a_mistyped_minus_is_no_refund_once_it_is_corrected(shop):
    shop.drop(
        "a.csv", [line("A"), line("B", quantity=-1), *(line(f"C{n}") for n in range(10))], "2026-11-03T08:00"
    )
    shop.build()
    shop.drop("fix.csv", [line("B")], "2026-11-03T09:00")
    assert built(shop, 2) == [12]


def test_a_refund_never_replaces_its_sale_and_goes_with_a_cancellation(shop):
    shop.drop_day(nov(1), [line("A", nov(1), quantity=3)])
    shop.drop_day(nov(2), [line("A", nov(2), quantity=-1), *(line(f"B{n}", nov(2)) for n in range(20))])
    assert built(shop, 1, 2) == [3, 19]
    shop.drop_day(nov(3), [line("A", nov(1), quantity=3, status="batal")])
    assert built(shop, 1, 2) == [0, 20]


@pytest.mark.parametrize("days", [[[5], [6]], [[5, 6], [5, 7, 8]], [range(100, 140), range(200, 203)]])
@pytest.mark.parametrize("in_one_file", [False, True])
def test_receipts_that_restart_are_sales_of_their_own(shop, days, in_one_file):
    shop.configure(TILL)
    days = [[amount + 1000 * day for amount in amounts] for day, amounts in enumerate(days)]
    texts = [till(day, amounts) for day, amounts in enumerate(days, 1)]
    if in_one_file:
        texts = [texts[0] + texts[1].partition("\n")[2]]
    for number, text in enumerate(texts):
        save(shop, f"kasir/{number}.csv", 5 + number, text)
        shop.build()
    assert built(shop, 1, 2) == [sum(amounts) for amounts in days]


def test_where_the_files_cannot_tell_the_days_fail_and_the_printed_fix_works(shop):
    shop.configure(TILL)
    save(shop, "toko kopi/1.csv", 2, till(1, [25]))
    assert built(shop, 1) == [25]
    save(shop, "toko kopi/2.csv", 3, till(2, [25]))
    assert '[sources."toko kopi"] in tokokita.toml, set order_ids = "daily"' in str(shop.build()[nov(1)])
    assert revenue(shop, 1, 2) == [None, None]
    for ids, gold in (("daily", [25, 25]), ("unique", [0, 25])):
        shop.configure(TILL + f'[sources."toko kopi"]\norder_ids = "{ids}"')
        assert built(shop, 1, 2) == gold


def test_an_order_whose_date_and_price_are_corrected_counts_once(shop):
    save(shop, "a.csv", 4, native(*orders(1, 2, a_day=3), order("INV-77", 1, 500)))
    shop.build()
    save(shop, "a (1).csv", 5, native(*orders(1, 2, a_day=3), order("INV-77", 3, 400)))
    assert built(shop, 1, 2, 3) == [30, 30, 400]


@pytest.mark.parametrize(("gone", "total"), [(True, 30), (False, 28)])
def test_a_layout_change_reads_only_the_files_that_are_there(shop, gone, total):
    shop.configure(TILL)
    path = save(shop, "k.csv", 2, "Struk;Tanggal;Barang;Qty;Harga;Bayar\n1;01/11/2026;Teh;3;10000;28000\n")
    assert built(shop, 1) == [30]
    path.unlink() if gone else move(shop, "k.csv", "lain/renamed.csv")
    shop.configure(TILL.replace('unit_price = "Harga"', 'line_total = "Bayar"'))
    assert (built(shop, 1), len(shop.clean(nov(1))), sources(shop)) == ([total], 1, ["till"])
    if gone:
        shop.configure("")
        assert built(shop, 1) == [30]


@pytest.mark.parametrize("flaw", ["ragged", "all ragged", "doubtful repeat"])
def test_a_corrected_export_clears_the_flaws_of_one_that_has_gone(shop, flaw):
    good = native(*orders(1, 1, a_day=14))
    rows = good.splitlines()
    bad = {
        "ragged": [*rows[:3], *(row.replace("Kaos", "Kaos,XL") for row in rows[3:])],
        "all ragged": [rows[0], *(row.replace("Kaos", "Kaos,XL") for row in rows[1:])],
        "doubtful repeat": [rows[0] + ",warna", *(row + ",biru" for row in rows[1:]), rows[1] + ",merah"],
    }
    save(shop, "a.csv", 2, "\n".join(bad[flaw]) + "\n")
    assert shop.build()
    (shop.home.inbox / "a.csv").unlink(missing_ok=True)
    if flaw == "ragged":
        save(shop, "one row.csv", 2, native(orders(1, 1)[0]), at="08:30")
        assert nov(1) in shop.build()
    save(shop, "b.csv", 2, good, at="09:00")
    assert built(shop, 1) == [140]
