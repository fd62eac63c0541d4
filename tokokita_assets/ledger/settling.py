"""Settle the days that an entry touches, and those that share orders with them: find which versions stand."""

from collections import Counter
from collections.abc import Collection
from datetime import date

import pandas as pd

from tokokita_assets.lake.home import Home
from tokokita_assets.ledger import clashes, restarts
from tokokita_assets.ledger.copies import Copies
from tokokita_assets.ledger.day_files import in_chunks, read_days
from tokokita_assets.ledger.index import Ledger, Standing, Verdict
from tokokita_assets.ledger.links import linked_days
from tokokita_assets.ledger.verdicts import verdicts_by_day
from tokokita_assets.ledger.version_sets import run_of
from tokokita_assets.settings import Settings


class _NumbersRestart(Exception):
    """What looked like moved orders are sales of their own, on every day of their source."""


def settle(home: Home, settings: Settings, ledger: Ledger, days: Collection[date] | None) -> None:
    """With None, every day."""
    if days is None:
        ledger.restarting = []
    while True:
        touched = {*ledger.days, *ledger.standing} if days is None else set(days)
        ledger.damaged = sorted(set(ledger.damaged) - touched)
        ledger.standing = {day: standing for day, standing in ledger.standing.items() if ledger.holders(day)}
        try:
            neighbours = _settle_days(home, settings, ledger, {day for day in touched if ledger.holders(day)})
            _settle_days(home, settings, ledger, neighbours - touched)
        except _NumbersRestart:
            days = None
        else:
            return


def _settle_days(home: Home, settings: Settings, ledger: Ledger, days: set[date]) -> set[date]:
    """Returns the days that share an order with one of these."""
    neighbours: set[date] = set()
    deletions = {order.day for live in ledger.live for order in live.delivery.deleted}
    for chunk in in_chunks({day: ledger.days[day].rows for day in days}):
        links, damaged = linked_days(home, settings, ledger, chunk)
        contested = {day for day in chunk if day in links or day in deletions or not _is_plain(ledger, day)}
        ledger.standing |= {day: _all_stand(ledger, day) for day in chunk if day not in contested}
        rows, unreadable = read_days(home, ledger, contested | links if contested else ())
        ledger.damaged = sorted({*ledger.damaged, *damaged, *unreadable})
        if rows:
            _compare(settings, ledger, Copies(ledger, settings, rows), contested - unreadable)
        neighbours |= links
    return neighbours


def _is_plain(ledger: Ledger, day: date) -> bool:
    """Whether one table's versions are all that the day has, so that its rows need not be read."""
    return {live.held[day] for live in ledger.holders(day)} == {run_of(ledger.days[day].versions)}


def _all_stand(ledger: Ledger, day: date) -> Standing:
    first, file = ledger.holders(day)[0], ledger.days[day]
    verdict = Verdict(versions=first.held[day], rows=file.rows, orders=file.versions, table=first.table.id)
    return Standing(verdicts=[verdict])


def _compare(settings: Settings, ledger: Ledger, found: Copies, days: set[date]) -> None:
    stated = [name for name, source in settings.sources.items() if source.order_ids]
    recurring = restarts.recurrence(found.versions[~found.versions["source"].isin(stated)])
    if not recurring.empty:
        days_with_orders = Counter(
            source for source, _ in {(it.source, day) for it in ledger.live for day in it.held}
        )
        if sources := restarts.restarting(recurring, pd.Series(days_with_orders)):
            ledger.restarting = sorted({*ledger.restarting, *sources})
            raise _NumbersRestart
    doubts = restarts.doubts(recurring) | clashes.doubts(found, settings)
    for day, verdicts in verdicts_by_day(found, days).items():
        ledger.standing[day] = Standing(verdicts=verdicts, doubt=doubts.get(day))
