"""Which copy of an order stands, and why the others do not.

A copy is one table's version of an order. `copies` has a row for each, with the version's facts and:

- `order`: equal for copies of one order; `sale`: for a refund, the `order` of its sale
- `rank`: the table's place from oldest to newest
- `newness`: as `rank`, but equal for tables of which neither was saved later
- `latest`: the latest timestamp in the table
- `sight`: how many of the columns that can show a cancellation or a return its table has
- `deleted_at`: the rank of the newest table from which the order was deleted by hand, or -1
"""

from typing import Any

import numpy as np
import pandas as pd

UNKNOWN, UNPAID, OPEN, CANCELLED = -1, 0, 1, 3
NO_SALE = (UNPAID, CANCELLED)
NEWER_FILE, NEWER_STATUS = "newer_file", "newer_status"
MOVED, DELETED = "moved_to_another_day", "deleted_by_hand"


def winners(copies: pd.DataFrame) -> pd.DataFrame:
    """The copies that stand. An order has several only if one table has it on several days."""
    copies = copies[copies["rank"] >= copies["deleted_at"]]
    is_contested = copies["order"].duplicated(keep=False)
    contested = copies[is_contested]
    left = contested[~gives_way(contested)]
    furthest = left.assign(progress=left["progress"].replace(UNKNOWN, OPEN)).sort_values(["progress", "rank"])
    best = furthest.groupby("order")["rank"].last()
    standing = pd.concat(
        [copies[~is_contested], contested[contested["rank"] == contested["order"].map(best)]]
    )
    return standing[~_is_withdrawn_refund(standing, copies)]


def gives_way(copies: pd.DataFrame) -> "pd.Series[bool]":
    """To a copy that was saved later and whose latest timestamp is no earlier.

    Final never gives way to open, nor a cancellation to a copy that has lost the column that showed it.
    """
    copies = copies.sort_values(["latest", "newness"], ascending=False)
    is_open = ~copies["final"] & copies["progress"].between(UNPAID, OPEN)
    needed_sight = copies["sight"].where(copies["progress"] == CANCELLED, 0)
    outdone = pd.Series(False, copies.index)
    groups: Any = copies.groupby([copies["final"], needed_sight]).groups
    for (is_final, sight), labels in groups.items():
        is_no_rival = (is_open & is_final) | (copies["sight"] < sight)
        newest = copies["newness"].mask(is_no_rival, -1).groupby(copies["order"]).cummax()
        outdone[labels] = (newest > copies["newness"])[labels]
    return outdone.sort_index()


def _is_withdrawn_refund(standing: pd.DataFrame, copies: pd.DataFrame) -> "pd.Series[bool]":
    """A negative line at the very time of its sale is part of it, so a later copy of the sale replaces it."""
    refunds = standing[standing["is_refund"]].reset_index()
    sales = standing[~standing["is_refund"] & standing["order"].isin(refunds["sale"])]
    pairs = refunds.merge(sales, left_on=["sale", "time"], right_on=["order", "time"], suffixes=("", "_sale"))
    # A till that writes only dates may export a refund alone, and that never was part of the sale.
    came_alone = ~pairs.set_index(["sale", "rank"]).index.isin(copies.set_index(["order", "rank"]).index)
    is_later = (pairs["rank_sale"] > pairs["rank"]) & ~(
        came_alone & (pairs["time"].dt.normalize() == pairs["time"])
    )
    return pd.Series(standing.index.isin(pairs.loc[is_later, "index"]), standing.index)


def reasons(versions: pd.DataFrame, standing: pd.DataFrame) -> pd.DataFrame:
    """For versions that do not stand: `reason`, and the `file` that replaced them where there is one."""
    winner = standing.drop_duplicates("order").set_index("order").reindex(versions["order"])
    winner.index = versions.index
    lines = standing.drop_duplicates("order").set_index("order")["lines"].astype("UInt64")
    same_lines = (versions["order"].map(lines) == versions["lines"]).fillna(False).astype(bool)
    reason = np.select(
        [
            winner["day"].isna() & (versions["deleted_at"] >= 0),
            winner["day"].notna() & (winner["day"] != versions["day"]),
            same_lines & (winner["time"] == versions["time"]),
        ],
        [DELETED, MOVED, NEWER_STATUS],
        NEWER_FILE,
    )
    return pd.DataFrame({"reason": reason, "by": winner["file"].astype(object).fillna("")}, versions.index)


def is_mended(rows: pd.DataFrame, own: pd.DataFrame, later: pd.DataFrame, *, replaced: bool) -> bool:
    """Whether a later table's day makes good the `rows` with no id in the day that its `own` table gave.

    It must hold the same orders, and be no short correction. `replaced` says that it took the file's name.
    """
    named = own[own["order_id"] != ""]
    if not named["order_id"].isin(later["order_id"]).all():
        return replaced and later["rows"].sum() >= own["rows"].sum()
    if named.empty and not replaced and not rows["time"].dropna().isin(later["time"]).all():
        return False
    return bool(
        later["rows"].sum() >= own["rows"].sum() or (len(named) >= len(rows) and (replaced or len(named) > 1))
    )
