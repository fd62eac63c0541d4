"""What a file's path says: its source, its period, and whether it is a second download."""

import re
from datetime import date
from functools import lru_cache

from tokokita_assets.lake.files import fingerprint
from tokokita_assets.ledger.entries import Span

_MONTH = (
    r"jan(?:uar[iy])?|[fp]eb(?:ruar[iy])?|mar(?:et|ch)?|apr(?:il)?|mei|may|jun[ie]?|jul[iy]?"
    r"|ag(?:u|t|s|st|us|ustus)|aug(?:ust)?|sep(?:t|tember)?|o[kc]t(?:ober)?|no[vp](?:ember)?|de[sc](?:ember)?"
)
_ARCHIVE = (
    r"arsip|archives?|archived|lama|old|older|back ?ups?|cadangan|selesai|done|processed|(?:sudah )?diproses"
    r"|riwayat|history"
)
_CALENDAR = r"bulan|month|tahun|year|minggu|pekan|week|tanggal|tgl|kuartal|triwulan|quarter|q|w"
_FILING_WORD = re.compile(rf"(?<![a-z])(?:{_MONTH}|{_ARCHIVE}|{_CALENDAR})(?![a-z])")
# "Minggu 2" and "done" are filing, but "Toko 2" and "Pasar Minggu" are sources.
_BETWEEN_FILING_WORDS = re.compile(r"(?:[\W\d_]|\b(?:data|files?|exports?|ekspor|to|sd|ke)\b)*")
_NUMERIC_DATE = re.compile(r"\W*(?:(?:19|20)\d\d(?:\d\d){0,2}|\d\d?|\d{4}20\d\d)(?:[\W_]+\d+)*\W*")

_YEAR_FIRST = re.compile(r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)")
_DAY_FIRST = re.compile(r"(?<!\d)(\d\d)([-_.]?)(\d\d)\2(20\d\d)(?!\d)")
_COPY = re.compile(r"(?:\((\d+)\)|\b(copy|salin(?:an)?))\)?(?:\.\w+)*$", re.I)


def source_folder(name: str) -> str | None:
    """The first folder on the path that is not named for a date, a month or an archive."""
    return next((folder for folder in name.split("/")[:-1] if not _is_filing(folder)), None)


@lru_cache(maxsize=4096)
def _is_filing(folder: str) -> bool:
    rest, words = _FILING_WORD.subn(" ", folder.casefold().replace("_", " "))
    return bool((_BETWEEN_FILING_WORDS if words else _NUMERIC_DATE).fullmatch(rest))


def dates_in(name: str) -> list[date]:
    stem = name.rpartition("/")[2]
    found = [(year, month, day) for year, _, month, day in _YEAR_FIRST.findall(stem)]
    found = found or [(year, month, day) for day, _, month, year in _DAY_FIRST.findall(stem)]
    try:
        return [date(*map(int, parts)) for parts in found]
    except ValueError:
        return []


def named_period(name: str) -> Span | None:
    """As in `Order.all.20261101_20261110.xlsx`. One date alone may be the day of the download."""
    dates = dates_in(name)
    return (dates[0], dates[1]) if len(dates) >= 2 and dates[0] <= dates[1] else None


def content_with_no_rows(digest: str, name: str) -> str:
    """All empty day files have the same bytes, and only their names say which day had no orders."""
    return fingerprint(digest, source_folder(name), dates_in(name))


def copy_number(name: str) -> int:
    """Browsers and file managers add " (1)" or " - Copy" to the later of two files."""
    match = _COPY.search(name)
    return int(match[1] or 1) if match else 0
