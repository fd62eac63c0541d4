"""What the ledger is told of raw rows, and the meaning that they are stored with."""

import tomllib

import pandas as pd

from tokokita_assets.layouts import Meaning, reading_key
from tokokita_assets.orders.lines import describe
from tokokita_assets.settings import Settings

COLUMNS = ["makna", "waktu_pesanan", "produk", "jumlah", "harga", "status", "jumlah_retur"]


def settings(text=""):
    return Settings.model_validate(tomllib.loads(text))


def described(*rows):
    meanings = {name: Meaning.of(name, settings(), COLUMNS) for name in ("native", "shopee")}
    return describe(pd.DataFrame(rows, columns=COLUMNS, dtype="str").astype("category"), meanings)


def test_a_line_is_the_same_under_any_spelling_and_status():
    lines = described(
        ("native", "02/11/2026 10.00", " Kaos  Polos", "2", "Rp 87.500", "belum bayar", ""),
        ("shopee", "2026-11-02 10:00", "Kaos Polos", "2.0", "175,000", "Selesai", "0"),
        ("shopee", "2026-11-02 10:00", "Kaos Polos", "2", "175.000", "Selesai", "1"),
        ("shopee", "kemarin", "Kaos Polos", "2", "175.001", "Perlu Dikirim", ""),
        ("native", "", "Kaos Polos", "2", "murah", "?", ""),
    )
    assert pd.factorize(lines["isi"])[0].tolist() == [0, 0, 0, 1, 2]
    assert lines["waktu"].tolist() == [pd.Timestamp("2026-11-02 10:00")] * 3 + [pd.NaT] * 2
    assert (lines["omzet"] // 10_000).tolist() == [0, 175_000, 87_500, 175_001, 0]
    assert lines["tahap"].tolist() == [0, 2, 3, 1, -1]
    assert lines["final"].tolist() == [False, True, True, False, False]


def test_no_rows_are_described_too():
    assert list(described()) == ["waktu", "produk", "isi", "omzet", "tahap", "final"]


def test_only_the_rules_of_a_stored_meaning_follow_todays_settings():
    stored = Meaning.of("shopee", settings(), COLUMNS)
    today = settings('[layouts.shopee]\nunit_price = "Harga"\ncounted = ["Baru", "Batal"]\ncancelled = []')
    meaning = Meaning.model_validate(stored.model_dump(mode="json") | {"added_later": 1}).under(today)
    assert (meaning.id, meaning.per_unit) == (stored.id, False)
    assert [meaning.progress(text) for text in ("Baru", "Batal", "Selesai", "?")] == [
        "open",
        "open",
        "complete",
        None,
    ]
    assert Meaning.of("shopee", today, COLUMNS).id != stored.id


def test_a_status_list_is_no_reason_to_read_a_file_again():
    assert reading_key(settings('[layouts.shopee]\ncounted = ["Baru"]')) == reading_key(settings())
    assert reading_key(settings('[layouts.shopee]\ncity = "Kota"')) != reading_key(settings())
