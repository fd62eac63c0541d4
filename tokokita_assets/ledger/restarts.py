"""Tell a till whose numbers start again from orders that moved to another day."""

from datetime import date

import pandas as pd

from tokokita_assets.errors import Fault
from tokokita_assets.ledger.entries import Table
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.phrases import counted, table_key
from tokokita_assets.settings import Settings

MANY_ORDERS = 5
_FIRST_NUMBER = r"(?:^|\D)0*1$"


def daily_sources(ledger: Ledger, settings: Settings) -> set[str]:
    stated = {name: source.order_ids for name, source in settings.sources.items() if source.order_ids}
    return {
        name for name, ids in (dict.fromkeys(ledger.restarting, "daily") | stated).items() if ids == "daily"
    }


def restarts_daily(ledger: Ledger, settings: Settings, table: Table) -> bool:
    return ledger.source_of[table.id] in daily_sources(ledger, settings)


def recurrence(versions: pd.DataFrame) -> pd.DataFrame:
    """By source and day, for days on which most ids recur: how many do, and how many with other lines."""
    sales = versions[
        versions["may_restart"] & versions["has_id"] & ~versions["is_refund"] & versions["time"].notna()
    ]
    if (sales["day"] == sales.groupby("order")["day"].transform("first")).all():
        sales = sales.iloc[:0]
    ids = ["source", "order"]
    sales = sales.assign(
        days=sales.groupby(ids, observed=True)["day"].transform("nunique"),
        days_alike=sales.groupby([*ids, "lines"], observed=True)["day"].transform("nunique"),
    )
    orders = sales.groupby(["source", "day", "order"], observed=True, as_index=False).agg(
        days=("days", "first"), days_alike=("days_alike", "max"), order_id=("order_id", "first")
    )
    recurs = orders["days"] > 1
    days = (
        orders.assign(
            recurring=recurs,
            differing=orders["days"] > orders["days_alike"],
            from_one=recurs & orders["order_id"].str.contains(_FIRST_NUMBER),
        )
        .groupby(["source", "day"], observed=True, as_index=False)
        .agg(
            orders=("order", "size"),
            recurring=("recurring", "sum"),
            differing=("differing", "sum"),
            from_one=("from_one", "any"),
        )
    )
    return days[2 * days["recurring"] > days["orders"]]


def restarting(days: pd.DataFrame, days_with_orders: "pd.Series[int]") -> set[str]:
    """Two corrected orders look the same, so the numbers must start from one, or recur on most days."""
    days = days[2 * days["differing"] > days["orders"]]
    is_habit = 2 * days.groupby("source", observed=True)["day"].transform("size") > (
        days["source"].astype(object).map(days_with_orders)
    )
    is_sure = days["from_one"] | (days["differing"] >= MANY_ORDERS) | ((days["differing"] > 1) & is_habit)
    return set(days.loc[is_sure, "source"])


def doubts(days: pd.DataFrame) -> dict[date, Fault]:
    """The days whose orders may have moved or may be other sales."""
    both_days = days.groupby("source", observed=True)["day"].transform("size") > 1
    unsure = days["from_one"] | (days["recurring"] >= MANY_ORDERS) | (both_days & (days["differing"] > 0))
    return {
        date.fromordinal(day): Fault(
            "reused_ids",
            f"{counted(recurring, 'order')}, most of this day's from {source}, "
            "have ids that recur on another day",
            f'under [sources.{table_key(source)}] in tokokita.toml, set order_ids = "daily" if ids start '
            'again each day, or order_ids = "unique" if those orders really moved',
        )
        for source, day, recurring in days.loc[unsure, ["source", "day", "recurring"]].itertuples(index=False)
    }
