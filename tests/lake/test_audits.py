"""Each check is shown failing, for a fault in the published files."""

from datetime import date

import pytest

from tests.shop import DAY, line
from tokokita_assets.lake import audits, gold
from tokokita_assets.stages import clean

LINES = [line("A", product='"Kaos,\n2"'), line("B", price="1000.5"), line("C", status="batal")]


def findings(shop, audit):
    states = shop.states()
    return {str(day): finding for day, finding in audit(states, states.known_days).items()}


@pytest.fixture
def built(shop):
    shop.drop_day(DAY, LINES)
    assert shop.build() == {}
    assert findings(shop, audits.unreconciled) == {}
    return shop


def test_a_gold_writer_that_multiplies_by_ten_is_found(built, monkeypatch):
    write = gold.format_numbers
    monkeypatch.setattr(gold, "format_numbers", lambda units: write(units * 10))
    built.build(force=True)
    assert findings(built, audits.unreconciled) == {
        DAY: "gold_daily_summary adds up to Rp20,005, and the valid lines to Rp2,000.5"
    }


def test_a_clean_writer_that_loses_a_row_is_found(built, monkeypatch):
    write = clean.to_parquet
    monkeypatch.setattr(clean, "to_parquet", lambda table, more: write(table.slice(1)))
    built.build(force=True)
    assert "adds up to Rp1,000.5" in findings(built, audits.unreconciled)[DAY]


@pytest.mark.parametrize(
    ("name", "edit", "finding"),
    [
        ("gold/summary_harian_{}.csv", (b"2000.5", b"2000.6"), "gold_daily_summary adds up to Rp2,000.6"),
        ("gold/per_produk/produk_harian_{}.csv", (b",1000\n", b",100\n"), "by_product adds up to Rp1,100.5"),
        ("gold/per_sumber/sumber_harian_{}.csv", (b"2000.5", b"x"), "by_source is missing or unreadable"),
        ("set_aside/disisihkan_{}.csv", (b"batal\n", b"batal\nx\n"), "does not list the day's 1 set-aside"),
        ("clean/pesanan_{}.parquet", (b"Bogor", b"Depok"), "not those that were published"),
    ],
)
def test_an_edited_file_is_found_until_it_is_rebuilt(built, name, edit, finding):
    path = built.root / name.format(DAY)
    path.write_bytes(path.read_bytes().replace(*edit))
    assert finding in findings(built, audits.unreconciled)[DAY]
    built.build()
    assert findings(built, audits.unreconciled) == {}


def test_rejected_rows_too_few_for_the_gate_are_found(built):
    assert findings(built, audits.too_many_rejected) == {}
    built.drop_day(DAY, [*LINES, line("D", price="")])
    assert built.build() == {}
    assert findings(built, audits.too_many_rejected) == {DAY: "1 of 4 rows rejected"}


def test_revenue_far_from_the_usual_is_found_in_the_file(shop):
    mondays = [str(date(2026, 11, day)) for day in (2, 9, 16, 23)]
    for day in mondays:
        shop.drop_day(day)
    shop.build(*mondays)
    assert findings(shop, audits.unusual_revenue) == {}
    path = shop.root / f"gold/summary_harian_{mondays[-1]}.csv"
    path.write_text(path.read_text().replace(",1000", ",2001"))
    assert findings(shop, audits.unusual_revenue) == {mondays[-1]: "Rp2,001; a Monday is usually Rp1,000"}
