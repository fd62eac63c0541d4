"""What the shop's owner reads, in their language: one TOML file of words each, and Babel for the rest."""

import tomllib
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from babel import Locale
from babel.dates import format_date, format_datetime
from babel.numbers import format_decimal, format_percent

from tokokita_assets.days import stretches
from tokokita_assets.settings import Settings

_UNITS = ((10**12, "trillion"), (10**9, "billion"), (10**6, "million"), (10**3, "thousand"))


@cache
def vocabulary(language: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text("utf-8"))


class Words:
    def __init__(self, settings: Settings) -> None:
        self.language, self._settings = settings.language, settings
        self._locale = Locale(settings.language)

    def __call__(self, key: str, **values: Any) -> str:
        """The words under `section.name`. A pair holds the singular and the plural, chosen by `count`."""
        section, name = key.split(".")
        text = vocabulary(self.language)[section][name]
        if "count" in values:
            text = text if isinstance(text, str) else text[values["count"] != 1]
            values["count"] = self.number(values["count"])
        return str(text).format(**values)

    def term(self, section: str, name: str) -> str:
        """For names that the code supplies. A rule that someone adds needs no entry to be shown."""
        words = vocabulary(self.language)[section]
        return str(words.get(name.replace(" ", "_")) or name.replace("_", " ").capitalize())

    def source(self, name: str) -> str:
        return self._settings.source(name).name or name

    def number(self, value: Decimal | int | float) -> str:
        return format_decimal(value, "#,##0.####", self._locale)

    def money(self, amount: Decimal, *, signed: bool = False) -> str:
        sign = "-" if amount < 0 else "+" if signed and amount else ""
        return f"{sign}{self._settings.currency}{self.number(abs(amount))}"

    def short_number(self, value: Decimal) -> str:
        for size, unit in _UNITS:
            if abs(value) >= size:
                return self(f"units.{unit}", number=self.number(round(value / size, 2)))
        return self.number(value)

    def percent(self, share: Decimal) -> str:
        return format_percent(share, "#,##0.0%", self._locale)

    def change(self, share: Decimal) -> str:
        """A change too small to show has no arrow."""
        share = round(share, 3)
        return ("▲ " if share > 0 else "▼ " if share < 0 else "") + self.percent(abs(share))

    def day(self, day: date, pattern: str = "d MMMM y") -> str:
        return format_date(day, pattern, self._locale)

    def moment(self, moment: datetime | float) -> str:
        zone = self._settings.zone
        at = moment.astimezone(zone) if isinstance(moment, datetime) else datetime.fromtimestamp(moment, zone)
        return format_datetime(at, self("common.moment"), locale=self._locale)

    def span(self, first: date, last: date, month: str = "MMMM") -> str:
        end = self.day(last, f"d {month} y")
        if first == last:
            return end
        same_year = first.year == last.year
        start = "d" if same_year and first.month == last.month else f"d {month}" + " y" * (not same_year)
        return self("common.span", first=self.day(first, start), last=end)

    def days(self, days: Iterable[date]) -> str:
        return self.some([self.span(group[0], group[-1], "MMM") for group in stretches(days)])

    def some(self, names: list[str], most: int = 4) -> str:
        shown = ", ".join(names[:most])
        return self("common.and_more", names=shown, count=len(names) - most) if names[most:] else shown
