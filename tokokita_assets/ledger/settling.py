"""Work out, for the days that an entry touches and those that share orders with them, which versions stand."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import date, datetime
from functools import cached_property

import numpy as np
import pandas as pd

from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.ledger import restarts, standing
from tokokita_assets.ledger.day_files import in_chunks, read_days, stacked, versions_in
from tokokita_assets.ledger.index import Ledger, LiveTable, Standing, Verdict
from tokokita_assets.ledger.links import linked_days
from tokokita_assets.ledger.version_sets import pack, run_of, unpack
from tokokita_assets.orders.lines import describe
from tokokita_assets.settings import Settings

_CANCELLED = 3


def settle(home: Home, settings: Settings, ledger: Ledger, days: Collection[date] | None) -> None:
    """With None, every day."""
    if days is None:
        ledger.restarting = []
    while True:
        restarting = list(ledger.restarting)
        _settle(home, settings, ledger, {*ledger.days, *ledger.standing} if days is None else set(days))
        if ledger.restarting == restarting:
            return
        days = None  # What looked like moved orders were sales of their own.


def _settle(home: Home, settings: Settings, ledger: Ledger, touched: set[date]) -> None:
    damaged = set(ledger.damaged) - touched
    for day in touched:
        if not ledger.holders(day):
            ledger.standing.pop(day, None)
    todo, done = {day for day in touched if ledger.holders(day)}, set()
    deletions = {order.day for live in ledger.live for order in live.delivery.deleted}
    for _ in ("the touched days", "the days that share orders with them"):
        neighbours: set[date] = set()
        for chunk in in_chunks({day: ledger.days[day].rows for day in todo}):
            links, unreadable = linked_days(home, settings, ledger, chunk)
            plain = [
                day for day in chunk if day not in links and day not in deletions and _is_plain(ledger, day)
            ]
            ledger.standing |= {day: _all_stand(ledger, day) for day in plain}
            damaged |= unreadable
            if contested := set(chunk).difference(plain):
                found = _Days(home, settings, ledger, contested | links)
                damaged |= found.damaged
                if found.learn_restarts(contested):
                    return
                ledger.standing |= dict(found.standing(contested - found.damaged))
            neighbours |= links
        done |= todo
        todo = neighbours - done
    ledger.damaged = sorted(damaged)


def _is_plain(ledger: Ledger, day: date) -> bool:
    """Whether one table's versions are all that the day has, so that its rows need not be read."""
    return {live.held[day] for live in ledger.holders(day)} == {run_of(ledger.days[day].versions)}


def _all_stand(ledger: Ledger, day: date) -> Standing:
    first, file = ledger.holders(day)[0], ledger.days[day]
    verdicts = [Verdict(versions=first.held[day], rows=file.rows, table=first.table.id)]
    return _standing(verdicts, first.held[day], {first.table.id: file.versions}, None)


def _standing(
    verdicts: list[Verdict], versions: str, orders: dict[str, int], doubt: Fault | None
) -> Standing:
    digest = fingerprint([(it.versions, it.reason, it.by, it.sold_elsewhere) for it in verdicts])
    return Standing(
        verdicts=verdicts, digest=digest, versions=fingerprint(versions), orders=orders, doubt=doubt
    )


class _Days:
    """The versions of some days, with every other day that holds one of their orders."""

    def __init__(self, home: Home, settings: Settings, ledger: Ledger, days: set[date]) -> None:
        self.settings, self.ledger = settings, ledger
        tables, self.damaged = read_days(home, ledger, days)
        self.days = list(tables)
        self.meanings = {key: meaning.under(settings) for key, meaning in ledger.meanings.items()}
        self.rank = {live: rank for rank, live in enumerate(ledger.live)}
        if tables:
            self.rows = stacked(list(tables.values()), day=[day.toordinal() for day in tables])
            self.versions, self.holdings = self._held(versions_in(self.rows, self.meanings, ["day"]))

    def _held(self, versions: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The versions that some table holds, and which table holds which."""
        versions = versions.sort_values(["day", "version"], ignore_index=True)
        starts = np.searchsorted(versions["day"], [day.toordinal() for day in self.days])
        first = np.full(len(versions), -1)
        positions, ranks = [], []
        for day, start in zip(self.days, starts, strict=True):
            alike: dict[str, list[LiveTable]] = defaultdict(list)
            for live in self.ledger.holders(day):
                alike[live.held[day]].append(live)
            for packed, tables in reversed(alike.items()):
                held = start + unpack(packed)
                first[held] = self.rank[tables[0]]
                for live in _not_outdone(tables):
                    positions.append(held)
                    ranks.append(np.full(len(held), self.rank[live]))
        sources = pd.Categorical([live.source for live in self.ledger.live])
        versions = versions.assign(first=first, source=sources.take(first))[first >= 0]
        return versions, pd.DataFrame({"at": np.concatenate(positions), "rank": np.concatenate(ranks)})

    @cached_property
    def _orders(self) -> pd.DataFrame:
        """The versions, with `sale` equal for one order's sale and refunds, and `order` for its copies."""
        versions = self.versions
        layout = {key: "/" + it.layout if it.global_ids else None for key, it in self.meanings.items()}
        marketplace = versions["meaning"].astype(object).map(layout)
        is_daily = (
            versions["source"].isin(restarts.daily_sources(self.ledger, self.settings)) & marketplace.isna()
        )
        has_id = versions["order_id"] != ""
        keys = pd.DataFrame(
            {
                "scope": marketplace.fillna(versions["source"].astype(object)),
                "id": pd.factorize(versions["order_id"])[0],
                "day": versions["day"].where(is_daily, 0),
                "row": versions.index.to_series().mask(has_id, -1),
            }
        )
        sale = keys.groupby(list(keys), sort=False).ngroup()
        refunds = versions[versions["is_refund"]]
        apart = refunds.groupby([sale[refunds.index], "day", "time"], dropna=False).ngroup() + len(versions)
        order = apart.reindex(sale.index).fillna(sale).astype(np.int64)
        return versions.assign(sale=sale, order=order, has_id=has_id, is_local=marketplace.isna() & ~is_daily)

    @cached_property
    def _recurring(self) -> pd.DataFrame:
        versions = self._orders
        stated = [name for name, source in self.settings.sources.items() if source.order_ids]
        sales = versions[versions["is_local"] & versions["has_id"] & ~versions["is_refund"]]
        sales = sales[sales["time"].notna() & ~sales["source"].isin(stated)]
        spread = sales["day"] != sales.groupby("order")["day"].transform("first")
        return restarts.recurrence(sales if spread.any() else sales.iloc[:0])

    def learn_restarts(self, days: Collection[date]) -> bool:
        if not self.days or self._recurring.empty:
            return False
        order_days = {(live.source, day) for live in self.ledger.live for day in live.held}
        found = restarts.restarting(self._recurring, pd.Series(Counter(source for source, _ in order_days)))
        self.ledger.restarting = sorted({*self.ledger.restarting, *found})
        return bool(found)

    def standing(self, days: Collection[date]) -> Iterator[tuple[date, Standing]]:
        if not days:
            return
        versions = self._orders.assign(deleted_at=self._deletions())
        won = standing.winners(self._copies(versions))
        stands = versions.index.isin(won["at"])
        lost = standing.reasons(versions[~stands], won)
        deleted = lost.index[lost["reason"] == standing.DELETED]
        lost.loc[deleted, "by"] = [
            self.ledger.live[rank].table.name for rank in versions.loc[deleted, "deleted_at"]
        ]
        for at, by in self._mended_rows(versions, days):
            lost = pd.concat([lost, pd.DataFrame({"reason": standing.NEWER_FILE, "by": by}, at)])
        verdicts = versions.join(lost).fillna({"reason": "", "by": ""})
        verdicts["sold"] = (
            self._sold_elsewhere(verdicts[verdicts["reason"] == ""]).reindex(verdicts.index).fillna("")
        )

        number, rows = verdicts["version"].to_numpy(), verdicts["rows"].to_numpy()
        groups: dict[int, list[tuple[Verdict, np.ndarray]]] = defaultdict(list)
        grouped = verdicts.groupby(["day", "first", "reason", "by", "sold"]).indices
        for (day, first, reason, by, sold), at in sorted(grouped.items(), key=lambda item: item[1][0]):  # type: ignore[misc, has-type]
            table, products = self.ledger.live[first].table.id, sold.split("\n") if sold else []  # type: ignore[has-type]
            verdict = Verdict(
                versions=pack(number[at]),
                rows=rows[at].sum(),
                table=table,
                reason=reason,
                by=by,
                sold_elsewhere=products,
            )  # type: ignore[has-type]
            groups[day].append((verdict, at))  # type: ignore[has-type]
        doubts = restarts.doubts(self._recurring)
        for day in days:
            own = groups[day.toordinal()]
            at = np.concatenate([at for _, at in own])
            orders: Counter[str] = Counter()
            for verdict, versions_at in own:
                orders.update({} if verdict.reason else {verdict.table: len(versions_at)})
            yield day, _standing([it for it, _ in own], pack(number[at]), orders, doubts.get(day))

    def _copies(self, versions: pd.DataFrame) -> pd.DataFrame:
        live = self.ledger.live
        places = {newness: place for place, newness in enumerate(dict.fromkeys(it.newness for it in live))}
        rank = self.holdings["rank"].to_numpy()
        facts = [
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
        return self.holdings.join(versions[facts], on="at").assign(
            newness=np.array([places[it.newness] for it in live])[rank],
            latest=np.array([it.table.latest or datetime.min for it in live], "M8[s]").view(np.int64)[rank],
        )

    def _deletions(self) -> "pd.Series[int]":
        versions = self._orders
        deleted = pd.DataFrame(
            [
                (order.day.toordinal(), order.order_id, order.is_refund, live.source, rank)
                for live, rank in self.rank.items()
                for order in live.delivery.deleted
            ],
            columns=["day", "order_id", "is_refund", "source", "rank"],
        )
        if deleted.empty:
            return pd.Series(-1, versions.index)
        named = versions[versions["order_id"].isin(deleted["order_id"])].astype({"source": "str"})
        ranks = (
            named.merge(deleted, on=["day", "order_id", "is_refund", "source"]).groupby("order")["rank"].max()
        )
        return versions["order"].map(ranks).fillna(-1).astype(int)

    def _mended_rows(self, versions: pd.DataFrame, days: Collection[date]) -> Iterator[tuple[pd.Index, str]]:
        """Rows with no id have no later copy. They go when a later export of their day does without them."""
        blank = versions[~versions["has_id"] & versions["day"].isin([day.toordinal() for day in days])]
        newest = self.holdings[self.holdings["at"].isin(blank.index)].groupby("at")["rank"].max()
        for (ordinal, rank), rows in blank.groupby(["day", newest]):
            day, own = date.fromordinal(int(str(ordinal))), self.ledger.live[int(str(rank))]
            later = [
                it
                for it in self.ledger.holders(day)
                if self.rank[it] > self.rank[own] and it.source == own.source
            ]
            of_day = versions[versions["day"] == ordinal] if later else versions

            def held(live: LiveTable, of_day: pd.DataFrame = of_day, day: date = day) -> pd.DataFrame:
                return of_day[of_day["version"].isin(unpack(live.held[day]))]

            for live in {it.held[day]: it for it in reversed(later)}.values():
                if standing.is_mended(
                    rows, held(own), held(live), replaced=live.delivery.name == own.delivery.name
                ):
                    yield (
                        rows.index,
                        min(
                            (it for it in later if it.held[day] == live.held[day]), key=self.rank.__getitem__
                        ).table.name,
                    )
                    break

    def _sold_elsewhere(self, versions: pd.DataFrame) -> "pd.Series[str]":
        """For each refund whose sale stands on another day, that sale's products."""
        refunds = versions[versions["is_refund"]].reset_index()
        sales = versions[~versions["is_refund"] & versions["sale"].isin(refunds["sale"])]
        pairs = refunds[["index", "sale", "day"]].merge(
            sales[["sale", "day", "version"]], on="sale", suffixes=("_", "")
        )
        pairs = pairs[pairs["day"] != pairs["day_"]].rename(columns={"version": "versi"})
        if pairs.empty:
            return pd.Series([], dtype=object)
        rows = self.rows.merge(pairs, on=["day", "versi"])
        lines = describe(rows, self.meanings).assign(at=rows["index"])
        sold = lines[(lines["tahap"] != 0) & (lines["tahap"] != _CANCELLED)]
        return (
            sold.groupby("at")["produk"]
            .agg(lambda names: "\n".join(sorted(set(names))) + "\n")
            .astype(object)
        )


def _not_outdone(tables: list[LiveTable]) -> Iterator[LiveTable]:
    """Of tables that hold the same versions, oldest first, those that no later one makes redundant."""
    latest = None
    for live in reversed(tables):
        if latest is None or (live.table.latest or datetime.min) > latest:
            latest = live.table.latest or datetime.min
            yield live
