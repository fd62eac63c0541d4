"""A file as people really save it gives the clean file's gold, or a message that names the cause."""

import gzip
import io
import zipfile
from datetime import datetime

import pytest
import xlsxwriter

from tests.shop import BUYER, DAY, HEADER, line

NAME = f"pesanan_{DAY}.csv"
ROWS = [line("A1", product="Café", price=175000), line("A2", city="Depok", quantity=2, price=12500)]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
GOLD = ["Bogor,1,175000", "Depok,1,25000"]


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return buffer.getvalue()


def each_line(change):
    return "".join(change(row) + "\n" for row in CLEAN.splitlines())


SAME = {
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ")},
    **{
        encoding: CLEAN.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "cp1252")
    },
    "big-endian with its mark": ("\ufeff" + CLEAN).encode("utf-16-be"),
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n")},
    "no last line end": CLEAN.rstrip(),
    "header spelling": CLEAN.replace(
        HEADER, " ID Pesanan ,WAKTU-PESANAN,Kota,Produk,Jumlah,Harga  Satuan,Status"
    ),
    "title rows": "Laporan, November\n\nToko\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nA2", "\n\n,,,,,,\n  \nA2") + "\n\n",
    "totals row": CLEAN + "Total,,,,3,187500,\n",
    "totals label further in": CLEAN + ",,,Grand Total:,3,187500,\n",
    "totals with no label": CLEAN + ",,,,3,187500,\n",
    "short totals row": CLEAN + "TOTAL,187500",
    "totals with a count": CLEAN + "Total: 2 pesanan,,,,3,187500,\n",
    "a spreadsheet's subtotals": CLEAN.replace("\nA2", "\n,,Bogor Total,,1,175000,\nA2"),
    "totals under a name of their own": CLEAN + ",,,Total Cabang Bogor,3,200000,\n",
    "header in two rows": CLEAN.replace(
        HEADER, "id_pesanan,waktu_pesanan,kota,Rincian,,Harga,status\n,,,produk,jumlah,Satuan,"
    ),
    "units under the header": CLEAN.replace(HEADER, HEADER + "\n,,,,(pcs),(Rp),"),
    "date and time apart": CLEAN.replace("waktu_pesanan", "waktu_pesanan,Jam").replace(" 10:00", ",10:00"),
    "totals that add up the ids": each_line(lambda row: f"1,{row}") + "Total,3,,,,3,187500,\n",
    "footers": CLEAN + "Dicetak oleh admin\nTerima kasih,,,,,,\n",
    "repeated header": CLEAN.replace("\nA2", f"\n{HEADER}\nA2"),
    "all quoted": each_line(lambda row: ",".join(f'"{cell}"' for cell in row.split(","))),
    "quoted after a space": each_line(lambda row: ", ".join(f'"{cell}"' for cell in row.split(","))),
    "trailing separator": each_line(lambda row: row + ","),
    "trailing separator on rows": CLEAN.replace("selesai", "selesai,"),
    "trailing separator on header": CLEAN.replace("status", "status,"),
    "index column": each_line(lambda row: f"{len(row)},{row}"),
    "columns reversed": each_line(lambda row: ",".join(reversed(row.split(",")))),
    "no status column": each_line(lambda row: row.rpartition(",")[0]),
    "empty status column": CLEAN.replace("selesai", ""),
    "ids kept as text": CLEAN.replace("A1", '"=""A1"""').replace("A2", "'A2"),
    "status as typed": CLEAN.replace("selesai", "Selesai.", 1).replace("selesai", "\uff53elesai"),
    "full-width digits": CLEAN.replace("175000", "\uff11\uff175000"),
    "spaces around a name": CLEAN.replace("Kaos", "\u00a0Kaos\u00a0 "),
    "serial dates": CLEAN.replace(f"{DAY} 10:00:00", "46328.4166666667"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(first=f"{HEADER}\n{ROWS[0]}\n", second=f"{HEADER}\n{ROWS[1]}\n"),
    "zip of overlapping exports": zipped(first=f"{HEADER}\n{ROWS[0]}\n", second=CLEAN),
}


@pytest.mark.parametrize("variant", SAME)
def test_gives_the_clean_files_result(shop, variant):
    shop.drop(NAME, SAME[variant])
    assert shop.build() == {}
    assert shop.gold() == GOLD
    lines = shop.clean().query("kelas != 'superseded'")
    assert lines[["id_pesanan", "produk", "kelas"]].to_numpy().tolist() == [
        ["A1", "Café", "valid"],
        ["A2", "Kaos", "valid"],
    ]


REFUSED = {
    "empty": ("", "the file is empty"),
    "blank": ("\n \n", "the file is empty"),
    "no such column": (CLEAN.replace("harga_satuan", "biaya"), 'lacks the column "harga_satuan"'),
    "no header": (f"A1,{BUYER},Jl. Mawar 1\n", "none of its first 50 rows is a header"),
    "column twice": (each_line(lambda row: row + "," + row.split(",")[4]), '"jumlah" twice'),
    "cut off": (CLEAN[:-20], "ends in the middle of row 3"),
    "cut off in a quote": (CLEAN + f'A3,{DAY} 10:00,Bogor,"Kaos\npan', "row 4 opens a quote"),
    "stray quote": (CLEAN.replace("Café", '"Café'), "row 2 opens a quote"),
    "two stray quotes": (CLEAN.replace("Café", '"Café').replace("Kaos", 'Kaos 5"'), "row 2 opens a quote"),
    "quote in the last column": (CLEAN.replace("selesai", '"selesai', 1), "row 2 opens a quote"),
    "mangled id": (CLEAN.replace("A2", "5.7E+17"), 'row 3 has the order id "5.7E+17"'),
    "rounded ids": (
        CLEAN.replace("A1", "571234567890123000").replace("A2", "571234567890123000"),
        "last digits",
    ),
    "month first": (CLEAN.replace(DAY, "11/02/2026"), "seem to put the month first"),
    "second header": (
        CLEAN + "id_pesanan,waktu_pesanan,kota,produk,harga_satuan,jumlah,status\n",
        "another order",
    ),
    "binary": (b"%PDF-1.4\n\x00\x81\x8d" * 50, "not a CSV, TSV or Excel file"),
    "cut-off gzip": (gzip.compress(CLEAN.encode())[:-12], "truncated"),
    "cut-off zip": (zipped(orders=CLEAN)[:-30], "truncated"),
    "long cell": (CLEAN.replace("Kaos", "x" * 40_000), "row 3 has a cell that is too long"),
    "many columns": (each_line(lambda row: row + ",x" * 600), "limit of 500 columns"),
}


@pytest.mark.parametrize("variant", REFUSED)
def test_is_refused_with_the_cause_and_earlier_outputs_stay(shop, variant):
    content, cause = REFUSED[variant]
    shop.drop(NAME, CLEAN)
    shop.drop_day("2026-11-03")
    shop.build()
    before = shop.outputs()
    shop.drop(NAME, content)
    faults = shop.build()
    assert list(faults) == [DAY]
    assert str(faults[DAY]).startswith(f"{NAME}: ")
    assert cause in str(faults[DAY])
    assert not faults[DAY].transient
    assert shop.outputs() == before
    assert shop.files_holding(BUYER) == []


def test_month_first_dates_across_a_month_are_refused_until_the_format_is_stated(shop):
    shop.drop("november.csv", [line("A", "11/02/2026"), line("B", "11/13/2026")])
    assert 'time_format = "%m/%d/%Y %H:%M"' in str(shop.build()["november.csv"])
    shop.configure('[layouts.native]\ntime_format = "%m/%d/%Y %H:%M"')
    assert shop.build() == {}
    assert shop.gold() == shop.gold("2026-11-13") == ["Bogor,1,1000"]


@pytest.mark.parametrize(
    ("time_format", "days"),
    [("%m/%d/%Y", ["2026-11-02", "2026-11-03"]), ("%d/%m/%Y", ["2026-02-11", "2026-03-11"])],
)
def test_dates_that_fall_a_month_apart_are_refused_until_the_format_is_stated(shop, time_format, days):
    shop.drop("november.csv", [line("A", "11/2/2026"), line("B", "11/3/2026")])
    assert f'"{time_format} %H:%M"' in str(shop.build()["november.csv"])
    shop.configure(f'[layouts.native]\ntime_format = "{time_format} %H:%M"')
    assert shop.build() == {}
    assert [shop.gold(day) for day in days] == [["Bogor,1,1000"]] * 2


@pytest.mark.parametrize("time_format", ["%y-%m-%d", "%y-%m-%d %H:%M"])
def test_a_stated_date_format_holds_with_a_time_from_another_column(shop, time_format):
    shop.configure(f'[layouts.native]\ntime_format = "{time_format}"')
    shop.drop("x.csv", SAME["date and time apart"].replace(DAY, "26-11-02"))
    assert shop.build() == {}
    assert shop.gold() == GOLD


@pytest.mark.parametrize("padding", [0, 200_000])
def test_short_and_long_rows_are_rejected_by_row_number(shop, padding):
    rows = [line("A1", product='"two\nlines"'), "", f"A2,{BUYER},Bogor", line("A3", product="Kaos, merah")]
    shop.drop(
        NAME,
        "Judul\n"
        + "\n".join([HEADER, *rows, *(line(n, price=n) for n in range(padding)), line("A4")])
        + "\n",
    )
    assert shop.build() == {}
    rejected = shop.clean().query("kelas == 'rejected'")
    assert rejected[["baris", "nilai"]].to_numpy().tolist() == [
        [5, "3 cells under a header of 7"],
        [6, "8 cells under a header of 7"],
    ]
    assert shop.clean()["baris"].iloc[-1] == 7 + padding
    assert shop.files_holding(BUYER) == []


@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "cp1252"), ("", "utf-8"), ("\ufeff", "utf-16-be"), ("\ufeff", "utf-16-le")]
)
def test_an_accent_deep_in_a_large_file(shop, mark, encoding):
    rows = [line(n) for n in range(40_000)] + [line("Z", product="Café")]
    shop.drop(NAME, "\n".join([mark + HEADER, *rows, ""]).encode(encoding))
    assert shop.build() == {}
    assert shop.clean()["produk"].iloc[-1] == "Café"


def test_excel_date_and_number_cells(shop):
    rows = [
        [1001, datetime(2026, 11, 2, 23, 59, 59), "Bogor", 404, 2.0, 175.125, "selesai"],
        ["1001", 46328.5, "Bogor", "Topi", "1", "175.000", "selesai"],
    ]
    shop.drop_workbook(
        "toko.xlsx",
        Ringkasan=[["Total", 5]],
        Data=[[], ["", "Laporan"], *(["", *row] for row in [HEADER.split(","), *rows])],
    )
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,175350.25"]
    assert shop.clean()["baris"].tolist() == [4, 5]


def test_merged_cells_count_for_each_line_but_a_merged_price_counts_once(shop):
    rows = [line("A", price=1), ",,,Topi,1,20,selesai", line("B", city="", price=300), ",,,Tas,1,,selesai"]
    with xlsxwriter.Workbook(shop.home.inbox / "toko.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("B1:B2", "Laporan")
        for cells in ("B4:B5", "C4:C5", "D4:D7", "B6:B7", "C6:C7", "G6:G7"):
            sheet.merge_range(cells, "")
        for number, row in enumerate([HEADER, *rows], start=2):
            sheet.write_row(number, 1, row.split(","))
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,2,321"]
    assert shop.clean()["alasan"].tolist() == ["", "", "", "missing_price"]


def test_a_product_named_like_a_total_continues_its_order(shop):
    shop.drop(NAME, [line("A"), ",,,Total Care Mouthwash,1,25000,selesai", ",,,Total Penjualan,2,26000,"])
    assert shop.build() == {}
    assert shop.clean()[["id_pesanan", "produk"]].to_numpy().tolist() == [
        ["A", "Kaos"],
        ["A", "Total Care Mouthwash"],
    ]


def test_every_sheet_of_orders_counts_once(shop):
    first, second = ([HEADER.split(","), row.split(",")] for row in ROWS)
    shop.drop_workbook("toko.xlsx", Pagi=first, Sore=second, Salinan=second)
    assert shop.build() == {}
    assert shop.gold() == GOLD


SHOPEE = [
    "No. Pesanan",
    "Status Pesanan",
    "Waktu Pesanan Dibuat",
    "Nama Produk",
    "Jumlah",
    "Subtotal Pesanan",
    "Kota/Kabupaten",
]


@pytest.mark.parametrize(
    ("order", "amount", "code"),
    [("A", 175.0, "lost_thousands"), (570000000000000001, "175.000", "mangled_id")],
)
def test_an_export_that_a_spreadsheet_has_spoiled_is_refused(shop, order, amount, code):
    shop.drop_workbook(
        "shopee.xlsx", orders=[SHOPEE, [order, "Selesai", f"{DAY} 08:00", "Kaos", 1, amount, "Bogor"]]
    )
    assert shop.build()["shopee.xlsx"].code == code


def test_a_damaged_workbook_is_named(shop):
    path = shop.drop_workbook("toko.xlsx", Data=[HEADER.split(",")])
    path.write_bytes(path.read_bytes()[:2000])
    assert "truncated" in str(shop.build()["toko.xlsx"])


def test_dates_that_a_spreadsheet_has_respelled_are_read_only_if_they_prove_their_order(shop):
    rows = [[day, "Selesai", f"{day}/11/2026 8:00", "Kaos", 1, "5.000", "Bogor"] for day in ("02", "13")]
    shop.drop_workbook("shopee.xlsx", orders=[SHOPEE, rows[0]])
    assert "could have the day or the month first" in str(shop.build()["shopee.xlsx"])
    shop.drop_workbook("shopee.xlsx", orders=[SHOPEE, *rows])
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,1,5000"]
