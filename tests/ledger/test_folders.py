"""Folders and tills: which files are one source, and which stay apart."""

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
from tokokita_assets.ledger.names import copy_number, source_folder


@pytest.mark.parametrize(
    ("path", "source"),
    [
        *(
            (f"{folder}/a.csv", None)
            for folder in ("2026-11", "November 2026", "11. Nov", "arsip", "Archive 2025")
        ),
        *(
            (f"{folder}/a.csv", None)
            for folder in ("20261102", "Agustus", "2026/11", "Minggu 2", "data lama")
        ),
        *(
            (f"{folder}/a.csv", folder)
            for folder in ("toko_a", "Toko 2", "Pasar Minggu", "marketplace", "Kota Lama")
        ),
        ("arsip/2026/kasir/November/a.csv", "kasir"),
        ("a.csv", None),
    ],
)
def test_folders_for_filing_are_no_source(path, source):
    assert source_folder(path) == source


def test_a_second_download_is_told_by_its_name():
    assert list(map(copy_number, ["a.csv", "a (2).csv", "a - Copy.xlsx", "(3) a.csv"])) == [0, 2, 1, 0]


@pytest.mark.parametrize("layout", [shopee, shopify, native])
@pytest.mark.parametrize("elsewhere", ["2026-11/b.csv", "b.csv", "salah/b.csv"])
@pytest.mark.parametrize("together", [False, True])
def test_an_overlap_in_another_folder_counts_once(shop, layout, elsewhere, together):
    save(shop, "toko/a.csv", 3, layout(*orders(1, 2)))
    if not together:
        shop.build()
    save(shop, elsewhere, 4, layout(*orders(2, 3)))
    assert built(shop, 1, 2, 3) == [10, 10, 10]
    assert sources(shop) == ["toko"]


def test_two_branches_that_agree_on_one_receipt_stay_apart(shop):
    shop.configure(TILL)
    save(shop, "depok/1.csv", 2, till(1, [11]))
    save(shop, "bogor/1.csv", 2, till(1, [11, 12]))
    shop.build()
    save(shop, "depok/2.csv", 3, till(2, [21, 22, 23]))
    save(shop, "bogor/2.csv", 3, till(2, [31, 32, 33]))
    assert built(shop, 1, 2) == [34, 162]


@pytest.mark.parametrize("layout", [native, shopify])
@pytest.mark.parametrize("elsewhere", ["koreksi/fix.csv", "fix.csv"])
@pytest.mark.parametrize("together", [False, True])
def test_a_short_correction_in_another_folder_replaces_its_order(shop, layout, elsewhere, together):
    sold = orders(1, 2, a_day=4)
    save(shop, "toko/a.csv", 3, layout(*sold))
    if not together:
        shop.build()
    save(shop, elsewhere, 4, layout(sold[1]._replace(amount=500)))
    assert built(shop, 1, 2) == [530, 40]
    save(shop, elsewhere, 5, layout(sold[1]._replace(amount=600), sold[5]._replace(amount=70)))
    assert built(shop, 1, 2) == [630, 100]
    assert sources(shop) == ["toko"]


def test_a_correction_in_another_folder_makes_no_day_whole(shop):
    sold = orders(1, 2, a_day=4)
    save(shop, "toko/a.csv", 2, native(*sold), at="11:00")
    save(shop, "koreksi/fix.csv", 3, native(sold[5]._replace(amount=500)))
    assert built(shop, 1, 2) == [40, None]


def test_a_small_branch_with_the_same_numbers_at_other_times_stays_apart(shop):
    save(shop, "depok/a.csv", 2, native(*orders(1, 1, a_day=6)))
    save(shop, "bogor/a.csv", 2, native(order(100, 1, 25, at="06:31")))
    assert built(shop, 1) == [85]


def test_two_branches_that_type_their_times_by_the_hour_stay_apart(shop):
    for branch, count, amount in (("depok", 6, 10), ("bogor", 2, 25)):
        save(shop, f"{branch}/a.csv", 2, native(*(order(n, 1, amount, at=f"1{n}:00") for n in range(count))))
    assert built(shop, 1) == [110]


def timed_till(day, amounts):
    return native(*(order(n, day, it, at=f"{8 + n:02}:{it % 60:02}") for n, it in enumerate(amounts, 1)))


@pytest.mark.parametrize("receipts", [till, timed_till])
@pytest.mark.parametrize("moved", ["a", "b"])
def test_two_tills_in_one_folder_fail_until_one_is_moved_out(shop, receipts, moved):
    shop.configure(TILL)
    sales = {"a": {1: [11, 12, 13, 14], 2: [21, 22, 23]}, "b": {1: [11, 32, 37], 2: [41, 45, 49, 44]}}
    for name, days in sales.items():
        for day, amounts in days.items():
            save(shop, f"kasir/{name}{day}.csv", day + 1, receipts(day, amounts))
        faults = shop.build()
    assert "move one till's files into a folder of their own" in str(faults[nov(1)])
    assert revenue(shop, 1, 2) == [None, None]

    move(shop, "kasir/a1.csv", "arsip/a1.csv")
    assert list(shop.build()) == [nov(1), nov(2)]
    move(shop, "arsip/a1.csv", "kasir/a1.csv")
    for day in (1, 2):
        move(shop, f"kasir/{moved}{day}.csv", f"depok/{moved}{day}.csv")
    assert built(shop, 1, 2) == [130, 245]
    shop.configure('timezone = "Asia/Makassar"\n' + TILL)
    shop.home.index_file.unlink()
    assert built(shop, 1, 2) == [130, 245]
    assert sorted(sources(shop)) == ["depok", "kasir"]


def test_a_file_that_changes_most_times_and_lines_wins_once_the_ids_are_called_unique(shop):
    save(shop, "toko/a.csv", 2, timed_till(1, [11, 12, 13]))
    save(shop, "toko/b.csv", 3, timed_till(1, [21, 25, 29]))
    assert '[sources.toko] in tokokita.toml, set order_ids = "unique"' in str(shop.build()[nov(1)])
    shop.configure('[sources.toko]\norder_ids = "unique"')
    assert built(shop, 1) == [75]


@pytest.mark.parametrize("change", [{"amount": 20}, {"time": f"{nov(1)} 23:00"}])
def test_a_file_that_corrects_every_price_or_every_time_is_no_other_till(shop, change):
    sold = orders(1, 1, a_day=8)
    save(shop, "a.csv", 2, native(*sold))
    save(shop, "b.csv", 3, native(*(it._replace(**change) for it in sold)))
    assert built(shop, 1) == [8 * change.get("amount", 10)]


def test_a_branchs_file_in_the_other_branchs_folder_counts_once(shop):
    shop.configure(TILL)
    save(shop, "depok/1.csv", 1, till(1, range(10, 16)), at="15:00")
    save(shop, "bogor/1.csv", 2, till(1, range(20, 28)))
    shop.build()
    save(shop, "bogor/again.csv", 2, till(1, range(10, 17)), at="09:00")
    assert built(shop, 1) == [sum(range(10, 17)) + sum(range(20, 28))]


def test_a_misplaced_file_joins_its_source_when_it_is_moved_there(shop):
    shop.configure(TILL + '[sources.depok]\norder_ids = "daily"')
    for day in range(1, 7):
        save(
            shop,
            f"depok/{day}.csv" if day < 6 else "6.csv",
            day + 1,
            till(day, [day * 10 + n for n in range(5)]),
        )
    assert built(shop, 6) == [None]
    move(shop, "6.csv", "depok/6.csv")
    assert built(shop, 6) == [310]
