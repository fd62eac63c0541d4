"""What spreadsheets do to a table: formulas, errors, converted dates, split headers and stray cells."""

import io
import re
import struct
import sys
from datetime import date, datetime, time

import pytest

from tests.intake.reading import archive, column, refused, rewritten, tables, xlsx
from tests.shop import DAY, HEADER, line, november

REKAP = """
[layouts.rekap]
order_id = "No Nota"
time = "Tanggal"
product = "Barang"
line_total = "Subtotal"
discount = "Diskon"
status = "Status"
optional = ["discount", "status"]
counted = ["Lunas"]
cancelled = ["Batal"]
repeats = "real"
"""
NOTAS = ["No Nota,Tanggal,Barang,Subtotal,Diskon", ["N1", DAY, "Kaos", 9000, 0], ["N2", DAY, "Topi", 5000, 0]]


def with_formulas(**results):
    def change(sheet, _):
        for cell, result in results.items():
            sheet.write_formula(cell, "=1*2", None, result)

    return xlsx(NOTAS, change)


def saved_again(workbook):
    return rewritten(workbook, lambda xml: xml.replace(' fullCalcOnLoad="1"', ""))


@pytest.mark.parametrize(
    ("workbook", "place"),
    [
        (with_formulas(D2=0, D3=0), '"Subtotal" in row 2'),
        (saved_again(with_formulas(D2=0, D3=0)), '"Subtotal" in row 2'),
        (with_formulas(E3=0), '"Diskon" in row 3'),
        (with_formulas(D2=9000, D3=""), '"Subtotal" in row 3'),
        (
            saved_again(rewritten(with_formulas(B3=7), lambda xml: xml.replace("</f><v>7</v>", "</f>"))),
            '"Tanggal" in row 3',
        ),
    ],
    ids=["zeros", "zeros saved again", "discount", "empty result", "no result"],
)
def test_a_formula_that_was_never_calculated_is_refused(workbook, place):
    assert f"the formula under {place} was never calculated" in refused(workbook, REKAP)


@pytest.mark.parametrize(
    ("workbook", "amounts"),
    [
        (with_formulas(D2=9000, D3=0), ["9000", "0"]),
        (saved_again(with_formulas(E2=0, E3=0)), ["9000", "5000"]),
        (with_formulas(D4=0), ["9000", "5000", "0"]),
        (with_formulas(G2=0), ["9000", "5000"]),
    ],
    ids=["a gift", "no discounts", "totals row", "unread column"],
)
def test_other_formulas_are_read(workbook, amounts):
    assert column(workbook, "line_total", REKAP) == amounts


@pytest.mark.parametrize("is_workbook", [True, False])
def test_an_error_cell_is_never_an_id_a_city_or_a_sale(shop, is_workbook):
    good = [line(f"G{n}") for n in range(50)]
    rows = [
        HEADER,
        line("#N/A"),
        line("B", status="#REF!"),
        line("C", price="#DIV/0!"),
        line("D", city="#N/A"),
        *good,
    ]

    def as_errors(sheet, _):
        for cell, error in {"A2": "#N/A", "G3": "#REF!", "F4": "#DIV/0!", "C5": "#N/A"}.items():
            sheet.write_formula(cell, "=NA()", None, error)

    shop.drop("toko.xlsx", xlsx(rows, as_errors) if is_workbook else "\n".join([*rows, ""]))
    assert shop.build() == {}
    assert shop.clean().query("kelas == 'rejected'")["baris"].tolist() == [2, 3, 4]
    assert "Bogor,50,50000" in shop.gold()
    assert "#" not in str(shop.gold())


def test_a_status_column_of_errors_is_not_an_empty_one(shop):
    shop.drop(
        "toko.xlsx",
        xlsx([HEADER, line()], lambda sheet, _: sheet.write_formula("G2", "=#REF!", None, "#REF!")),
    )
    assert "status" in str(shop.build()[DAY])
    assert shop.gold() is None


def test_an_error_in_the_time_of_cancellation_is_refused():
    content = f"No Nota,Tanggal,Barang,Subtotal,Batal\nN1,{DAY},Kaos,9000,\nN2,{DAY},Kaos,9000,#REF!\n"
    assert 'row 3 has a formula\'s error under "Batal"' in refused(content, REKAP + 'cancelled_at = "Batal"')


TIKTOK = (
    "Order ID,Order Status,Product Name,Quantity,SKU Subtotal After Discount,Created Time,Regency and City"
)


def tiktok(*times):
    return xlsx(
        [TIKTOK, *([f"57{n}", "Shipped", "Topi", "1", "55.000", at, "Bogor"] for n, at in enumerate(times))]
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.xlsx", tiktok(datetime(2026, 10, 11, 9), datetime(2026, 11, 11, 9), "13/11/2026 09:00:00")),
        ("x.xlsx", tiktok(datetime(2026, 9, 11, 9), datetime(2026, 10, 11, 9))),
        ("x.xlsx", tiktok("13/01/2026 09:00:00", datetime(2026, 6, 5, 9), "20/12/2026 09:00:00")),
        ("x.csv", [line("A", "2026-10-11"), line("B", "13/11/2026")]),
        ("pesanan_2026-11-10.csv", [line("A", "2026-10-11")]),
    ],
    ids=["half", "all", "a year", "saved as text", "day file"],
)
def test_dates_that_a_spreadsheet_converted_the_wrong_way_round_are_refused(shop, name, content):
    shop.drop(name, content)
    (fault,) = shop.build().values()
    assert "swapped the day and the month" in str(fault)
    assert shop.gold_files() == {}


def test_date_cells_a_month_apart_are_refused_until_they_are_confirmed(shop):
    rows = ([f"A{month}", date(2026, month, 11), "Bogor", "Kaos", 1, 1000, "selesai"] for month in (1, 2, 3))
    shop.drop("x.xlsx", xlsx([HEADER, *rows]))
    message = str(shop.build()["x.xlsx"])
    assert "2026-11-01 became 2026-01-11" in message
    shop.configure("[layouts.native]\n" + re.search('time_format = ".*"', message)[0])
    assert shop.build() == {}
    assert shop.gold("2026-02-11") == ["Bogor,1,1000"]


def test_a_sheet_that_is_larger_than_it_states_is_refused():
    forged = bytearray(xlsx([HEADER, line()]))
    struct.pack_into("<I", forged, forged.rindex(b"xl/worksheets/sheet1.xml") - 22, 100)
    assert "the workbook is damaged" in refused(bytes(forged))


def test_dates_that_a_spreadsheet_converted_rightly_are_read(shop):
    shop.drop(
        "x.xlsx",
        tiktok(
            datetime(2026, 11, 10, 9),
            datetime(2026, 11, 11, 9),
            datetime(2026, 11, 12, 9),
            "13/11/2026 09:00:00",
        ),
    )
    assert shop.build() == {}
    assert [shop.gold(day) for day in november(10, 13)] == [["Bogor,1,55000"]] * 4


@pytest.mark.parametrize(
    ("day", "clock", "moment"),
    [
        (date(2026, 11, 2), time(23, 59, 59), f"{DAY} 23:59:59"),
        (46328, 0.75, f"{DAY} 18:00:00"),
        (DAY, 9.3, f"{DAY} 9.30"),
        ("02/11/2026", "9:05 PM", "02/11/2026 9:05 PM"),
        (f"{DAY} 00:00:00", "10:15 WITA", f"{DAY} 10:15 WITA"),
        (f"{DAY} 08:00", "10:15", f"{DAY} 08:00"),
        (DAY, "pagi", DAY),
        (DAY, "", DAY),
    ],
)
@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (0, 2, 1, 3, 4)], ids=["right", "left"])
def test_a_date_takes_the_time_of_day_beside_it(day, clock, moment, order):
    rows = [["No Nota", "Tanggal", "Pukul", "Barang", "Subtotal"], ["N1", day, clock, "Kaos", 9000]]
    assert column(xlsx([[row[at] for at in order] for row in rows]), "time", REKAP) == [moment]


@pytest.mark.parametrize(
    "header",
    [
        ["No Nota,Tanggal,Rincian,,Status", ",,Barang,Subtotal,"],
        ["No,Tanggal,Barang,Subtotal,Status", "Nota,,,(Rp),"],
        [",,,,Status", "No Nota,Tanggal,Barang,Subtotal,"],
        ["No Nota,Tanggal,Barang,Subtotal,Pembayaran", ",,,,Status"],
        ["Status,Semua,,,", "No Nota,Tanggal,Barang,Subtotal,Status"],
    ],
)
def test_a_header_in_two_rows_loses_no_column(header):
    rows = ["Rekap", *header, f"N1,{DAY},Kaos,9000,Batal"]
    for content in (xlsx(rows), "\n".join([*rows, ""])):
        (table,) = tables(content, REKAP)
        assert (table.row_numbers.tolist(), column(content, "status", REKAP)) == ([4], ["Batal"])


def test_a_sheet_with_one_misspelt_column_is_not_passed_over():
    def second_month(_, workbook):
        sheet = workbook.add_worksheet("Desember")
        sheet.write_row(0, 0, HEADER.replace("jumlah", "qty").split(","))
        sheet.write_row(1, 0, line("B").split(","))

    message = refused(xlsx([HEADER, line()], second_month))
    assert 'its sheet "Desember"' in message
    assert 'quantity = ["jumlah", "qty"]' in message


def with_stray_cell(cell, value="x"):
    return xlsx(
        [HEADER, line()], lambda sheet, workbook: sheet.write(cell, value, workbook.add_format({"border": 1}))
    )


@pytest.mark.parametrize(
    "workbook",
    [
        with_stray_cell("CB1048576"),
        with_stray_cell("A1048576"),
        with_stray_cell("RZ20000"),
        rewritten(with_stray_cell("A1048576"), lambda xml: re.sub(r'<c r="\w+"', "<c", xml)),
        rewritten(with_stray_cell("RZ20000"), lambda xml: re.sub(r'<c (r="\w+") (s="\d")', r"<c \2 \1", xml)),
    ],
    ids=["corner", "last row", "far column", "no references", "attributes reordered"],
)
def test_a_stray_cell_is_refused_before_the_sheet_is_laid_out(workbook):
    assert "a stray cell lies far from the table, as far out as row" in refused(workbook)


def test_a_border_far_away_or_a_note_nearby_does_no_harm():
    assert column(with_stray_cell("XFD1048576", None), "order_id") == ["A"]
    assert column(with_stray_cell("Z9"), "order_id")[0] == "A"


def xls(stray):
    workbook, buffer = pytest.importorskip("xlwt").Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("Data")
    for number, row in enumerate([HEADER, line()]):
        for at, cell in enumerate(row.split(",")):
            sheet.write(number, at, cell)
    if stray:
        sheet.write(65_535, 255, "x")
    workbook.save(buffer)
    return buffer.getvalue()


def ods(stray):
    def row(text, repeats=1):
        cells = (
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>'
            if cell
            else "<table:table-cell/>"
            for cell in text.split(",")
        )
        return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'

    rows = row(HEADER) + row(line()) + row("", 1_000_000) + (row("," * 60 + "x") if stray else "")
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = f'<office:body><office:spreadsheet><table:table table:name="Data">{rows}</table:table></office:spreadsheet></office:body>'
    return archive(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
        }
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
@pytest.mark.parametrize("workbook", [xls, ods])
def test_the_other_workbook_formats_are_read_and_guarded_alike(workbook):
    assert column(workbook(stray=False), "order_id") == ["A"]
    assert "a stray cell lies far from the table" in refused(workbook(stray=True))
