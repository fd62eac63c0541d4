"""Questions asked of the days' records. Each answers with the days that fail it, and why."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from statistics import median

from tokokita_assets.lake.stage import CLEAN, GOLD, GOLD_STAGES, RAW
from tokokita_assets.lake.states import DayStates
from tokokita_assets.phrases import money

_WEEKS, _FEWEST_WEEKS = 8, 3
_FAR = 2


def unreconciled(states: DayStates, days: Iterable[date]) -> dict[date, str]:
    """Every raw row and rupiah of each source is in one class, and each summary holds the valid ones."""
    found = {}
    for state in (states[day] for day in days):
        raw, clean = state.facts(RAW), state.facts(CLEAN)
        if not (raw and clean and state.state == "up to date"):
            continue
        for source in raw.sources.keys() | clean.sources.keys():
            classes = clean.classes.get(source, {}).values()
            if source not in raw.sources or raw.sources[source].rows != sum(tally.rows for tally in classes):
                found[state.day] = "the classes do not add up to a source's raw rows"
            elif clean.sources[source].amount != sum(tally.amount for tally in classes):
                found[state.day] = "the classes do not add up to a source's rupiah"
        for stage in GOLD_STAGES:
            if (gold := state.facts(stage)) and gold.revenue != clean.revenue:
                found[state.day] = (
                    f"{stage.name} adds up to {gold.revenue}, and the valid lines to {clean.revenue}"
                )
    return found


def too_many_rejected(states: DayStates, days: Iterable[date]) -> dict[date, str]:
    """Also the days that the gate let through because their rejected rows were few."""
    found = {}
    for state in (states[day] for day in days):
        if state.failure and state.failure.fault.code == "quality_gate":
            found[state.day] = "stopped at the quality gate"
        elif clean := state.facts(CLEAN):
            rejected, current = clean.count("rejected"), clean.rows - clean.count("superseded")
            if rejected > states.snapshot.settings.max_rejected_share * current:
                found[state.day] = f"{rejected:,} of {current:,} rows rejected"
    return found


def unusual_revenue(states: DayStates, days: Iterable[date]) -> dict[date, str]:
    """Under half, or over twice, the median of the same weekday in the weeks before."""
    found, currency = {}, states.snapshot.settings.currency
    for day in days:
        gold = states[day].facts(GOLD)
        earlier = (states[day - timedelta(weeks=weeks)].revenue for weeks in range(1, _WEEKS + 1))
        history = [revenue for revenue in earlier if revenue is not None]
        if gold and len(history) >= _FEWEST_WEEKS:
            usual = median(history)
            if not usual / _FAR <= gold.revenue <= usual * _FAR:
                figures = (money(amount, currency) for amount in (gold.revenue, Decimal(round(usual))))
                found[day] = f"; a {day:%A} is usually ".join(figures)
    return found


def findings_table(findings: Mapping[date, str], most: int = 100) -> str:
    return "\n".join(
        ["|day|finding|", "|-|-|", *(f"|{day}|{why}|" for day, why in sorted(findings.items())[-most:])]
    )
