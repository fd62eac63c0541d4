import shutil

import pytest

from tests.exports import built, move, native, nov, order, orders, revenue, save, shopee


@pytest.mark.system
def test_a_retraction_follows_the_content_under_any_name_and_can_be_undone(shop):
    save(shop, "month.csv", 3, native(*orders(1, 2)))
    wrong = save(shop, "koreksi.csv", 4, native(order(100, 1, 99, at="06:30"), order("X", 3)))
    assert built(shop, 1, 2, 3) == [99, 10, 10]
    move(shop, "koreksi.csv", "arsip/lain.csv")
    assert "[2026-11-03] withdrawn" in shop.cli("retract", "lain.csv").stdout
    shutil.copyfile(shop.home.inbox / "arsip/lain.csv", wrong)
    assert built(shop, 1, 2, 3) == [10, 10, None]
    assert len(shop.clean(nov(1))) == 1
    shop.cli("retract", "--undo", str(wrong))
    assert revenue(shop, 1, 2, 3) == [99, 10, 10]
    assert "not retracted" in shop.cli("retract", "--undo", "month.csv", status=2).stderr


def test_a_retraction_takes_the_versions_that_it_corrected_and_says_what_remains(shop):
    save(shop, "export.csv", 3, shopee(*orders(1, 2)))
    shop.build()
    for day, amount in ((6, 20), (7, 30)):
        save(shop, "export.csv", day, shopee(*orders(4, 4, amount), *orders(5, 5)))
        shop.build()
    notes = shop.cli("retract", "export.csv").stderr
    assert "earlier exports named export.csv still count, for 2026-11-01 to 2026-11-02\n" in notes
    assert revenue(shop, 1, 2, 4, 5) == [10, 10, None, None]


@pytest.mark.system
def test_retracting_a_rolling_export_keeps_the_days_that_it_only_repeated(shop):
    save(shop, "export.csv", 4, shopee(*orders(1, 3)))
    shop.build()
    save(shop, "export.csv", 5, shopee(*orders(2, 2), *orders(3, 4, 70)))
    shop.cli("retract", "export.csv")
    assert revenue(shop, 1, 2, 3, 4) == [10, 10, None, None]


def test_a_file_that_cannot_be_read_is_retracted_until_it_changes(shop):
    path = shop.drop("notes.txt", "hello")
    shop.cli("retract", "notes.txt")
    path.touch()
    assert shop.build() == {}
    path.write_text("hello again")
    assert list(shop.build()) == ["notes.txt"]
