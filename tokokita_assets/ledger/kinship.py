"""Note, on each incoming table, which other tables hold the same orders.

`sales` has a row for each version with an id. `origin` is its place among the incoming tables, or -1 if it
is stored; `table` is its table's id; and within a `scope`, equal numbers in `order` are one order.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import pandas as pd

from tokokita_assets.days import spans_without
from tokokita_assets.ledger.entries import Agreement, Table
from tokokita_assets.parsing.groups import first_equal

COLUMNS = [
    "day", "origin", "table", "scope", "order",
    "is_global", "is_refund", "time", "exact_time", "lines",
]  # fmt: skip
# So many equal orders in two folders are no coincidence, whatever else the folders hold.
_CERTAIN_ORDERS, _CERTAIN_SHARE = 5, 0.8
_FEW_CORRECTIONS = 5


def compare_folders(sales: pd.DataFrame, incoming: Sequence[Table]) -> None:
    """A shop's own ids mean one order in two folders only if the folders agree on them."""
    is_own = ~sales["is_global"] & ~sales["is_refund"]
    if sales.loc[is_own, "scope"].nunique() < 2:
        return
    own = sales[is_own]
    # Times on the hour are typed by hand, and agree by chance.
    of_day = own.assign(time=own["time"].where(own["time"].dt.minute > 0)).groupby(["day", "scope"])
    own = own.assign(orders=of_day["order"].transform("nunique"), times=of_day["time"].transform("nunique"))
    own = own[own.groupby(["day", "order"], sort=False)["scope"].transform("nunique") > 1]
    others = own.drop_duplicates(["day", "order", "scope", "time", "lines"])
    pairs = own[own["origin"] >= 0].merge(others, on=["day", "order"], suffixes=("", "_other"))
    pairs = pairs[(pairs["scope"] != pairs["scope_other"]) & (pairs["origin_other"] < pairs["origin"])]
    same_time = pairs["time"] == pairs["time_other"]
    corrections = _corrections(pairs[same_time])
    # Two tills do not ring up one number in the same second.
    same_second = (pairs["exact_time"] == pairs["exact_time_other"]) & (pairs["exact_time"] != pairs["time"])
    same_lines = pairs["lines"] == pairs["lines_other"]
    pairs["agrees"] = same_time & (same_lines | same_second | pairs.index.isin(corrections.index))
    short = corrections[corrections["orders"] < corrections["orders_other"]]
    for origin, days in short.groupby("origin")["day"]:
        _disown(incoming[int(str(origin))], days)
    orders = pairs.sort_values("agrees").drop_duplicates(
        ["origin", "scope_other", "day", "order"], keep="last"
    )
    totals = orders.groupby(["origin", "scope_other"], as_index=False).agg(
        other=("table_other", "last"), shared=("agrees", "size"), agreeing=("agrees", "sum")
    )
    for origin, _, other, shared, agreeing in totals.itertuples(index=False):
        if agreeing >= max(_CERTAIN_ORDERS, _CERTAIN_SHARE * shared):
            _join(incoming[origin], other)
        else:
            incoming[origin].agreements.append(Agreement(other, int(shared), int(agreeing)))


def _corrections(pairs: pd.DataFrame) -> pd.DataFrame:
    """Of pairs with the same id and time, those that are all that one folder has of a much fuller day."""
    matched = pairs.groupby(["day", "scope", "scope_other"])["order"].transform("nunique")
    is_all = matched == pairs[["orders", "orders_other"]].min(axis="columns")
    times = pairs[["times", "times_other"]].max(axis="columns")
    return pairs[is_all & (matched <= _FEW_CORRECTIONS) & (2 * matched <= times)]


def link_within_scopes(sales: pd.DataFrame, incoming: Sequence[Table]) -> None:
    """A marketplace's id is proof of one order. Any other must come with the same time and lines."""
    sales = sales.assign(
        **{name: sales[name].where(~sales["is_global"], sales[name].max()) for name in ("time", "lines")}
    )
    repeats = _repeats(sales, ["order", "day", "scope", "time", "lines"])
    for origin, other in repeats[["origin", "other"]].drop_duplicates().itertuples(index=False):
        _join(incoming[origin], other)


def disown_partial_days(sales: pd.DataFrame, incoming: Sequence[Table]) -> None:
    """A few corrected orders are no export of their day, and must not make it whole."""
    sizes = sales.groupby(["day", "table"], observed=True).size().to_dict()
    repeats = _repeats(sales, ["order", "day", "scope"])
    counts: Any = repeats.groupby(["day", "origin", "other"], observed=True).size()
    for (day, origin, other), count in counts.items():
        if count == sizes[day, incoming[origin].id] < sizes[day, other] / 2:
            _disown(incoming[origin], [day])


def _repeats(sales: pd.DataFrame, same: list[str]) -> pd.DataFrame:
    """The incoming versions that an `other` table had first, as far as the columns `same` tell."""
    first = sales["table"].loc[first_equal(sales[same])].set_axis(sales.index)
    return sales[["day", "origin"]].assign(other=first)[(sales["origin"] >= 0) & (first != sales["table"])]


def _disown(table: Table, days: Iterable[int]) -> None:
    if not table.is_named_for_period:
        table.spans = spans_without(table.spans, [date.fromordinal(day) for day in days])


def _join(table: Table, other: str) -> None:
    if other not in table.same_source_as:
        table.same_source_as.append(other)
