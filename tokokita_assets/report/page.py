"""Fill the template, and write the page."""

import os
import time
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from itertools import groupby
from pathlib import Path

import jinja2
from markupsafe import Markup

from tokokita_assets.lake.files import replace_file
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import BY_PRODUCT, BY_SOURCE, GOLD
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.phrases import counted, day_list, money
from tokokita_assets.report.charts import daily_chart
from tokokita_assets.report.figures import change, periods, rejects, top

# Each has its own mark and pattern too, for print and for those who do not see the colours.
_LOOKS = {"up to date": "built", "failed": "failed", "missing": "missing"}


def write_report(home: Home, days: Sequence[date] | None = None, out: Path | None = None) -> Path:
    started, path = time.time(), out or home.report_file
    replace_file(path, render(DayStates.load(home, read_files=True), days).encode(), locked=False)
    os.utime(path, (started, started))  # A day built meanwhile must make the page stale.
    return path


def render(states: DayStates, days: Sequence[date] | None) -> str:
    settings = states.snapshot.settings
    period, before = periods(states, days)
    shown = [state.day for state in period.states]

    def look(state: DayState) -> str:
        return _LOOKS.get(state.state, "pending") if state.day <= settings.yesterday() else "pending"

    def amount(value: Decimal) -> str:
        return money(value, settings.currency)

    def chart(measure: str) -> Markup:
        return Markup(daily_chart(shown, period.daily(measure), before.daily(measure)))

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    templates = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"money": amount, "number": "{:,}".format, "counted": counted, "look": look}
    return templates.get_template("report.html").render(
        first=shown[0],
        last=shown[-1],
        now=settings.now(),
        period=period,
        before=before,
        unknown_days=day_list(state.day for state in period.states if state.state != "up to date"),
        changes={
            "revenue": change(period.per_day("revenue"), before.per_day("revenue")),
            "orders": change(period.per_day("orders"), before.per_day("orders")),
            "per_order": change(period.per_order, before.per_order),
        },
        per_order=None if period.per_order is None else Decimal(round(period.per_order)),
        charts={"Revenue": chart("revenue"), "Orders": chart("orders")},
        rankings={
            title: top(states, period, stage)
            for title, stage in (("Top cities", GOLD), ("Top products", BY_PRODUCT), ("Sources", BY_SOURCE))
        },
        rejects=rejects(period),
        months=[
            list(states) for _, states in groupby(period.states, key=lambda state: state.day.replace(day=1))
        ],
    )
