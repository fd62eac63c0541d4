"""The five classes and the quality gate, from inbox to gold."""

import csv
import random
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from tests.shop import BUYER, DAY, HEADER, line
from tokokita_assets.days import LARGE_DAY_ROWS
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.stages import clean

LENIENT = "max_rejected_share = 1"


def reasons(shop):
    assert shop.build() == {}
    return shop.clean()["alasan"].tolist()


def test_each_reason_to_reject_with_its_value(shop):
    shop.configure(LENIENT)
    bad = [line(""), "B,kemarin,Bogor,Kaos,1,1000,selesai", line("C", quantity=1.5555), line("D", quantity=0)]
    bad += [line("E", price=""), line("F", price="gratis"), line("G", price=-1), line("H", status="hilang")]
    bad += [line("I", quantity=-1), line("J", price=5_000_000_001)]
    shop.drop_day(DAY, [*bad, *(line(n, price=0) for n in range(10))])
    assert shop.build() == {}
    assert shop.clean()[["baris", "kelas", "alasan", "nilai"]].to_numpy().tolist()[:11] == [
        [2, "rejected", "no_order_id", ""],
        [3, "rejected", "unreadable_time", "kemarin"],
        [4, "rejected", "bad_quantity", "1.5555"],
        [5, "rejected", "bad_quantity", "0"],
        [6, "rejected", "missing_price", ""],
        [7, "rejected", "unreadable_price", "gratis"],
        [8, "rejected", "negative_price", "-1"],
        [9, "rejected", "unknown_status", "hilang"],
        [10, "rejected", "bad_quantity", "-1"],
        [11, "rejected", "above_max_line", "5000000001"],
        [12, "valid", "", ""],
    ]
    assert shop.gold() == ["Bogor,10,0"]
    assert shop.state().facts(CLEAN).rejected_amount == 3000


def test_the_last_of_repeated_lines_decides(shop):
    shop.drop_day(DAY, [line(price=1000), line(price="1.000", status="batal"), line(quantity=2), line("B")])
    assert reasons(shop) == ["repeated_line", "cancelled_status", "", ""]
    assert shop.gold() == ["Bogor,2,3000"]


def test_a_rejected_line_is_no_repeat_and_repeats_nothing(shop):
    shop.configure(LENIENT)
    shop.drop_day(DAY, [line(), line(status="?")])
    assert reasons(shop) == ["", "unknown_status"]


def test_variations_are_different_lines(shop):
    shop.drop(f"pesanan_{DAY}.csv", f"{HEADER},variasi\n{line()},Merah\n{line()},Biru\n{line()}, Biru\n")
    assert reasons(shop) == ["", "repeated_line", ""]


@pytest.mark.parametrize(("setting", "revenue"), [('repeats = "real"', 2000), ('ignore = ["Pembeli"]', 1000)])
def test_repeats_that_differ_in_an_unknown_column_need_a_decision(shop, setting, revenue):
    shop.drop(f"pesanan_{DAY}.csv", f"{HEADER},Pembeli,Kurir\n{line()},{BUYER},JNE\n{line()},lain,JNE\n")
    message = str(shop.build()[DAY])
    assert '"Pembeli"' in message
    assert "Kurir" not in message
    assert setting in message
    assert shop.files_holding(BUYER) == []
    shop.configure(f"[layouts.native]\n{setting}")
    assert shop.build() == {}
    assert shop.gold() == [f"Bogor,1,{revenue}"]


def test_blank_city_and_status_come_from_the_same_order(shop):
    shop.configure(LENIENT)
    lines = [
        line(city="", status=""),
        line(product="Topi", city="Depok"),
        line("B", city=""),
        line("C", status=""),
    ]
    shop.drop_day(DAY, lines)
    assert reasons(shop) == ["", "", "", "unknown_status"]
    assert shop.gold() == ["Depok,1,2000", "Tidak Diketahui,1,1000"]


def test_ids_are_text_and_belong_to_their_source(shop):
    shop.drop(f"a/pesanan_{DAY}.csv", [line("007"), line("7"), line("NA")])
    shop.drop(f"b/pesanan_{DAY}.csv", [line("7", at="11:00:00")])
    shop.build()
    assert shop.gold() == ["Bogor,4,4000"]
    assert (shop.root / f"gold/per_sumber/sumber_harian_{DAY}.csv").read_text().splitlines()[1:] == [
        f"{DAY},a,3,3000",
        f"{DAY},b,1,1000",
    ]


def test_money_is_exact(shop):
    shop.configure("max_line = 1e14")
    shop.drop_day(
        DAY, [line(n, price="0.1", quantity=3) for n in range(10)] + [line("X", price="9007199254740.9931")]
    )
    shop.build()
    assert shop.gold() == ["Bogor,11,9007199254743.9931"]
    assert shop.clean()["omzet"].iloc[0] == Decimal("0.3")


@pytest.mark.parametrize(
    "lines",
    [
        [line(price="9" * 20)],
        [line(price="9" * 13, quantity="9" * 13)],
        [line(n, price="9" * 13) for n in range(200)],
    ],
)
def test_overflow_is_an_error(shop, lines):
    shop.configure("max_line = 1e13")
    shop.drop_day(DAY, lines)
    assert shop.build()[DAY].code == "overflow"
    assert shop.gold() is None


@pytest.mark.parametrize(
    ("bad", "good", "passes"),
    [(1, 0, False), (10, 9, False), (10, 10, True), (11, 98, False), (11, 99, True), (0, 0, True)],
)
def test_the_gate_counts_rows(shop, bad, good, passes):
    shop.drop_day(DAY, [line(f"B{n}", price="") for n in range(bad)] + [line(n) for n in range(good)])
    assert (shop.build() == {}) == passes
    assert (shop.gold() is not None) == passes


def test_the_gate_weighs_rupiah(shop):
    good = [line(n, price=30_000) for n in range(3)]
    shop.drop_day(DAY, [*good, line("X", price=10_001, status="hilang")])
    assert "worth Rp10,001 of Rp100,001" in shop.build()[DAY].cause
    assert shop.gold() is None
    shop.drop_day(DAY, [*good, line("X", price=10_000, status="hilang")])
    assert shop.build() == {}
    assert (shop.gold(), shop.state().facts(CLEAN).rejected_amount) == (["Bogor,3,90000"], 10_000)


def test_a_line_above_the_limit_stops_the_day_until_the_limit_is_raised(shop):
    shop.drop_day(DAY, [line("A"), line("B", quantity=2, price=3_000_000_000)])
    assert "raise max_line" in shop.build()[DAY].fix
    shop.configure("max_line = 6e9")
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,2,6000001000"]


def test_a_failed_gate_keeps_earlier_outputs_and_lists_the_rows(shop):
    shop.drop_day(DAY)
    shop.build()
    before = shop.outputs()
    shop.drop_bad_day(DAY)
    fault = shop.build()[DAY]
    assert (fault.file, fault.transient) == (f"pesanan_{DAY}.csv", False)
    changed = {name for name, data in shop.outputs().items() if before.get(name) != data}
    assert changed == {f"raw/pesanan_{DAY}.parquet", f"set_aside/ditolak_{DAY}.csv"}
    assert shop.state().state == "out of date"
    shop.drop_day(DAY)
    shop.build()
    assert shop.outputs() == before


@pytest.mark.parametrize(
    ("quantity", "price", "gold"),
    [
        ("n/a", 175_000, None),
        ("", 175_000, None),
        ("n/a", 2000, ["Bogor,2,2000"]),
        (0, 175_000, ["Bogor,2,2000"]),
    ],
)
def test_a_row_with_an_unreadable_quantity_fails_a_day_that_it_is_most_of(shop, quantity, price, gold):
    shop.drop_day(DAY, [line("A"), line("B"), line("C", quantity=quantity, price=price)])
    assert [fault.code for fault in shop.build().values()] == ([] if gold else ["quality_gate"])
    assert shop.gold() == gold


def test_superseded_rows_cannot_hide_a_broken_export(shop):
    shop.drop("old.csv", [line(n) for n in range(5)])
    shop.drop("new.csv", [line(n, price="", at="11:00:00") for n in range(5)])
    assert shop.build()[DAY].code == "quality_gate"


@pytest.mark.parametrize("separator", [",", ";"])
def test_no_cell_can_run_as_a_formula(shop, separator):
    attacks = ["=cmd|calc", "+sum(a1)", "-2+cmd", "@foo", "x;=cmd"]
    lines = [line(f"A{n}", city=text, product=text) for n, text in enumerate(attacks)]
    shop.drop("=evil/=evil.csv", lines + [line(f"@{n}", price=text) for n, text in enumerate(attacks)])
    assert shop.build() == {}
    written = [data.decode("utf-8-sig") for name, data in shop.outputs().items() if name.endswith(".csv")]
    cells = [
        cell for text in written for row in csv.reader(text.splitlines(), delimiter=separator) for cell in row
    ]
    assert len(written) == 4
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == []


@pytest.mark.parametrize("prices", [7, LARGE_DAY_ROWS])
def test_a_large_day_is_exact_whether_its_prices_repeat_or_differ(shop, prices):
    amounts = [100_000 + number % prices for number in range(LARGE_DAY_ROWS)]
    lines = [line(number, price=amount) for number, amount in enumerate(amounts)]
    shop.drop_day(DAY, [*lines, line(0, price="Rp 100.000"), line("X", price="murah"), line("Y", price=-5)])
    assert shop.build() == {}
    assert shop.gold() == [f"Bogor,{len(amounts)},{sum(amounts)}"]
    assert shop.clean().query("kelas != 'valid'")[["alasan", "nilai"]].to_numpy().tolist() == [
        ["repeated_line", str(len(lines) + 2)],
        ["unreadable_price", "murah"],
        ["negative_price", "-5"],
    ]


def test_a_day_cleaned_in_parts_is_the_same_day(shop, monkeypatch):
    rng = random.Random(1)

    def some_line(position):
        order, city = position // 3 + rng.randint(0, 4), rng.choice(["", "Bogor"])
        status = rng.choice(["selesai"] * 9 + ["batal", "", ""])
        return line(
            order, city=city, product=rng.choice("AB"), price=rng.choice([1000] * 30 + [""]), status=status
        )

    shop.drop_day(DAY, list(map(some_line, range(900))))
    assert shop.build() == {}
    whole = shop.clean(), shop.state().facts(CLEAN), shop.outputs()
    monkeypatch.setattr(clean, "PART_ROWS", 250)
    assert shop.build(force=True) == {}
    assert pq.read_metadata(CLEAN.output(shop.home, shop.state().day)).num_row_groups == 4
    assert shop.clean().equals(whole[0])
    assert shop.state().facts(CLEAN) == whole[1]
    assert [name for name, data in shop.outputs().items() if data != whole[2][name]] == [
        f"clean/pesanan_{DAY}.parquet"
    ]
