"""Some days' versions as frames: which are copies of one order, and which table holds which."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from tokokita_assets.ledger.day_files import scopes, stacked, versions_in
from tokokita_assets.ledger.index import Ledger, LiveTable
from tokokita_assets.ledger.restarts import daily_sources
from tokokita_assets.ledger.version_sets import unpack
from tokokita_assets.parsing.groups import first_equal
from tokokita_assets.settings import Settings

_SHOW_NO_SALE = {"status", "waktu_batal", "jumlah_retur"}
_COPY_FACTS = [
    "day",
    "order",
    "sale",
    "is_refund",
    "time",
    "lines",
    "progress",
    "final",
    "file",
    "deleted_at",
]


class Copies:
    """`versions` has a row for each version that a live table holds; `standing` describes `copies`."""

    def __init__(self, ledger: Ledger, settings: Settings, days: Mapping[date, pa.Table]) -> None:
        self.ledger = ledger
        self.meanings = {key: meaning.under(settings) for key, meaning in ledger.meanings.items()}
        self.rank = {live: rank for rank, live in enumerate(ledger.live)}
        self.rows = stacked(list(days.values()), day=[day.toordinal() for day in days])
        versions = versions_in(self.rows, self.meanings, ["day"]).sort_values(
            ["day", "version"], ignore_index=True
        )
        holdings, first = self._holdings(versions, list(days))
        sources = pd.Categorical([live.source for live in ledger.live])
        versions = versions.assign(first=first, source=sources.take(first))[first >= 0]
        versions = self._with_orders(versions, daily_sources(ledger, settings))
        self.versions = versions.assign(deleted_at=self._deleted_at(versions))
        self.copies = self._with_newness(holdings.join(self.versions[_COPY_FACTS], on="at"))

    def _holdings(self, versions: pd.DataFrame, days: list[date]) -> tuple[pd.DataFrame, np.ndarray]:
        """Pairs of a version's place and a table's rank; and each version's first table."""
        first, places, ranks = np.full(len(versions), -1), [], []
        starts = np.searchsorted(versions["day"], [day.toordinal() for day in days])
        for day, start in zip(days, starts, strict=True):
            alike: dict[str, list[LiveTable]] = defaultdict(list)
            for live in self.ledger.holders(day):
                alike[live.held[day]].append(live)
            for packed, tables in reversed(alike.items()):
                held = start + unpack(packed)
                first[held] = self.rank[tables[0]]
                for live in _not_outdone(tables):
                    places.append(held)
                    ranks.append(np.full(len(held), self.rank[live]))
        return pd.DataFrame({"at": np.concatenate(places), "rank": np.concatenate(ranks)}), first

    def _with_orders(self, versions: pd.DataFrame, daily: set[str]) -> pd.DataFrame:
        """Adds `sale`, equal for an order's sale and its refunds, and `order`, equal only for copies."""
        is_global = versions["is_global"]
        is_daily = versions["source"].isin(daily) & ~is_global
        keys = pd.DataFrame(
            {
                "id": pd.factorize(versions["order_id"])[0],
                "scope": scopes(versions["source"], versions["layout"], is_global),
                "day": versions["day"].where(is_daily, 0),
                "row": versions.index.to_series().mask(versions["has_id"], -1),
            }
        )
        sale = first_equal(keys)
        refunds = versions[versions["is_refund"]]
        refund = refunds.groupby([sale[refunds.index], "day", "time"], dropna=False).ngroup() + len(self.rows)
        order = refund.reindex(sale.index).fillna(sale).astype(np.int64)
        return versions.assign(sale=sale, order=order, may_restart=~is_global & ~is_daily)

    def _deleted_at(self, versions: pd.DataFrame) -> "pd.Series[int]":
        key = ["day", "written_id", "is_refund", "source"]
        deletions = [
            (order.day.toordinal(), order.order_id, order.is_refund, live.source, rank)
            for live, rank in self.rank.items()
            for order in live.delivery.deleted
        ]
        if not deletions:
            return pd.Series(-1, versions.index)
        deleted = pd.DataFrame(deletions, columns=[*key, "rank"])
        named = versions[versions["written_id"].isin(deleted["written_id"])].astype({"source": "str"})
        ranks = named.merge(deleted, on=key).groupby("order")["rank"].max()
        return versions["order"].map(ranks).fillna(-1).astype(int)

    def _with_newness(self, copies: pd.DataFrame) -> pd.DataFrame:
        live, rank = self.ledger.live, copies["rank"].to_numpy()
        places = {newness: place for place, newness in enumerate(dict.fromkeys(it.newness for it in live))}
        latest = np.array([it.table.latest or datetime.min for it in live], "M8[m]").view(np.int64)
        newness = np.array([places[it.newness] for it in live])
        sight = np.array([len(_SHOW_NO_SALE & {*self.meanings[it.table.meaning].fields}) for it in live])
        return copies.assign(newness=newness[rank], latest=latest[rank], sight=sight[rank])

    def held_by(self, live: LiveTable, day: date) -> pd.DataFrame:
        start, end = np.searchsorted(self.versions["day"], [day.toordinal(), day.toordinal() + 1])
        of_day = self.versions.iloc[start:end]
        return of_day[of_day["version"].isin(unpack(live.held[day]))]


def _not_outdone(tables: list[LiveTable]) -> Iterator[LiveTable]:
    """Of tables that hold the same versions, oldest first, those that no later one makes redundant."""
    latest = None
    for live in reversed(tables):
        if latest is None or (live.table.latest or datetime.min) > latest:
            latest = live.table.latest or datetime.min
            yield live
