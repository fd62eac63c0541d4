"""A shifted row puts a buyer's detail in a column that the rules read."""

import pytest

from tests.shop import BUYER, DAY, line
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.orders.privacy import may_quote

PHONE, EMAIL, STREET = "081200000002", "pembeli@example.com", "Jl. Contoh No. 5"
SHIFTED = [
    (line("X", price=PHONE), PHONE[1:]),
    (line("X", price=PHONE[1:], status=BUYER), BUYER),
    (line("X", quantity=75000, price=BUYER), BUYER),
    (line("X", status="+62 812-0000-0002"), "812-0000"),
    (line("X", status=EMAIL), EMAIL),
    (line("X", status=BUYER), BUYER),
    (line("X", city="Budi", product="Budi", quantity="Budi", price="Kaos"), "Budi"),
    (f"X,{STREET},Bogor,Kaos,1,1000,selesai", STREET),
    (line("X", city=STREET), "Contoh"),
]


@pytest.mark.parametrize("good", [0, 30])
@pytest.mark.parametrize(("row", "detail"), SHIFTED, ids=range(len(SHIFTED)))
def test_a_detail_goes_no_further_than_raw(shop, row, detail, good):
    shop.configure("max_rejected_share = 1")
    shop.drop_day(DAY, [row, *(line(number, price=1111) for number in range(good))])
    assert detail not in " ".join(map(str, shop.build().values())).replace(",", "")
    outputs = [name for name in shop.files_holding(detail) if name.startswith(("clean", "gold", "set_aside"))]
    assert outputs == []


def test_a_status_that_is_plainly_one_is_listed(shop):
    statuses = ["Menunggu Kurir Datang", "Under Review", "Sudah Diambil", "Sudah Diambil"]
    shop.drop_day(DAY, [line(number, status=status) for number, status in enumerate(statuses)])
    shop.build()
    assert [row.rpartition(",")[2] for row in shop.home.refused(DAY).read_text().splitlines()[1:]] == statuses


def test_an_unknown_status_is_named_only_when_orders_share_it(shop):
    odd = [line("A", status="Ditahan"), line("B", status="Ditahan")]
    odd += [line("C", status="Budi"), line("C", product="Topi", status="Budi")]
    shop.drop_day(DAY, odd)
    assert '"Ditahan"' in shop.build()[DAY].cause
    shop.drop_day(DAY, [line("D"), line("E"), *odd[2:]])
    assert shop.build()[DAY].cause.endswith("such as row 4")
    shop.drop_day(DAY, [*odd, *(line(number, price=90_000) for number in range(4))])
    assert shop.build() == {}
    assert shop.state().facts(CLEAN).unknown_statuses == ["Ditahan", f"(row 4 of pesanan_{DAY}.csv)"]


@pytest.mark.parametrize(
    ("value", "orders", "allowed"),
    [("-1", 1, True), ("Rp 175.000", 1, True), ("12345678", 1, False), ("gratis", 1, False), ("gratis", 2, True),
     (PHONE, 9, False), (EMAIL, 9, False), ("2026-11-02 08:15:00 PST", 2, True)],
)  # fmt: skip
def test_what_a_message_may_quote(value, orders, allowed):
    assert may_quote(value, orders) == allowed
