"""Find the days that hold the same order ids, without reading the whole history."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.lake.home import Home
from tokokita_assets.ledger.day_files import in_chunks, read_days
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.ledger.restarts import daily_sources
from tokokita_assets.settings import Settings


def linked_days(
    home: Home, settings: Settings, ledger: Ledger, days: Collection[date]
) -> tuple[set[date], set[date]]:
    """The days, of these and any others, that share an id with another of these; and the unreadable ones."""
    daily = daily_sources(ledger, settings)
    unique_ids: dict[date, set[str]] = defaultdict(set)
    for live in ledger.live:
        if live.source not in daily or ledger.meanings[live.table.meaning].global_ids:
            for day in live.held:
                unique_ids[day].add(live.table.layout)
    own, others = _overlapping(ledger, unique_ids, days)
    if not own:
        return set(), set()

    def read(chunk: Iterable[date]) -> tuple[pa.ChunkedArray, np.ndarray]:
        tables, unreadable = read_days(home, ledger, chunk, ["id_pesanan", "makna", "sumber"])
        damaged.update(unreadable)
        tables = {day: _with_unique_ids(ledger, table, daily) for day, table in tables.items()}
        ids = pa.chunked_array([part for it in tables.values() for part in it.chunks], pa.string())
        return ids, np.repeat([day.toordinal() for day in tables], [len(it) for it in tables.values()])

    damaged: set[date] = set()
    ids, own_days = read(own)
    encoded = ids.combine_chunks().dictionary_encode()
    codes = encoded.indices.to_numpy()
    some_day = np.zeros(len(encoded.dictionary), np.int64)
    some_day[codes] = own_days
    spread = np.zeros(len(some_day), bool)
    spread[codes[own_days != some_day[codes]]] = True
    linked = []
    for chunk in in_chunks({day: ledger.days[day].rows for day in others}):
        ids, other_days = read(chunk)
        found = np.asarray(pc.index_in(ids, encoded.dictionary).fill_null(-1))
        spread[found[found >= 0]] = True
        linked.append(other_days[found >= 0])
    ordinals = pd.unique(np.concatenate([own_days[spread[codes]], *linked]))
    return {date.fromordinal(int(day)) for day in ordinals}, damaged


def _with_unique_ids(ledger: Ledger, rows: pa.Table, daily: set[str]) -> pa.ChunkedArray:
    wanted = pc.not_equal(rows["id_pesanan"], "")
    if daily:  # Their numbers recur on every day, and link nothing.
        marketplaces = pa.array([key for key, it in ledger.meanings.items() if it.global_ids], pa.string())
        is_daily = pc.and_not(
            pc.is_in(rows["sumber"], pa.array(daily)), pc.is_in(rows["makna"], marketplaces)
        )
        wanted = pc.and_not(wanted, is_daily)
    return rows["id_pesanan"].filter(wanted)


def _overlapping(
    ledger: Ledger, layouts: dict[date, set[str]], days: Collection[date]
) -> tuple[set[date], set[date]]:
    """Those of `days`, and the other days, whose range of ids meets that of another of `days`."""
    ranges: dict[str, list[tuple[str, str, date]]] = defaultdict(list)
    for day, names in layouts.items():
        for name in names & ledger.days[day].id_ranges.keys():
            ranges[name].append((*ledger.days[day].id_ranges[name], day))
    own: set[date] = set()
    others: set[date] = set()
    for spans in ranges.values():
        ours = [span for span in spans if span[2] in days]
        own.update(_meeting(ours, spans, least=2))
        others.update(_meeting([span for span in spans if span[2] not in days], ours, least=1))
    return own, others


def _meeting(
    spans: list[tuple[str, str, date]], among: list[tuple[str, str, date]], least: int
) -> list[date]:
    lows, highs = sorted(span[0] for span in among), sorted(span[1] for span in among)
    return [day for low, high, day in spans if bisect_right(lows, high) - bisect_left(highs, low) >= least]
