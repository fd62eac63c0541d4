"""Which days a file covers, and what happens when files overlap, change or go."""

import shutil
from datetime import date

import pytest

from tests.shop import CASES, DAY, HEADER, line, november
from tokokita_assets.intake import reader


def built_days(shop):
    return sorted(name[-14:-4] for name in shop.gold_files())


def test_a_file_covers_quiet_stretches_of_up_to_seven_days(shop):
    shop.drop("month.csv", [line(day, day) for day in ("2026-11-01", "2026-11-09", "2026-11-18")])
    assert shop.build() == {}
    assert built_days(shop) == [*november(1, 9), "2026-11-18"]
    assert shop.gold("2026-11-05") == []


def test_a_day_that_had_not_ended_when_the_file_was_saved_waits(shop):
    shop.drop(
        "export.csv", [line("A"), line("B", "2026-11-03"), line("C", "2023-05-05")], saved="2026-11-03T15:00"
    )
    assert shop.build() == {}
    assert built_days(shop) == [DAY]
    assert shop.states().snapshot.rows_left_waiting() == {date(2023, 5, 5): 1}
    assert shop.state("2026-11-03").state == "provisional"


def test_a_row_with_no_time_is_rejected_on_its_orders_day_or_its_neighbours(shop):
    lost = "{},?,Bogor,Topi,1,5,selesai".format
    shop.drop("month.csv", [line("A"), line("B", "2026-11-03"), lost("A"), lost("C")])
    shop.build()
    assert [
        shop.clean(day).query("kelas == 'rejected'")["id_pesanan"].tolist() for day in november(2, 3)
    ] == [["A"], ["C"]]


def test_temporary_files_are_passed_over_and_others_reported(shop):
    shop.drop_day(DAY)
    for name in (".hidden", "~$book.xlsx", "a.part", "b.TMP", "c.crdownload", ".git/config", "notes.txt"):
        shop.drop(name, "hello")
    (shop.home.inbox / "loop").symlink_to(shop.home.inbox)
    (shop.home.inbox / "broken.csv").symlink_to("nowhere")
    assert sorted(shop.build()) == ["broken.csv", "notes.txt"]
    assert shop.gold() == ["Bogor,1,1000"]


def test_a_file_is_parsed_once_for_each_change(shop, monkeypatch):
    parses = []
    monkeypatch.setattr(
        reader, "read_csv", lambda *args, real=reader.read_csv: parses.append(1) or real(*args)
    )
    path = shop.drop("month.csv", [line(day, day) for day in november(1, 5)])
    for day in november(1, 5):
        shop.build(day)
    path.touch()
    shop.build(force=True)
    assert len(parses) == 1


@pytest.mark.parametrize("first", [0, 1])
def test_the_newest_export_wins_whichever_arrives_first(shop, first):
    case = CASES / "shopee-overlapping-exports"
    files = sorted((case / "inbox").iterdir())
    for path in (files[first], files[1 - first]):
        shop.drop(path.name, path.read_bytes())
        assert shop.build() == {}
    assert shop.gold_files() == {path.name: path.read_bytes() for path in (case / "expected").iterdir()}


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("in_month", "in_day", "revenue"),
    [
        ("Sedang Dikirim", "Batal", None),
        ("Belum Bayar", "Selesai", 7000),
        ("Sedang Dikirim", "Belum Bayar", 5000),
        ("Batal", "Perlu Dikirim", None),
        ("Batal", "Batal", None),
    ],
)
def test_a_final_status_shows_a_shorter_export_to_be_the_newer(shop, first, in_month, in_day, revenue):
    header = "No. Pesanan,Status Pesanan,Waktu Pesanan Dibuat,Nama Produk,Jumlah,Total Harga Produk,Kota/Kabupaten\n"
    row = "{},{},{} 08:00,Kaos,1,{},Bogor\n".format
    files = [
        ("month.csv", header + row("A", in_month, DAY, "5.000") + row("B", "Selesai", "2026-11-30", "1.000")),
        ("day.csv", header + row("A", in_day, DAY, "7.000")),
    ]
    for name, text in (files[first], files[1 - first]):
        shop.drop(name, text)
        assert shop.build() == {}
    assert shop.gold() == ([f"Bogor,1,{revenue}"] if revenue else [])


def test_a_mistyped_year_does_not_make_a_file_the_newest(shop):
    shop.drop("old.csv", [line("A"), line("typo", "2062-11-02")])
    shop.drop("new.csv", [line("A", status="batal"), line("B", at="12:00:00")])
    shop.build()
    assert shop.gold() == ["Bogor,1,1000"]


def test_a_second_download_of_a_day_file_wins(shop):
    shop.drop(f"pesanan_{DAY}.csv", [line("A"), line("B", at="23:00:00")], saved="2026-11-03T01:00")
    shop.drop(f"pesanan_{DAY} (1).csv", [line("A", price=5)], saved="2026-11-03T02:00")
    shop.build()
    assert shop.gold() == ["Bogor,2,1005"]


def test_an_order_moved_to_another_day_counts_once(shop):
    shop.drop_day(DAY, [line("A"), line("B")])
    shop.build()
    shop.drop_day("2026-11-03", [line("A", "2026-11-03")])
    shop.build()
    assert shop.gold() == shop.gold("2026-11-03") == ["Bogor,1,1000"]
    assert shop.clean()["nilai"].tolist() == ["pesanan_2026-11-03.csv", ""]


def test_ids_that_restart_each_day_are_not_taken_for_moved_orders(shop):
    for day in november(2, 3):
        shop.drop_day(day, [line(number, day) for number in range(6)])
    assert 'order_ids = "daily"' in str(shop.build()[DAY])
    shop.configure('[sources.native]\norder_ids = "daily"')
    assert shop.build() == {}
    assert shop.gold() == shop.gold("2026-11-03") == ["Bogor,6,6000"]


@pytest.mark.parametrize("copy", ["copy.csv", "archive/export.csv"])
def test_the_same_file_under_two_names_counts_once(shop, copy):
    for name in ("export.csv", copy):
        shop.drop(name, [line("A"), line("B"), line("", price=1)])
    shop.build()
    assert shop.gold() == ["Bogor,2,2000"]
    assert (shop.clean()["kelas"] == "rejected").sum() == 1
    shop.drop("later.csv", [line("A", status="batal", at="11:00:00"), line("", price=1)])
    shop.build()
    assert shop.gold() == ["Bogor,1,1000"]


def test_overwriting_a_file_with_the_next_period_keeps_history(shop):
    for first in (1, 3, 6):
        shop.drop("export.csv", [line(day, day, price=first) for day in november(first, first + 2)])
        assert shop.build() == {}
    assert [shop.gold(day)[0][-1] for day in november(1, 8)] == list("11333666")


def test_a_removed_file_changes_nothing_and_keeps_the_time_zone_that_it_was_read_in(shop):
    path = shop.drop("export.csv", [line("A"), line("B", at="16:30:00Z"), line("C", "2026-11-03")])
    shop.build()
    before, content = shop.outputs(), path.read_bytes()
    path.unlink()
    shutil.rmtree(shop.root / "raw")
    assert shop.build(force=True) == {}
    assert shop.outputs() == before
    shop.configure('timezone = "Asia/Makassar"')
    assert shop.build() == {}
    assert shop.outputs() == before
    path.write_bytes(content)
    assert shop.build() == {}
    assert (shop.gold(), shop.gold("2026-11-03")) == (["Bogor,1,1000"], ["Bogor,2,2000"])


def test_a_missing_required_source_never_gives_a_smaller_total(shop):
    shop.configure("[sources.kasir]\nrequired = true")
    shop.drop_day(DAY)
    assert "required source kasir" in str(shop.build()[DAY])
    assert shop.gold() is None
    shop.drop(f"kasir/pesanan_{DAY}.csv", HEADER)
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,1000"]
