"""Give each version of some days its verdict: it stands, or is superseded for a reason."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import Any

import pandas as pd

from tokokita_assets.ledger import standing
from tokokita_assets.ledger.copies import Copies
from tokokita_assets.ledger.index import Verdict
from tokokita_assets.ledger.version_sets import pack
from tokokita_assets.orders.lines import describe
from tokokita_assets.parsing.columns import is_among


def verdicts_by_day(found: Copies, days: Collection[date]) -> dict[date, list[Verdict]]:
    versions, live = found.versions, found.ledger.live
    won = standing.winners(found.copies)
    lost = standing.reasons(versions[~versions.index.isin(won["at"])], won)
    deleted = lost.index[lost["reason"] == standing.DELETED]
    lost.loc[deleted, "by"] = [live[rank].table.name for rank in versions.loc[deleted, "deleted_at"]]
    versions = versions.join(pd.concat([lost, *_mended_rows(found, days)])).fillna({"reason": "", "by": ""})
    sold = _sold_elsewhere(found, versions[versions["reason"] == ""])
    versions["sold"] = sold.reindex(versions.index).fillna("")

    number, rows = versions["version"].to_numpy(), versions["rows"].to_numpy()
    groups: Any = versions.groupby(["day", "first", "reason", "by", "sold"]).indices
    verdicts = defaultdict(list)
    for (day, first, reason, by, products), at in sorted(groups.items(), key=lambda group: group[1][0]):
        verdicts[date.fromordinal(day)].append(
            Verdict(
                versions=pack(number[at]),
                rows=rows[at].sum(),
                orders=len(at),
                table=live[first].table.id,
                reason=reason,
                by=by,
                sold_elsewhere=products.split("\n")[:-1],
            )
        )
    return {day: verdicts[day] for day in days}


def _mended_rows(found: Copies, days: Collection[date]) -> Iterator[pd.DataFrame]:
    """Rows with no id have no later copy. They go when a later export of their day does without them."""
    ledger, versions = found.ledger, found.versions
    blank = versions[~versions["has_id"] & versions["day"].isin([day.toordinal() for day in days])]
    last_holder = found.copies[found.copies["at"].isin(blank.index)].groupby("at")["rank"].max()
    groups: Any = blank.groupby(["day", last_holder])
    for (ordinal, rank), rows in groups:
        day, own = date.fromordinal(ordinal), ledger.live[rank]
        later = [it for it in ledger.holders(day) if found.rank[it] > rank and it.source == own.source]
        first_of_each = {live.held[day]: live for live in reversed(later)}
        for live in sorted(first_of_each.values(), key=found.rank.__getitem__):
            replaced = live.delivery.name == own.delivery.name
            if standing.is_mended(rows, found.held_by(own, day), found.held_by(live, day), replaced=replaced):
                yield pd.DataFrame({"reason": standing.NEWER_FILE, "by": live.table.name}, rows.index)
                break


def _sold_elsewhere(found: Copies, versions: pd.DataFrame) -> "pd.Series[Any]":
    """For each refund whose sale is not beside it in its day, that sale's products, a line each."""
    facts = ["order_id", "written_id", "sale", "day", "may_restart"]
    refunds = versions.loc[versions["is_refund"] & versions["has_id"], facts].reset_index(names="at")
    is_related = ~versions["is_refund"] & is_among(versions["order_id"], refunds["order_id"])
    pairs = refunds.merge(
        versions.loc[is_related, [*facts, "version"]], on="order_id", suffixes=("_back", "")
    )
    is_own = pairs["sale"] == pairs["sale_back"]
    # Refunds may be kept in a folder of their own, but a number that restarts says nothing elsewhere.
    is_filed_apart = (
        ~is_own.groupby(pairs["at"]).transform("any") & pairs["may_restart"] & pairs["may_restart_back"]
    )
    is_beside = (pairs["day"] == pairs["day_back"]) & (pairs["written_id"] == pairs["written_id_back"])
    pairs = pairs.loc[(is_own & ~is_beside) | is_filed_apart, ["at", "day", "version"]]
    if pairs.empty:
        return pd.Series([], dtype=object)
    rows = found.rows.merge(pairs.rename(columns={"version": "versi"}), on=["day", "versi"])
    lines = describe(rows, found.meanings).assign(at=rows["at"])
    sold = lines[~lines["tahap"].isin(standing.NO_SALE)].astype({"produk": object})
    return sold.groupby("at")["produk"].agg(lambda names: "".join(f"{name}\n" for name in sorted(set(names))))
