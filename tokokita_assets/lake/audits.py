"""Questions asked of the published files. Each answers with the days that fail it, and why."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from statistics import median

from tokokita_assets.lake.published import PublishedFiles, published_files
from tokokita_assets.lake.stage import CLEAN, GOLD, GOLD_STAGES, RAW
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.orders.schema import NOT_LISTED
from tokokita_assets.orders.tables import REVENUE
from tokokita_assets.phrases import money

_WEEKS, _FEWEST_WEEKS = 8, 3
_FAR = 2


def unreconciled(states: DayStates, days: Iterable[date]) -> dict[date, str]:
    """Every raw row of each source is in one class, and the files hold what cleaning counted."""
    findings = {}
    with published_files(states.snapshot.home) as files:
        for day in (day for day in days if any(_differences(states, states[day], files))):
            with states.held_still(day) as state:
                if finding := next(_differences(states, state, files), None):
                    findings[day] = finding
    return findings


def _differences(states: DayStates, state: DayState, files: PublishedFiles) -> Iterator[str]:
    """Gold is made from the clean file, so its sum also vouches for the amounts in that."""
    home, raw, clean = states.snapshot.home, state.facts(RAW), state.facts(CLEAN)
    if not (raw and clean):
        return
    # Otherwise a stage may still be waiting to follow the one before it.
    is_current = state.state in ("up to date", "provisional")
    for source in raw.sources.keys() | clean.sources.keys() if is_current else ():
        classes = clean.classes.get(source, {}).values()
        if source not in raw.sources or raw.sources[source].rows != sum(tally.rows for tally in classes):
            yield "the classes do not add up to a source's raw rows"
        elif clean.sources[source].amount != sum(tally.amount for tally in classes):
            yield "the classes do not add up to a source's rupiah"

    for stage in GOLD_STAGES:
        gold = state.facts(stage)
        if gold and REVENUE in stage.columns and (is_current or gold.revenue == clean.revenue):
            contents = files.contents(stage.file.format(state.day))
            if not contents or contents.revenue is None:
                yield f"the file of {stage.name} is missing or unreadable"
            elif contents.revenue != clean.revenue:
                sums = (
                    money(amount, states.snapshot.settings.currency)
                    for amount in (contents.revenue, clean.revenue)
                )
                yield f"{stage.name} adds up to " + ", and the valid lines to ".join(sums)

    listed = files.contents(home.relative(home.set_aside(state.day)))
    set_aside = clean.rows - clean.count("valid") - clean.reasons.get(NOT_LISTED, 0)
    if (listed.rows if listed else 0) != set_aside:
        yield f"the set-aside file does not list the day's {set_aside:,} set-aside rows"
    if not is_current and not state.record.builds[CLEAN.name].is_intact(home, read_files=True):
        yield "the clean files are not those that were published"


def too_many_rejected(states: DayStates, days: Iterable[date]) -> dict[date, str]:
    """Also the days that the gate let through because their rejected rows were few."""
    found, home = {}, states.snapshot.home
    with published_files(home) as files:
        for state in (states[day] for day in days):
            if state.failure and state.failure.fault.code == "quality_gate":
                found[state.day] = state.failure.fault.cause.partition(", such as")[0]  # Counts, no cell.
            elif (clean := state.facts(CLEAN)) and (
                listed := files.contents(home.relative(home.set_aside(state.day)))
            ):
                current = clean.rows - clean.count("superseded")
                if listed.rejected > states.snapshot.settings.max_rejected_share * current:
                    found[state.day] = f"{listed.rejected:,} of {current:,} rows rejected"
    return found


def unusual_revenue(states: DayStates, days: Iterable[date]) -> dict[date, str]:
    """Under half, or over twice, the median of the same weekday in the weeks before."""
    found, currency = {}, states.snapshot.settings.currency
    with published_files(states.snapshot.home) as files:

        @cache
        def revenue_of(day: date) -> Decimal | None:
            contents = files.contents(GOLD.file.format(day))
            return contents.revenue if contents else None

        for day in days:
            earlier = (revenue_of(day - timedelta(weeks=weeks)) for weeks in range(1, _WEEKS + 1))
            history = [revenue for revenue in earlier if revenue is not None]
            if (revenue := revenue_of(day)) is not None and len(history) >= _FEWEST_WEEKS:
                usual = median(history)
                if not usual / _FAR <= revenue <= usual * _FAR:
                    figures = (money(amount, currency) for amount in (revenue, Decimal(round(usual))))
                    found[day] = f"; a {day:%A} is usually ".join(figures)
    return found


def findings_table(findings: Mapping[date, str], most: int = 100) -> str:
    return "\n".join(
        ["|day|finding|", "|-|-|", *(f"|{day}|{why}|" for day, why in sorted(findings.items())[-most:])]
    )
