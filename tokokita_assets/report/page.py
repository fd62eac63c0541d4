"""Fill the template, and write the page."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from tokokita_assets.days import ONE_DAY, days_between
from tokokita_assets.lake.files import replace_file
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.states import DayStates
from tokokita_assets.orders.rules import rules
from tokokita_assets.questions.period import Comparison, Measure, Period, compare, is_counted
from tokokita_assets.questions.remarks import day_remarks, left_out, state_name, was_restated
from tokokita_assets.questions.totals import STEPS, Totals
from tokokita_assets.report.charts import Chart, daily_chart, monthly_chart
from tokokita_assets.report.freshness import other_period_mark
from tokokita_assets.report.notices import has_closed, notices
from tokokita_assets.report.rankings import Ranked, top
from tokokita_assets.settings import Settings
from tokokita_assets.words import Words

_DEFAULT_DAYS, _FEWEST_BARS, _MOST_DAYS_SHOWN_SINGLY = 30, 15, 92
_LOOKS = {"up to date": "built", "failed": "failed", "missing": "missing", "withdrawn": "missing"}


def write_report(home: Home, days: Sequence[date] | None = None, out: Path | None = None) -> Path:
    started, path = time.time(), out or home.report_file
    page = render(DayStates.load(home, read_files=True), days).encode()
    replace_file(path, page, locked=False)
    os.utime(path, (started, started))  # A day built meanwhile must make the page stale.
    if not out:
        other_period_mark(home).unlink(missing_ok=True)
    return path


def render(states: DayStates, days: Sequence[date] | None) -> str:
    settings = states.snapshot.settings
    words, period = Words(settings), Period.of(states, days or _default_days(states))
    comparison, by_month = compare(states, period), len(period.states) > _MOST_DAYS_SHOWN_SINGLY
    # A single day is its own last day.
    ended = [state for state in period.states if state.day <= settings.yesterday()]
    last_day = ended[-1] if ended and (len(period.states) > 1 or not period.counted) else None
    per_order = period.per_order and round(period.per_order, 0 if period.per_order >= 100 else 2)
    unknown = words("common.unknown")

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests |= {"counted": is_counted, "restated": was_restated}
    return templates.get_template("report.html").render(
        t=words,
        now=settings.now(),
        yesterday=settings.yesterday(),
        period=period,
        comparison=comparison,
        by_month=by_month,
        notices=list(notices(words, states, period)),
        last_day=last_day,
        last_day_comparison=last_day and compare(states, Period([last_day])),
        totals={
            "revenue": unknown if period.revenue is None else words.money(period.revenue),
            "orders": unknown if period.orders is None else words.number(period.orders),
            "per_order": "\u2013" if per_order is None else words.money(per_order),
        },
        left_out=left_out(words, period.facts()),
        charts=_charts(words, states, period, comparison, by_month=by_month),
        rejects=_rejects(settings, period),
        has_closed=partial(has_closed, settings),
        basis=partial(_basis, words),
        state_name=partial(state_name, words, settings),
        look=lambda state: _LOOKS.get(state.state, "pending"),
        remarks=lambda state: " ".join(day_remarks(words, state)),
        one_day=lambda state: Period([state]),
        **_breakdowns(words, states, Totals(states.snapshot.home, period.counted)),
    )


def _default_days(states: DayStates) -> list[date]:
    yesterday, known = states.snapshot.settings.yesterday(), states.known_days
    # A shop that is still running should see that its last days are missing.
    last = known[-1] if known and yesterday - known[-1] > timedelta(days=14) else yesterday
    return days_between(max(last - (_DEFAULT_DAYS - 1) * ONE_DAY, known[0] if known else last), last)


def _basis(words: Words, comparison: Comparison, measure: Measure) -> str:
    length = len(comparison.now.states)
    if length == 1 and comparison.shift.days == 7:
        return words("report.same_weekday", weekday=words.day(comparison.now.first, "EEEE"))
    if comparison.shift.days == length:
        return words("report.days_before", count=length)
    if measure != "revenue":
        return words("report.same_days")
    return words("report.weeks_before", count=comparison.shift.days // 7, days=length)


def _charts(
    words: Words, states: DayStates, period: Period, comparison: Comparison | None, *, by_month: bool
) -> dict[Measure, Chart]:
    measures: tuple[Measure, ...] = ("revenue", "orders")
    if by_month:
        return {measure: monthly_chart(words, period, measure) for measure in measures}
    drawn = period
    if len(period.states) < 7:  # So few bars say little without the days before them.
        first = max(period.last - (_FEWEST_BARS - 1) * ONE_DAY, min([period.first, *states.known_days[:1]]))
        drawn = Period.of(states, days_between(first, period.last))
    if len(drawn.states) == 1:
        return {}
    return {measure: daily_chart(words, states, drawn, period, comparison, measure) for measure in measures}


def _breakdowns(words: Words, states: DayStates, totals: Totals) -> dict[str, Any]:
    reach = {source.label: source for source in states.snapshot.sources()}
    bridges, products = totals.bridges, totals.products
    returned, revenue = totals.bridge.returned, totals.bridge.revenue
    returns_remark = words("report.no_returns")
    if returned:
        share = words.percent(returned / max(revenue + returned, returned))
        returns_remark = words("report.returned_share", amount=words.money(returned), share=share)
    return {
        "sources": [(name, reach.get(name), bridges.get(name)) for name in dict.fromkeys([*bridges, *reach])],
        "cities": top(words, [Ranked(*place) for place in totals.cities]),
        "provinces": top(words, [Ranked(*place) for place in totals.provinces]),
        "products": top(words, [Ranked(item.label, item.units, item.revenue) for item in products]),
        "returns": top(
            words,
            [
                Ranked(item.label, item.units + item.returned_units, item.returned_units)
                for item in products
                if item.returned_units
            ],
            most=5,
        ),
        "returns_remark": returns_remark,
        "steps": STEPS,
        "total": totals.bridge,
    }


def _rejects(settings: Settings, period: Period) -> list[tuple[str, int]]:
    rejected = {rule.reason for rule in rules(settings) if rule.row_class == "rejected"}
    counts: Counter[str] = Counter()
    for facts in period.facts():
        counts.update({reason: rows for reason, rows in facts.reasons.items() if reason in rejected})
    return counts.most_common()
