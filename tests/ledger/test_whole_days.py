"""A day has gold only when it is whole, and has it as soon as it is."""

import json
from datetime import date

import pytest

from tests.exports import (
    TILL,
    built,
    native,
    nov,
    order,
    orders,
    revenue,
    save,
    shopee,
    shopify,
    tiktok,
    till,
)
from tests.shop import line
from tokokita_assets.cli.notes import waiting_notes


@pytest.mark.system
def test_a_provisional_day_is_no_failure_shows_everywhere_and_is_built_when_the_last_export_comes(shop):
    save(shop, "t1.csv", 2, tiktok(*orders(1, 2, 50)))
    save(shop, "s.csv", 3, shopee(*orders(1, 2, 7)))
    assert "[2026-11-02] would stay provisional: waits for tiktok" in shop.cli("run", "--dry-run").stdout
    result = shop.run_json()[nov(2)]
    assert [result[key] for key in ("status", "revenue", "revenue_so_far", "waits_for")] == [
        "provisional", None, "57000", ["tiktok"],
    ]  # fmt: skip
    assert not list(shop.root.glob(f"gold/**/*{nov(2)}*"))
    assert shop.cli("run").stdout == (
        "[2026-11-02] provisional: Rp57,000 so far; waits for tiktok\n"
        "skipped: 1 day already up to date (watermark 2026-11-01)\n"
    )
    (shop.home.inbox / "s.csv").unlink()
    status = shop.cli("status").stdout.splitlines()
    assert status[0].startswith("Source shopee: exported up to 2026-11-02, last saved 2026-11-03 08:00")
    assert status[1] == "  Still counted, though gone from the inbox: s.csv"
    assert "2026-11-02  provisional         Rp57,000 so far; waits for tiktok" in status

    save(shop, "t2.csv", 3, tiktok(*orders(2, 2, 50, a_day=2)))
    assert json.loads(shop.cli("run", nov(2), "--json").stdout)["revenue"] == "107000"


def test_gold_goes_when_a_new_file_shows_that_its_day_was_not_whole(shop):
    save(shop, "s.csv", 4, shopee(*orders(1, 3)))
    assert built(shop, 1, 2, 3) == [10, 10, 10]
    save(shop, "t.csv", 3, tiktok(*orders(3, 3)))
    shop.build(nov(1))
    assert revenue(shop, 1, 2, 3) == [10, 10, None]


def test_a_weekly_channel_holds_its_days_and_a_forgotten_export_its_own(shop):
    save(shop, "own.csv", 30, native(*orders(1, 29, 1)))
    save(shop, "Order.all.20261101_20261107.csv", 8, shopee(*orders(1, 7, a_day=6)))
    assert built(shop, 7, 8, 29) == [61, None, None]
    save(shop, "Order.all.20261115_20261121.csv", 22, shopee(*orders(16, 20, a_day=6)))
    assert built(shop, 8, 14, 15, 16, 21, 22) == [None, None, 1, 61, 1, None]


@pytest.mark.parametrize(
    ("order_days", "name", "gold"),
    [
        ((1, 3, 6, 7, 10, 12), "shopify.csv", [1, 1]),
        ((1, 3, 6, 7, 10, 12), "shopify_20261101_20261112.csv", [None, None]),
        (range(1, 13), "shopify.csv", [None, None]),
    ],
)
def test_a_silence_is_a_zero_only_where_it_is_usual(shop, order_days, name, gold):
    save(shop, "own.csv", 20, native(*orders(1, 19, 1)))
    save(shop, name, 15, shopify(*(order(1000 + day, day) for day in order_days)))
    assert built(shop, 13, 14, 15) == [*gold, None]


def test_a_busy_till_may_close_on_sundays_but_not_forget_a_tuesday(shop):
    shop.configure(TILL)
    save(shop, "own.csv", 30, native(*orders(1, 29, 1)))
    for day in set(range(2, 29)) - {8, 15, 22, 17}:
        save(shop, f"kasir/{nov(day)}.csv", day, till(day, range(day * 10, day * 10 + 6)), at="21:00")
    assert built(shop, 8, 15, 17, 22) == [1, 1, None, 1]


@pytest.mark.parametrize(
    ("settings", "at", "gold"), [("", "20:00", 10), ("", "19:59", None), ('closes_at = "17:00"', "17:05", 10)]
)
def test_a_day_file_is_whole_from_closing_time_or_once_a_later_day_has_come(shop, settings, at, gold):
    shop.configure(f"[sources.native]\n{settings}")
    save(shop, f"pesanan_{nov(1)}.csv", 1, native(order("A", 1)), at=at)
    assert built(shop, 1) == [gold]
    save(shop, f"pesanan_{nov(2)}.csv", 2, native(order("B", 2, at="07:00")))
    assert built(shop, 1, 2) == [10, None]


def test_the_day_of_a_download_in_a_name_is_not_its_period(shop):
    save(shop, f"laporan_{nov(4)}.csv", 4, native(*orders(1, 4)), at="21:00")
    assert built(shop, 1, 3, 4) == [10, 10, None]


def test_a_short_correction_makes_no_partial_day_whole(shop):
    save(shop, "noon.csv", 2, native(*orders(1, 2, a_day=5)), at="12:00")
    shop.build()
    save(shop, "koreksi.csv", 3, native(order(200, 2, 99, at="06:30")))
    assert built(shop, 1, 2) == [50, None]


@pytest.mark.parametrize(
    ("settings", "days", "gold"),
    [
        ("", 4, [1, 1]),
        ("", 5, [None, None]),
        ("until = 2026-11-06", 5, [None, 1]),
        ("required = false", 5, [1, 1]),
    ],
)
def test_which_sources_are_expected(shop, settings, days, gold):
    shop.configure(f"[sources.bazar]\n{settings}")
    save(shop, "own.csv", 11, native(*orders(1, 10, 1)))
    save(shop, "bazar/b.csv", days + 1, shopee(*orders(1, days)))
    assert built(shop, 6, 7) == gold


def test_a_channel_that_stayed_silent_for_45_days_has_closed(shop):
    save(shop, "t.csv", "2026-09-11", tiktok(*(order(day, f"2026-09-{day:02}") for day in range(1, 11))))
    own = [
        order(f"{month}-{day}", f"2026-{month:02}-{day:02}", 1) for month in (9, 10) for day in range(1, 31)
    ]
    save(shop, "own.csv", "2026-10-25", native(*(it for it in own if it.time < "2026-10-25")))
    assert built(shop, "2026-09-10", "2026-09-11") == [11, None]
    save(shop, "own.csv", "2026-10-31", native(*own))
    assert built(shop, "2026-09-11", "2026-10-30") == [1, 1]


def test_the_first_day_is_the_first_export_and_no_mistyped_year(shop):
    shop.drop("a.csv", [line("A"), line("typo", "2016-11-02")])
    shop.build()
    assert shop.home.load_settings().first_day == date(2026, 11, 2)
    assert shop.run_json("2016-11-02")["2016-11-02"]["status"] == "success"
    shop.drop("2023.csv", [line("old", "2023-03-04")])
    assert built(shop, "2023-03-04") == [1]


@pytest.mark.parametrize(("new_rows", "gold"), [("spoiled", [120]), ("more", [None])])
def test_earlier_gold_outlives_a_failure_only_if_the_failed_rows_do_not_contradict_it(shop, new_rows, gold):
    good = orders(1, 1, a_day=12)
    save(shop, "a.csv", 2, native(*good))
    shop.build()
    if new_rows == "spoiled":
        save(shop, "a.csv", 3, native(*good).replace("10000", "sepuluh"))
    else:
        save(shop, "b.csv", 3, native(order("X", 1, 900, "status baru")))
    assert shop.build()[nov(1)].code == "quality_gate"
    assert revenue(shop, 1) == gold


@pytest.mark.parametrize("typo", ["2026-11-01", "2026-12-16", "2026-11-23"])
def test_a_mistyped_date_makes_no_other_day_a_zero(shop, typo):
    save(shop, "own.csv", 30, native(*orders(1, 29, 1)))
    save(shop, "first.csv", 7, shopee(*orders(2, 6, a_day=6)))
    save(shop, "later.csv", 20, shopee(*orders(12, 16, a_day=6), order("typo", typo)))
    assert built(shop, 6, 7, 11, 12, 16, 17) == [61, None, None, 61, 61, None]


@pytest.mark.parametrize("tab", ["toship", "completed", "cancelled"])
def test_an_export_of_one_tab_makes_no_day_whole(shop, tab):
    sold = orders(1, 2, a_day=3)
    save(shop, f"Order.{tab}.20261101_20261103.csv", 5, shopee(sold[0], sold[4]))
    assert built(shop, 1, 2, 3) == [None] * 3
    assert f'makes no day whole: it has only the "{tab}" orders' in " ".join(
        waiting_notes(shop.states().snapshot)
    )
    save(shop, "Order.all.20261101_20261103.csv", 6, shopee(*sold))
    assert built(shop, 1, 2, 3) == [30, 30, 0]
    assert list(waiting_notes(shop.states().snapshot)) == []


def test_an_export_in_parts_waits_for_all_of_them(shop):
    sold, name = orders(1, 3, a_day=3), "Order.all.20261101_20261103_part_{}_of_3.csv".format
    save(shop, name(1), 5, shopee(*sold[:4]))
    save(shop, name(3), 5, shopee(*sold[7:]))
    assert built(shop, 1, 2, 3) == [None] * 3
    assert "part 2 of 3 has not come" in shop.cli("status").stdout
    save(shop, f"2026-11/{name(2)}", 6, shopee(*sold[4:7]))
    assert built(shop, 1, 2, 3) == [30, 30, 30]
