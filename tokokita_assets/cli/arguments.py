"""Turn arguments into a home and days, or into a usage error."""

import re
from datetime import date
from pathlib import Path

from tokokita_assets.alerts.delivery import check_targets
from tokokita_assets.days import days_between
from tokokita_assets.errors import usage_error
from tokokita_assets.lake.home import Home
from tokokita_assets.phrases import quoted
from tokokita_assets.settings import Settings

_LONGEST_RANGE = 36_600


def open_home(folder: Path | None, *, must_exist: bool = True) -> tuple[Home, Settings]:
    home = Home.locate(folder)
    if not home.root.is_dir() and (must_exist or home.root.exists()):
        fix = f"pass the right --home, put exports in {home.inbox}, or try `tokokita demo`"
        raise usage_error("there is no such home folder", fix, str(home.root))
    settings = home.load_settings()
    check_targets(settings)
    return home, settings


def requested_days(
    settings: Settings, first: str | None, last: str | None, *, must_have_ended: bool = True
) -> list[date] | None:
    if first is None:
        return None
    start, end = _day(first), _day(last or first)
    if end < start:
        raise usage_error(f"the last day, {end}, is before the first, {start}", "give the earlier day first")
    if must_have_ended and start < (settings.start_date or date(2024, 1, 1)):
        cause = f"{start} is before start_date, {(settings.start_date or date(2024, 1, 1))}"
        raise usage_error(cause, "give a later day, or move start_date back in tokokita.toml")
    if must_have_ended and end > settings.yesterday():
        raise usage_error(
            f"{end} has not ended yet in {settings.timezone}", f"give a day up to {settings.yesterday()}"
        )
    if start.year < 2000 or (end - start).days > _LONGEST_RANGE:
        raise usage_error(f"{start} to {end} is not a range of shop days", "check the years")
    return days_between(start, end)


def _day(text: str) -> date:
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
    except ValueError:
        pass
    raise usage_error(f"{quoted(text)} is not a date", "write the day as YYYY-MM-DD, such as 2026-11-02")
