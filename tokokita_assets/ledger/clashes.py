"""Ids that mislead: two tills in one folder, and a marketplace's orders in the shop's own file."""

from datetime import date

import pandas as pd

from tokokita_assets.errors import Fault
from tokokita_assets.ledger.copies import Copies
from tokokita_assets.ledger.index import SHARED_IDS, LiveTable
from tokokita_assets.ledger.restarts import MANY_ORDERS, daily_sources
from tokokita_assets.phrases import counted, table_key
from tokokita_assets.settings import Settings

# Two tills that count from 1 may agree on their first receipts by chance.
_LOW_NUMBER = r"(?:^|\D)0*[1-3]$"
_PAIR = ["day", "first", "first_later"]


def doubts(found: Copies, settings: Settings) -> dict[date, Fault]:
    return _shared_ids(found, settings) | _copied_orders(found)


def _copied_orders(found: Copies) -> dict[date, Fault]:
    """The days on which one of the shop's own files repeats a marketplace's orders."""
    versions, live = found.versions, found.ledger.live
    if versions["is_global"].nunique() < 2:
        return {}
    sales = versions[versions["has_id"] & versions["time"].notna()]
    same = ["day", "order_id", "time", "amount"]
    theirs = sales.loc[sales["is_global"], [*same, "first"]].drop_duplicates(same)
    own = sales.loc[~sales["is_global"], [*same, "first"]].merge(theirs, on=same, suffixes=("", "_theirs"))
    counts = own.groupby(["day", "first"], as_index=False).agg(
        count=("order_id", "size"), theirs=("first_theirs", "first")
    )
    return {
        date.fromordinal(day): Fault(
            "copied_orders",
            f"{count:,} of its orders of this day are also in {live[theirs].table.name}",
            "retract one of the two files; if it has other orders too, deliver those in a file of their own",
            live[first].table.name,
        )
        for day, first, count, theirs in counts[counts["count"] >= MANY_ORDERS].itertuples(index=False)
    }


def _shared_ids(found: Copies, settings: Settings) -> dict[date, Fault]:
    """The days on which two files of a source give most of the ids that they share to other sales."""
    unique = [name for name, source in settings.sources.items() if source.order_ids == "unique"]
    clashes = _clashes(found.versions[~found.versions["source"].isin(unique)])
    faults: dict[date, Fault] = {}
    for ordinal, first, later, count in clashes.itertuples(index=False):
        day, one, other = date.fromordinal(ordinal), found.ledger.live[first], found.ledger.live[later]
        if day not in faults:
            shared = set(found.held_by(one, day)["order"]) & set(found.held_by(other, day)["order"])
            if 2 * count > len(shared):
                faults[day] = _fault(one, other, count, one.source in daily_sources(found.ledger, settings))
    return faults


def _clashes(versions: pd.DataFrame) -> pd.DataFrame:
    """For each day and pair of tables, how many ids stand for other sales, if that is more than a slip."""
    sales = versions[~versions["is_global"] & ~versions["is_refund"] & versions["time"].notna()]
    sales = sales[sales.duplicated(["day", "order"], keep=False)]
    sales = sales.sort_values("first").drop_duplicates(["day", "order", "time", "lines"])
    turn = sales.groupby(["day", "order"]).cumcount()  # Each meets only the next, to stay linear.
    later = sales.assign(turn=turn - 1)
    pairs = sales.assign(turn=turn).merge(later, on=["day", "order", "turn"], suffixes=("", "_later"))
    # A correction keeps an order's time or its lines, or else moves all times alike and keeps the products.
    shift = pairs["time_later"] - pairs["time"]
    has_own_shift = shift.groupby([pairs[name] for name in _PAIR]).transform("nunique") > 1
    # A date alone leaves open whether the time differs.
    other_time = (shift != pd.Timedelta(0)) | (pairs["time"] == pairs["time"].dt.normalize())
    other_lines = (pairs["lines"] != pairs["lines_later"]) & has_own_shift
    pairs = pairs[other_time & (other_lines | (pairs["products"] != pairs["products_later"]))]
    counts: pd.DataFrame = (
        pairs.assign(from_one=pairs["order_id"].str.contains(_LOW_NUMBER))
        .groupby(_PAIR, as_index=False)
        .agg(count=("order", "size"), from_one=("from_one", "any"))
    )
    is_many = (counts["count"] >= MANY_ORDERS) | (counts["from_one"] & (counts["count"] > 1))
    return counts[is_many].drop(columns="from_one")


def _fault(one: LiveTable, other: LiveTable, count: int, restarts_daily: bool) -> Fault:
    settle = f'under [sources.{table_key(one.source)}] in tokokita.toml, set order_ids = "unique"'
    return Fault(
        SHARED_IDS,
        f"it has {counted(count, 'order id')} that {one.table.name} gives to other sales of this day",
        "if they are from two tills, move one till's files into a folder of their own; "
        f"if one file corrects the other, {'retract the wrong one' if restarts_daily else settle}",
        other.table.name,
    )
