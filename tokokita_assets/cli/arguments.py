"""Turn arguments into a home and days, or into a usage error."""

import calendar
import re
from contextlib import suppress
from datetime import date
from pathlib import Path

from tokokita_assets.days import days_between
from tokokita_assets.errors import usage_error
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.states import DayStates
from tokokita_assets.phrases import quoted
from tokokita_assets.settings import Settings

_LONGEST_RANGE = 36_600
_DAY, _MONTH = re.compile(r"\d{4}-\d\d-\d\d"), re.compile(r"\d{4}-\d\d")


def open_home(
    folder: Path | None, *, must_exist: bool = True, sends_alerts: bool = True
) -> tuple[Home, Settings]:
    home = Home.locate(folder)
    if not home.root.is_dir() and (must_exist or home.root.exists()):
        fix = f"pass the right --home, put exports in {home.inbox}, or try `tokokita demo`"
        raise usage_error("there is no such home folder", fix, str(home.root))
    settings = home.load_settings()
    if sends_alerts:  # Checking a URL loads Apprise, which a question need not wait for.
        from tokokita_assets.alerts.delivery import check_targets

        check_targets(settings)
    return home, settings


def looks_like_days(text: str) -> bool:
    """Anything else may be an order's id, as 1042-17 is."""
    return bool(re.fullmatch(r"yesterday|20\d\d-(0[1-9]|1[0-2]|\d\d-\d\d)", text.lower()))


def requested_days(
    settings: Settings,
    first: str | None,
    last: str | None,
    *,
    must_have_ended: bool = True,
) -> list[date] | None:
    """A month is cut to the days that the shop can have: from `start_date`, up to yesterday."""
    if first is None:
        return None
    start, end = _ends(settings, first)[0], _ends(settings, last or first)[1]
    if is_month(first) and settings.start_date and start < settings.start_date <= end:
        start = settings.start_date
    if end < start:
        raise usage_error(f"the last day, {end}, is before the first, {start}", "give the earlier day first")
    if must_have_ended and settings.start_date and start < settings.start_date:
        cause = f"{start} is before start_date, {settings.start_date}"
        raise usage_error(cause, "give a later day, or move start_date back in tokokita.toml")
    if must_have_ended and end > settings.yesterday():
        raise _not_ended(settings, str(end))
    if start.year < 2000 or (end - start).days > _LONGEST_RANGE:
        raise usage_error(f"{start} to {end} is not a range of shop days", "check the years")
    return days_between(start, end)


def is_month(text: str | None) -> bool:
    return bool(_MONTH.fullmatch(text or ""))


def from_first_day(days: list[date], states: DayStates) -> list[date]:
    """A month in which the shop began starts on that day. One that lies wholly before it stays."""
    first = states.snapshot.settings.start_date or min(states.known_days, default=date.min)
    return [day for day in days if day >= first] or days


def _ends(settings: Settings, text: str) -> tuple[date, date]:
    """The first and the last day that the text names."""
    yesterday = settings.yesterday()
    if text.lower() == "yesterday":
        return yesterday, yesterday
    with suppress(ValueError):
        if _DAY.fullmatch(text):
            return date.fromisoformat(text), date.fromisoformat(text)
        if _MONTH.fullmatch(text):
            start = date.fromisoformat(f"{text}-01")
            if start > yesterday:
                raise _not_ended(settings, f"the first day of {text}")
            return start, min(start.replace(day=calendar.monthrange(start.year, start.month)[1]), yesterday)
    fix = "write a day as YYYY-MM-DD, such as 2026-11-02, a month as YYYY-MM, or yesterday"
    raise usage_error(f"{quoted(text)} is not a date", fix)


def _not_ended(settings: Settings, what: str) -> Exception:
    cause = f"{what} has not ended yet in {settings.timezone}"
    return usage_error(cause, f"give a day up to {settings.yesterday()}")
