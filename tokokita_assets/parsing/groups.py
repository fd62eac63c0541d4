"""What `groupby` does too slowly for a day of millions of rows."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from tokokita_assets.parsing.arrays import Integers, codes, from_codes, joint_key
from tokokita_assets.parsing.money import LIMIT
from tokokita_assets.threads import in_parallel

_WORTH_THREADS = 1_000_000


def order_numbers(day: Integers, number_in_day: Integers) -> Integers:
    """Numbers that tell the orders of several days apart."""
    if not len(day) or day.min() == day.max():
        return number_in_day
    counts = np.zeros(int(day.max()) + 1, number_in_day.dtype)
    np.maximum.at(counts, day, number_in_day + 1)
    numbers: Integers = (np.cumsum(counts) - counts)[day] + number_in_day
    return numbers


def in_parts(order: Integers, most_rows: int) -> list[tuple[slice, slice]]:
    """Divide rows into stretches. Each is a wider slice that holds all of its orders, and its place in that.

    Where orders lie scattered, so that the slices would mostly overlap, there is only one.
    """
    whole = [(slice(None), slice(None))]
    if len(order) <= most_rows:
        return whole
    position = np.arange(len(order), dtype=np.int32)
    first, last = np.empty((2, int(order.max()) + 1), np.int32)
    last[order] = position  # The last one written stays.
    first[order[::-1]] = position[::-1]
    parts = []
    for start, end in pairwise(
        np.linspace(0, len(order), -(-len(order) // most_rows) + 1, dtype=int).tolist()
    ):
        low, high = int(first[order[start:end]].min()), int(last[order[start:end]].max()) + 1
        parts.append((slice(low, high), slice(start - low, end - low)))
    return parts if sum(wide.stop - wide.start for wide, _ in parts) < 1.5 * len(order) else whole


def filled_within(column: "pd.Series[Any]", groups: "pd.Series[int]") -> "pd.Series[Any]":
    """Each blank of a categorical takes the first value that its group has."""
    if "" not in column.cat.categories or len(column.cat.categories) == 1:
        return column
    blank, values, group = column.cat.categories.get_loc(""), codes(column), groups.to_numpy()
    is_blank = values == blank
    if not is_blank.any():
        return column
    first = np.full(int(group.max()) + 1, blank, values.dtype)
    first[group[~is_blank][::-1]] = values[~is_blank][::-1]  # The last one written stays.
    return pd.Series(from_codes(np.where(is_blank, first[group], values), column.dtype), column.index)


def last_twins(rows: pd.DataFrame, among: "pd.Series[bool]") -> "pd.Series[int]":
    """For each row that a later one equals, the label of the last such row.

    The first column numbers groups, and the second is a categorical: few rows agree even in those two.
    """
    group, chosen = rows.iloc[:, 0].to_numpy(), among.to_numpy()
    kinds = len(rows.iloc[:, 1].cat.categories)
    # In 32 bits a sort is twice as fast, and a key that is shared by chance only adds rows to compare.
    room = min(kinds, np.iinfo(np.int32).max // (int(group.max(initial=0)) + 1)) or 1
    keys = group.astype(np.int32) * room
    keys += codes(rows.iloc[:, 1]) % np.int32(room)
    keys = keys[chosen]
    keys.sort()
    is_suspect = np.zeros(int(group.max(initial=0)) + 1, bool)
    is_suspect[keys[1:][keys[1:] == keys[:-1]] // room] = True
    suspects = np.flatnonzero(is_suspect[group] & chosen)

    parts = (pd.factorize(column.array[suspects], use_na_sentinel=False)[0] for _, column in rows.items())
    line, distinct_lines = pd.factorize(joint_key(*parts))
    last = np.zeros(len(distinct_lines), np.int64)
    last[line] = suspects
    is_repeated = last[line] != suspects
    return pd.Series(rows.index[last[line][is_repeated]], rows.index[suspects[is_repeated]])


def first_equal(rows: pd.DataFrame) -> "pd.Series[int]":
    """For each row, the label of the first row that equals it.

    The first column numbers groups, and most rows equal their group's first. Only the others are hashed.
    """
    group, position = rows.iloc[:, 0].to_numpy(), np.arange(len(rows))
    first = np.zeros(int(group.max(initial=0)) + 1, np.intp)
    first[group[::-1]] = position[::-1]  # The last one written stays.
    first, differs = first[group], np.zeros(len(rows), bool)
    for _, column in rows.iloc[:, 1:].items():
        values = column.to_numpy()
        values = values.view(np.int64) if values.dtype.kind == "M" else values  # So that NaT equals NaT.
        differs |= values != values[first]
    others = [column.to_numpy() for _, column in rows[differs].items()]
    first[differs] = pd.Series(position[differs]).groupby(others, sort=False, dropna=False).transform("first")
    return pd.Series(rows.index[first], rows.index)


def aggregate(rows: pd.DataFrame, by: Sequence[str], /, **measures: tuple[str, str]) -> pd.DataFrame:
    """As `rows.groupby(by, as_index=False).agg(**measures)`, for "sum", "size" and "nunique".

    "nunique" is for numbers that start from 0 within each value of the first key, as `urutan` does each day.
    """
    keys = [rows[name].astype("category") for name in by]
    sizes = [max(len(key.cat.categories), 1) for key in keys]
    width = prod(sizes)
    narrow = np.zeros(len(rows), np.min_scalar_type(-width - 1))
    for key, size in zip(keys, sizes, strict=True):
        if size > 1:
            narrow *= size
            narrow += codes(key)
    cell = narrow.astype(np.intp)
    cells = np.arange(0)
    if is_sparse := width > max(16 * len(rows), 1 << 16):
        cell, cells = pd.factorize(cell, sort=True)
        width = len(cells)

    def measure(what: tuple[str, str]) -> Any:
        if what[1] == "size":
            return np.bincount(cell, minlength=width)
        if what[1] == "nunique":
            return _count_distinct(cell, width, codes(keys[0]), rows[what[0]])
        if what[1] != "sum":
            raise ValueError(f"use groupby for {what[1]!r}")
        if rows[what[0]].dtype == float:
            values = rows[what[0]]
            return np.bincount(cell, values.fillna(0) if values.hasnans else values, width)
        return _exact_sums(cell, rows[what[0]].to_numpy(np.int64, na_value=0), width)

    wanted = list(dict.fromkeys([*measures.values(), (by[0], "size")]))
    found = dict(zip(wanted, in_parallel(measure, wanted, worth_it=len(rows) > _WORTH_THREADS), strict=True))
    filled = np.flatnonzero(found[by[0], "size"])
    places = np.unravel_index(cells[filled] if is_sparse else filled, sizes)
    labels = {
        name: pd.Series(from_codes(place, key.dtype)).astype(rows[name].dtype)
        for name, key, place in zip(by, keys, places, strict=True)
    }
    return pd.DataFrame(labels | {name: found[what][filled] for name, what in measures.items()})


def _exact_sums(cell: Integers, values: Integers, width: int) -> Integers:
    """Unlike `bincount`, which adds floats. A sum that might overflow is `LIMIT`."""
    sums = np.zeros(width, np.int64)
    np.add.at(sums, cell, values)
    if max(int(values.max(initial=0)), -int(values.min(initial=0))) * len(values) >= LIMIT:
        sums[np.bincount(cell, np.abs(values), width) >= LIMIT] = LIMIT
    return sums


def _count_distinct(cell: Integers, width: int, day: Integers, numbers: "pd.Series[Any]") -> Integers:
    order = numbers.to_numpy(np.int32, na_value=0)
    if numbers.hasnans:
        known = numbers.notna().to_numpy()
        cell, day, order = cell[known], day[known], order[known]
    order = order_numbers(day, order).astype(np.intp)
    # Most orders lie in one cell. Count each in one of its cells, and sort only the lines that lie elsewhere.
    home = np.full(int(order.max(initial=0)) + 1, width, np.int64)
    home[order] = cell
    counts = np.bincount(home, minlength=width + 1)[:width]
    elsewhere = np.flatnonzero(home.take(order) != cell)
    pairs = np.sort(order[elsewhere] * width + cell[elsewhere])
    return counts + np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % width, minlength=width)
