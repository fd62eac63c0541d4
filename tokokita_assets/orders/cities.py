"""One name for each kota and kabupaten."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from tokokita_assets.orders.schema import UNKNOWN

_ADMINISTRATIVE = r"(?:(?:administrasi|administratif|adm)\b[. ]*)?"
_KABUPATEN = re.compile(
    rf"(?:kabupaten|kab|regency of)\b[. ]*{_ADMINISTRATIVE}(.+)|(.+?),? (?:regency|kabupaten|kab\.?)"
)
_KOTA = re.compile(rf"(?:kota ?madya|kodya|kota|city of)\b[. ]*{_ADMINISTRATIVE}(.+)|(.+?),? (?:city|kota)")
_DIRECTIONS = {
    "north": "utara", "south": "selatan", "east": "timur", "west": "barat",
    "southeast": "tenggara", "southwest": "barat daya", "central": "tengah",
}  # fmt: skip
_NO_CITY = {"n/a", "#n/a", "na", "nan", "null", "none", "unknown"}
# Their own names begin with "Kota".
_WRITTEN_APART = {"kota mobagu": "kotamobagu", "kota baru": "kotabaru"}


@lru_cache(maxsize=65_536)
def standard_city(text: str) -> str:
    """The standard name, or "" for a blank or masked city."""
    visible = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    name = " ".join(visible.lower().split())
    if "*" in name or name in _NO_CITY or not any(map(str.isalpha, name)):
        return ""
    name = _WRITTEN_APART.get(name, name)
    kabupaten = _KABUPATEN.fullmatch(name)
    if match := kabupaten or _KOTA.fullmatch(name):
        name = match[1] or match[2]
    direction, _, place = name.partition(" ")
    # Elsewhere a bare "South …" may be a foreign city.
    if direction in _DIRECTIONS and place and (match or place in ("jakarta", "tangerang")):
        name = "jakarta pusat" if name == "central jakarta" else f"{place} {_DIRECTIONS[direction]}"
    return ("Kab. " if kabupaten else "") + re.sub(r"[^\W\d_][\w']*", _capitalised, name)


def _capitalised(word: re.Match[str]) -> str:
    return word[0].upper() if word[0] in ("dki", "di") else word[0].capitalize()


def city_names(texts: list[str], aliases: Mapping[str, str]) -> list[str]:
    """Standard names after the shop's aliases, which match in any spelling of the same name."""

    def key(text: str) -> str:
        return standard_city(text) or text.strip().lower()

    renamed = {key(alias): standard_city(name) or UNKNOWN for alias, name in aliases.items()}
    return [renamed.get(key(text)) or standard_city(text) for text in texts]
