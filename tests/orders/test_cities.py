import pytest

from tokokita_assets.orders.cities import city_namer, standard_city

SPELLINGS = {
    "Bandung": ["KOTA BANDUNG", "Bandung City", " bandung ", "Kotamadya Bandung", "Kota\u00a0Bandung"],
    "Kab. Bandung": ["KAB. BANDUNG", "Kabupaten Bandung", "Bandung Regency", "kab.bandung", "Kab Bandung"],
    "Jakarta Selatan": ["South Jakarta", "Kota Administrasi Jakarta Selatan", "KOTA ADM. JAKARTA SELATAN"],
    "Jakarta Pusat": ["Central Jakarta City"],
    "Kab. Bandung Barat": ["West Bandung Regency"],
    "Kab. Kotawaringin Timur": ["KAB. KOTA WARINGIN TIMUR"],
    "Kotamobagu": ["KOTA KOTAMOBAGU", "Kota Mobagu"],
    "Kabanjahe": ["KABANJAHE"],
    "Kab. Toli-Toli": ["KAB. TOLI-TOLI"],
    "": ["", " ", "K*a", "-", "N/A"],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_standard_name(name):
    assert {standard_city(text) for text in [name, *SPELLINGS[name]]} == {name}


def test_an_alias_matches_any_spelling_of_its_key():
    assert list(map(city_namer({"Jkt": "Jakarta"}), ["JKT", "kota jkt", "Kab. Jkt"])) == [
        "Jakarta",
        "Jakarta",
        "Kab. Jkt",
    ]
