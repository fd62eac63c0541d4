import pytest
from lokal.wilayah import list_wilayah

from tokokita_assets.orders.cities import city_namer, province_of, standard_city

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
    "Kab. Sleman": ["Sleman", "Kota Sleman", "SLEMAN REGENCY"],
    "Kab. Gunungkidul": ["Gunung Kidul", "KAB. GUNUNG KIDUL"],
    "Surakarta": ["KOTA SURAKARTA (SOLO)", "Surakarta/Solo"],
    "Kab. Kotabaru": ["Kota Baru", "KAB. KOTA BARU"],
    "Kab. Lima Puluh Kota": ["Lima Puluh Kota", "KAB. LIMA PULUH KOTO/KOTA"],
    "Kab. Kepulauan Seribu": ["Kabupaten Administrasi Kepulauan Seribu"],
    "Padangsidimpuan": ["KOTA PADANG SIDEMPUAN"],
    "Paris (France)": ["paris (france)"],
    "": ["Jl. Contoh 5", "", " ", "K*a", "-", "N/A"],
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


def test_each_official_place_has_a_name_of_its_own_and_a_province():
    places = [place.name for province in list_wilayah() for place in list_wilayah(province.code)]
    names = {standard_city(place.upper()) for place in places}
    assert len(names) == 514
    assert {standard_city(name) for name in names} == names
    assert len({province_of(name) for name in names} - {""}) == 38
    assert all(map(province_of, names))
    assert (province_of("Jakarta"), province_of("Singapore")) == ("DKI Jakarta", "")
