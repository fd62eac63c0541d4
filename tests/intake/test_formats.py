"""Web pages and XML named .xls, and files that hold no table at all."""

import bz2
import json

import pytest

from tests.intake.reading import archive, column, refused
from tests.shop import BUYER, DAY, HEADER, line

ROWS = [
    line("007", product="Café", price="175.000"),
    line("570000000000000001", city="Depok", quantity=2, price="12.500"),
]
GOLD = ["Bogor,1,175000", "Depok,1,25000"]


def table(*rows):
    return (
        "<table>"
        + "".join(f"<tr><td>{row.replace(',', '</td><td>')}</td></tr>\n" for row in rows)
        + "</table>"
    )


PAGE = table(HEADER, *ROWS)
PAGES = {
    "bare table": PAGE,
    "windows text": f"<html><body>{PAGE}</body></html>".encode("cp1252"),
    "utf-16": f"<html><body>{PAGE}".encode("utf-16"),
    "xhtml": f'<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE html><html><body>{PAGE}</body></html>',
    "entities and markup": PAGE.replace("Café", "&nbsp;<b>Caf&eacute;</b><!-- x -->").replace(
        "_pesanan", "<br>pesanan"
    ),
    "plain title": "Laporan Penjualan\n" + PAGE,
    "title row": PAGE.replace("<table>", "<table><tr><th colspan=7>Laporan</th></tr>"),
    "no end tags": PAGE.replace("</td>", "").replace("</tr>", "").upper().replace("CAFÉ", "Café"),
    "inside another table": f"<table><tr><td>Toko</td></tr><tr><td>{PAGE}</td></tr></table>",
    "summary tables around": table("Toko,Kita") + PAGE + table("Pesanan,2", "Omzet,200.000"),
    "header in its own table": table(HEADER) + table(*ROWS),
    "a table for each page": table(HEADER, ROWS[0]) + table("Halaman 2") + table(HEADER, ROWS[1]),
    "totals row": PAGE.replace(
        "</table>", "<tfoot><tr><td colspan=5>Total</td><td>187.500</td></tr></tfoot></table>"
    ),
}


@pytest.mark.parametrize("page", PAGES)
def test_a_web_page_is_read_as_text(shop, page):
    shop.drop("laporan.xls", PAGES[page])
    assert shop.build() == {}
    assert shop.gold() == GOLD
    assert shop.clean()[["id_pesanan", "produk"]].to_numpy()[0].tolist() == ["007", "Café"]
    assert shop.clean()["id_pesanan"].tolist() == ["007", "570000000000000001"]


def test_a_cell_that_spans_rows_counts_for_each_unless_it_is_an_amount():
    page = table(HEADER, line("A", price=5), "Topi,2,selesai")
    for cell in ("A", f"{DAY} 10:00:00", "Bogor", "5"):
        page = page.replace(f"<td>{cell}<", f"<td rowspan=2>{cell}<")
    assert [column(page, role) for role in ("order_id", "product", "unit_price", "status")] == [
        ["A", "A"], ["Kaos", "Topi"], ["5", ""], ["selesai", "selesai"],
    ]  # fmt: skip


def spreadsheet_xml(*sheets, prolog=""):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    head = "".join(f'<Cell><Data ss:Type="String">{name}</Data></Cell>' for name in HEADER.split(","))
    body = "".join(
        f'<Worksheet ss:Name="S{number}"><Table><Row>{head}</Row>{rows}</Table>{options}</Worksheet>'
        for number, (rows, options) in enumerate(sheets)
    )
    return f'<?xml version="1.0"?>{prolog}<Workbook xmlns="{space}" xmlns:ss="{space}">{body}</Workbook>'


XML_ROW = (
    '<Row><Cell><Data ss:Type="Number">570000000000000001</Data></Cell>'
    f'<Cell><Data ss:Type="DateTime">{DAY}T09:00:00.000</Data></Cell>'
    '<Cell ss:Index="4"><Data ss:Type="String">Kaos</Data><Comment><Data>note</Data></Comment></Cell>'
    '<Cell><Data ss:Type="Number">2</Data></Cell><Cell><Data ss:Type="Number">175.125</Data></Cell>'
    '<Cell><Data ss:Type="String">selesai</Data></Cell></Row>'
)


def test_excel_2003_xml_keeps_its_types_gaps_and_hidden_sheets(shop):
    hidden = '<WorksheetOptions xmlns="urn:schemas-microsoft-com:office:excel"><Visible>SheetHidden</Visible></WorksheetOptions>'
    shop.drop(
        "penjualan.xls",
        spreadsheet_xml(
            (XML_ROW.replace("<Row>", '<Row ss:Index="5">'), ""), (XML_ROW.replace("57", "58"), hidden)
        ),
    )
    assert shop.build() == {}
    assert [row.partition(",")[2] for row in shop.gold()] == ["1,350.25"]
    assert shop.clean()[["baris", "id_pesanan", "produk"]].to_numpy().tolist() == [
        [5, "570000000000000001", "Kaos"]
    ]


def test_no_entity_or_address_is_loaded(tmp_path, webhook):
    (secret := tmp_path / "secret").write_text(BUYER)
    address = f"http://127.0.0.1:{webhook.port}/"
    prolog = f'<!DOCTYPE x SYSTEM "{address}" [<!ENTITY a SYSTEM "{secret.as_uri()}"><!ENTITY b SYSTEM "{address}">]>'
    for content in (
        spreadsheet_xml((XML_ROW.replace("Kaos", "&a;&b;"), ""), prolog=prolog),
        prolog + PAGE.replace("Café", f'&a;&b;<img src="{address}">'),
    ):
        assert column(content, "product")[0] == "&a;&b;"
    assert webhook.pings == 0


OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
OTHER_KINDS = [
    (b"%PDF-1.7\n1 0 obj\n<< /Title (Invoice, Kota, Produk) >>\n", "a PDF document"),
    (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8, "a picture"),
    (b"\xff\xd8\xff\xe0" + bytes(range(256)), "a picture"),
    (b"\0\0\0\x18ftypheic" + bytes(99), "a picture"),
    ('<svg xmlns="http://www.w3.org/2000/svg"/>', "a picture"),
    (b"\0\0\0\x18ftypmp42" + bytes(99), "a video"),
    (archive({"[Content_Types].xml": "", "word/document.xml": BUYER}), "a Word document"),
    (OLD_OFFICE + "WordDocument".encode("utf-16-le"), "a Word document"),
    (OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "locked with a password"),
    (archive({"mimetype": "application/vnd.oasis.opendocument.text"}), "an OpenDocument text"),
    (json.dumps([{"id_pesanan": 1, "kota": "Bogor", "nama": BUYER}], indent=2), "a JSON file"),
    (json.dumps({"orders": [{"nama": BUYER}] * 900}), "a JSON file"),
    (f"<?xml version='1.0'?><orders><nama>{BUYER}</nama></orders>", "an XML file"),
    ("<!DOCTYPE html><html><body><form>Masuk</form></body></html>", "a web page with no table"),
    (PAGE[:-60], "an HTML table that is truncated"),
    (spreadsheet_xml((XML_ROW, ""))[:-40], "XML file (SpreadsheetML) that is truncated"),
    (b"Rar!\x1a\x07\0" + bytes(range(256)), "a RAR archive"),
    (bz2.compress(HEADER.encode()), "a bzip2 archive"),
    (b"SQLite format 3\0" + bytes(99), "an SQLite database"),
    (bytes(99), "binary data"),
    (f"Tolong kirim ke {BUYER}, di Bogor, besok.\n", "no table of orders"),
    (f"{line('A1')},{BUYER}\n{line('A2')},{BUYER}\n", "none of its first 50 rows is a header"),
    (table(f"{line('A1')},{BUYER}", f"{line('A2')},{BUYER}"), "none of its first 50 rows is a header"),
    (f"\ufeff{HEADER}\n{line(product='Café')}".encode() + b"\xf0\x9f\n", "a character in it is damaged"),
]


@pytest.mark.parametrize(("content", "kind"), OTHER_KINDS, ids=[kind for _, kind in OTHER_KINDS])
def test_an_unreadable_file_is_told_what_it_is(content, kind):
    message = refused(content)
    assert kind in message
    assert "nearest" not in message
    assert BUYER not in message
