"""Order times, however they are spelled, on the shop's clock."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokokita_assets.parsing.arrays import Integers
from tokokita_assets.parsing.digit_patterns import DigitPattern, patterns_of

Times = NDArray[np.datetime64]
NO_TIME = np.datetime64("NaT", "s")

_MONTH_NAMES = (
    "jan januari january", "feb februari february peb pebruari", "mar maret march", "apr april",
    "mei may", "jun juni june", "jul juli july", "agu ags agt agst agus agustus aug august",
    "sep sept september", "okt oktober oct october", "nov november nop nopember", "des desember dec december",
)  # fmt: skip
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wib": 7, "wita": 8, "wit": 9}
_FIRST_YEAR, _LAST_YEAR = 1990, 2099
_MONTH_STARTS = (
    np.arange(f"{_FIRST_YEAR}-01", f"{_LAST_YEAR + 1}-02", dtype="M8[M]").astype("M8[D]").astype(int)
)

_DAY, _MONTH, _NAME = "(?P<day>99?)", "(?P<month>99?)", r"(?P<name>[a-z]{3,9})\.?"
_LONG_YEAR, _YEAR = "(?P<year>9999)", "(?P<year>9999|99)"
_HALF = r"(?P<half>[ap])\.?m\.?"
_ZONE = (
    r"(?P<zone>z|utc|gmt|wib|wita|wit)?\s*(?:(?P<sign>[+-])(?P<zone_hours>99?)(?::?(?P<zone_minutes>99))?)?"
)
_WEEKDAY = (
    r"(?:senin|selasa|rabu|kamis|jum'?at|sabtu|minggu|sen|sel|rab|kam|jum|sab|min"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)"
)
_CLOCK = (
    r"(?:(?:t|[\s,-]+(?:(?:pukul|jam|at)\s+)?)(?P<hour>99?)[:.](?P<minute>99)"
    rf"(?:[:.](?P<second>99)(?:[.,]9+)?)?\s*(?:{_HALF})?\s*{_ZONE})?"
)
_YEAR_FIRST = f"{_LONG_YEAR}[-/.]{_MONTH}[-/.]{_DAY}"
_DAY_FIRST = f"{_DAY}[-/. ]{_MONTH}[-/. ]{_YEAR}"
_MONTH_FIRST = f"{_MONTH}[-/. ]{_DAY}[-/. ]{_YEAR}"
_UNAMBIGUOUS = (
    _YEAR_FIRST,
    f"{_DAY}(?:st|nd|rd|th)?[-/. ]*{_NAME}[-/, ]*{_YEAR}",
    f"{_NAME} *{_DAY}(?:st|nd|rd|th)?,? +{_LONG_YEAR}",
    f"{_LONG_YEAR}(?P<month>99)(?P<day>99)",
)
_DIRECTIVES = {
    "Y": _LONG_YEAR, "y": "(?P<year>99)", "m": _MONTH, "d": _DAY, "b": _NAME, "B": _NAME,
    "H": "(?P<hour>99?)", "I": "(?P<hour>99?)", "M": "(?P<minute>99?)", "S": "(?P<second>99?)",
    "f": "9+", "p": _HALF, "z": _ZONE, "a": _WEEKDAY, "A": _WEEKDAY,
}  # fmt: skip
_SERIAL, _SERIAL_OF_1970 = re.compile(r"\s*(99999)(?:[.,](9{1,10})9*)?\s*"), 25_569


def fixes_day_and_month(time_format: str | None) -> bool:
    """Whether the format says how to read 02/11/2026. With no format, the day comes first."""
    return not time_format or bool(re.search("%[dm].*%[dm].*%[Yy]", time_format))


def is_month_first(time_format: str | None) -> bool:
    return bool(time_format and re.search("%m.*%d.*%[Yy]", time_format))


@lru_cache(maxsize=4096)
def _match(pattern: str, time_format: str | None) -> re.Match[str] | None:
    """The stated format, or a spelling that a spreadsheet may have made of it with day and month in place."""
    dates = (*_UNAMBIGUOUS, _MONTH_FIRST if is_month_first(time_format) else _DAY_FIRST)
    spellings = [rf"'?(?:{_WEEKDAY},?\s+)?{spelling}{_CLOCK}" for spelling in dates]
    if time_format:
        # Its date may come with the time of day spelled otherwise, or joined to it from another column.
        date_part = re.sub(r"(?<=%[Yymdb])[ T,]*%[HI](?!.*%[YymdbB]).*", "", time_format)
        stated, stated_date = (re.sub("%(.)|.", _translate, part) for part in (time_format, date_part))
        spellings[:0] = [stated] if re.search("%[HIMSfpz]", date_part) else [stated, stated_date + _CLOCK]
    return next(filter(None, (re.fullmatch(rf"\s*{spelling}\s*", pattern) for spelling in spellings)), None)


def _translate(token: re.Match[str]) -> str:
    return _DIRECTIVES[token[1]] if token[1] else re.escape(re.sub(r"\d", "9", token[0].lower()))


def parse_times(values: pa.Array, time_format: str | None, timezone: str) -> Times:
    """Local times to the second, and NaT for what is not a time."""
    times = np.full(len(values), NO_TIME)
    for pattern in patterns_of(values):
        if match := _match(pattern.text, time_format):
            times[pattern.rows] = _read(pattern, match, timezone)
        elif match := _SERIAL.fullmatch(pattern.text):
            times[pattern.rows] = _read_serial(pattern, match)
    return times


def _read_serial(pattern: DigitPattern, match: re.Match[str]) -> Times:
    """A spreadsheet's own count of days, which shows when a cell has lost its date format."""
    day, fraction = pattern.number(range(*match.span(1))) - _SERIAL_OF_1970, range(*match.span(2))
    seconds = day * 86_400 + np.rint(pattern.number(fraction) * 86_400 / 10 ** len(fraction)).astype(np.int64)
    return np.where((day >= _MONTH_STARTS[0]) & (day < _MONTH_STARTS[-1]), seconds.view("M8[s]"), NO_TIME)


def _read(pattern: DigitPattern, match: re.Match[str], timezone: str) -> Times:
    found = {name: text for name, text in match.groupdict().items() if text}

    def field(name: str) -> Integers:
        return pattern.number(range(*match.span(name)) if name in found else ())

    year = field("year") + (2000 if len(found["year"]) == 2 else 0)
    month = field("month") + _MONTHS.get(found.get("name", ""), 0)
    day, hour, minute, second = field("day"), field("hour"), field("minute"), field("second")
    real = (year >= _FIRST_YEAR) & (year <= _LAST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    if "half" in found:
        real &= (hour >= 1) & (hour <= 12)
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    month_index = ((year - _FIRST_YEAR) * 12 + month - 1) * real
    day_number = _MONTH_STARTS[month_index] + day - 1
    real &= (day_number < _MONTH_STARTS[month_index + 1]) & (hour < 24) & (minute < 60) & (second < 60)
    seconds = day_number * 86_400 + hour * 3600 + minute * 60 + second

    if "zone" in found or "sign" in found:
        offset = field("zone_hours") * 3600 + field("zone_minutes") * 60
        real &= offset <= 14 * 3600
        if "sign" not in found:
            offset += _ZONE_HOURS[found["zone"]] * 3600
        utc = (seconds + offset if found.get("sign") == "-" else seconds - offset).view("M8[s]")
        local = pd.DatetimeIndex(utc, tz="UTC").tz_convert(timezone).tz_localize(None).to_numpy()
        return np.where(real, local, NO_TIME)
    return np.where(real, seconds.view("M8[s]"), NO_TIME)
