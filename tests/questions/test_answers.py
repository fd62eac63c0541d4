"""`explain`, `export` and `read_sales`."""

import re
import subprocess
import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from tests.questions.real_month import drop_the_real_month
from tests.shop import DAY, line
from tokokita_assets import read_gold, read_sales
from tokokita_assets.cli.questions import export_days
from tokokita_assets.errors import PipelineError, UsageError
from tokokita_assets.questions.sales import sales_table
from tokokita_assets.report.page import render

ODD_NAMES = ["=1+1", "007", "<r>a & b</r>", "https://example.com"]


def exported(shop, name, first=None, last=None):
    export_days(shop.root, first, last, out := shop.root.parent / name)
    return out


def sheets(path):
    workbook = CalamineWorkbook.from_path(path)
    return {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in workbook.sheet_names
    }


def column(sheet, heading):
    return [row[sheet[0].index(heading)] for row in sheet[1:]]


def explained(shop, subject, **options):
    return re.sub(" +", " ", shop.cli("explain", subject, **options).stdout)


@pytest.fixture
def week(shop):
    """A day with odd names, a restated one, a failed one and a provisional one."""
    shop.drop_day(
        "2026-11-01", [line(f"00{n}", "2026-11-01", product=name) for n, name in enumerate(ODD_NAMES)]
    )
    others = [line(f"K{n}", price=10_000) for n in range(10)]
    shop.drop("pesanan_2026-11-02.csv", [*others, line("B", price=2000)], "2026-11-02T21:00")
    shop.drop_day("2026-11-03")
    shop.build()
    news = [
        line("B", price=2000, status="batal"),
        line("C", price=300, status="belum bayar"),
        line("D", price=40, status="?"),
    ]
    shop.drop("pesanan_2026-11-02.csv", [*others, *news], "2026-11-03T09:00")
    shop.drop_bad_day("2026-11-03")
    shop.drop("pesanan_2026-11-04.csv", [line("E", "2026-11-04", price=5000)], "2026-11-04T12:00")
    shop.build()
    return shop


def test_every_answer_agrees_on_the_real_month(shop, monkeypatch):
    drop_the_real_month(shop)
    assert shop.build() == {}
    monkeypatch.setattr("tokokita_assets.questions.batches._ROWS_AT_ONCE", 400)
    book = sheets(exported(shop, "month.xlsx", "2024-09"))
    summary = dict(book["Summary"])
    assert [summary[name] for name in ("Revenue", "Returned", "Cancelled", "Orders")] == [
        64_682_500,
        360_000,
        10_465_900,
        963,
    ]
    assert {sum(column(book[name], "Revenue")) for name in book.keys() - {"Summary", "Restatements"}} == {
        64_682_500
    }
    assert book["Provinces"][1][::2] == ["Jawa Barat", 15_254_000]
    assert sum(column(book["SKUs"], "Units returned")) == 15
    assert (
        sum(map(bool, column(book["SKUs"], "Orders"))) == read_gold(by="sku", home=shop.root)["sku"].nunique()
    )

    sales = read_sales("2024-09-01", "2024-09-30", home=shop.root)
    assert sales.groupby("provinsi")["omzet"].sum()["Jawa Barat"] == 15_254_000
    frames = [
        sales,
        pd.read_csv(exported(shop, "month.csv")),
        pd.read_parquet(exported(shop, "month.parquet")),
    ]
    assert {(len(frame), int(frame["omzet"].sum())) for frame in frames} == {
        (len(book["Lines"]) - 1, 64_682_500)
    }
    page, text = render(shop.states(), None), explained(shop, "2024-09")
    for figure in ("Rp64,682,500", "Rp360,000", "Rp10,465,900"):
        assert figure in page
        assert figure in text
    assert "Rp15,254,000" in page


def test_the_workbook_has_real_cells_and_counts_only_whole_days(week, capsys):
    week.configure('language = "id"')
    book = sheets(path := exported(week, "week.xlsx", "2026-11-01", "2026-11-04"))
    assert "2 days not counted: 2026-11-03 to 2026-11-04" in capsys.readouterr().err
    assert list(book) == ["Ringkasan", "Hari", "Sumber", "Provinsi", "Kota", "SKU", "Revisi", "Baris"]
    assert [row[:6] for row in book["Hari"][1:]] == [
        [date(2026, 11, 1), "Dihitung", 4, 4000, "", 0],
        [date(2026, 11, 2), "Dihitung", 10, 100_000, "", 40],
        [date(2026, 11, 3), "Perlu diperbarui", "", "", "", ""],
        [date(2026, 11, 4), "Sementara", "", "", 5000, 0],
    ]
    assert book["Sumber"][1] == ["native", 14, 106_340, 2000, 300, 0, 40, 104_000, 104_000]
    assert book["Revisi"][2][2:] == ["native", "B", 2000, 0, -2000, "Dibatalkan"]
    assert column(book["Baris"], "Produk")[:4] == ODD_NAMES
    assert book["Baris"][1][:4] == [date(2026, 11, 1), datetime(2026, 11, 1, 10), "native", "000"]
    with zipfile.ZipFile(path) as archive:
        markup = [archive.read(name) for name in archive.namelist() if "worksheets/sheet" in name]
    assert all(b'state="frozen"' in sheet and b"<f>" not in sheet for sheet in markup)
    assert ",'=1+1," in exported(week, "week.csv").read_text()
    assert read_sales(home=week.root)["omzet"].sum() == Decimal(104_000)
    assert list(read_sales("2026-11-03", home=week.root)) == list(read_sales(home=week.root))


def test_an_export_names_the_files_that_it_does_not_hold(shop, capsys):
    shop.drop_day(DAY)
    shop.drop("notes.csv", "no,orders\nin,here\n")
    shop.build()
    shop.drop_day(DAY, [line(price=5)])
    exported(shop, "day.csv", DAY)
    new, refused = capsys.readouterr().err.splitlines()
    assert re.fullmatch(f"note: not read yet.*: pesanan_{DAY}.csv", new)
    assert re.fullmatch("note: could not be read.*: notes.csv", refused)


def test_past_a_sheets_limit_the_workbook_points_to_parquet(week, monkeypatch, capsys):
    monkeypatch.setattr("tokokita_assets.questions.workbook.MOST_ROWS", 13)
    book = sheets(exported(week, "week.xlsx"))
    (note,) = book["Lines"][1]
    assert "14 rows" in note
    assert "--out sales.parquet" in note
    assert note in capsys.readouterr().err
    assert dict(book["Summary"])["Revenue"] == 104_000


@pytest.mark.parametrize(
    ("name", "cause"), [("a.pdf", "kind is not known"), ("home/inbox/a.csv", "its own files")]
)
def test_an_export_to_a_bad_place_is_refused(shop, name, cause):
    with pytest.raises(UsageError, match=cause):
        exported(shop, name)


def test_a_day_that_is_rebuilt_while_it_is_read_gives_no_answer(shop):
    shop.drop_day(DAY)
    shop.build()
    before = shop.state()
    shop.drop_day(DAY, [line(price=5)])
    shop.build()
    with pytest.raises(PipelineError, match="rebuilt while"):
        sales_table(shop.home, [before])


def test_explain_tells_how_a_day_came_about_and_what_became_of_an_order(week):
    day = explained(week, DAY)
    bridge = [
        "All orders Rp102,340",
        "less cancelled Rp2,000",
        "less unpaid Rp300",
        "less returned Rp0",
        "less rejected Rp40",
        "Revenue (omzet) Rp100,000",
    ]
    assert "\n ".join(bridge) in day
    assert "pesanan_2026-11-02.csv saved 2026-11-03 09:00" in day
    assert "Rp102,000 -> Rp100,000 (-Rp2,000)" in day
    assert "B Rp2,000 -> Rp0 cancelled" in day

    month = explained(week, "2026-11")
    assert "revenue Rp104,000 over 2 whole days" in month
    assert "2026-11-04: provisional, Rp5,000 so far" in month

    order = explained(week, "B")
    assert "Lines of 2026-11-02" in order
    assert "cancelled: cancelled status Rp2,000 left out" in order
    assert re.findall(r"saved (\S+) .*, row 12 \S+ (\w+)", order) == [
        (DAY, "replaced"),
        ("2026-11-03", "stands"),
    ]
    assert 'no order "1042-17"' in week.cli("explain", "1042-17", status=1).stderr


@pytest.mark.parametrize("subject", [DAY, "B"])
def test_explain_waits_for_neither_pandas_nor_dagster(week, subject):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "tokokita_assets",
        "explain",
        subject,
        "--home",
        week.root,
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(pandas\.core|dagster|apprise)$", imports, re.M)


@pytest.mark.system
def test_a_month_starts_at_the_first_day_of_a_shop_that_has_not_been_read_yet(shop):
    for day in ("2026-11-29", "2026-11-30"):
        shop.drop_day(day)
    assert len(shop.cli("run", "2026-11", "--dry-run").stdout.splitlines()) == 2
    assert list(shop.run_json("2026-11")) == ["2026-11-29", "2026-11-30"]
