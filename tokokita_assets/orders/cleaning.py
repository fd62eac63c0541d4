"""Give every raw row exactly one class. Several days can be cleaned in one call, with the same result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.orders.cities import city_names
from tokokita_assets.orders.context import Context, FileFacts
from tokokita_assets.orders.money import MISSING, NEGATIVE, UNREADABLE
from tokokita_assets.orders.reasons import OFFENDING_COLUMN, Reason
from tokokita_assets.orders.schema import CLASSES, UNKNOWN
from tokokita_assets.orders.supersede import superseded_rows
from tokokita_assets.orders.values import NO_SALE, UNKNOWN_STATUS, Values, read_statuses, read_values
from tokokita_assets.parsing.arrays import (
    Integers,
    Mask,
    categorical,
    codes,
    distinct,
    group_max,
    is_blank,
    joint_key,
    numbered,
    relabel,
    single_spaced,
    subdivide,
)
from tokokita_assets.threads import both

_CLASS_OF_REASON = np.array([CLASSES.index(reason.row_class) for reason in Reason], np.int8)


class _Verdicts:
    """Each row's reason and offending value. The first reason given to a row stands."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows
        self.reason = np.zeros(len(rows), np.int8)
        self._value = np.zeros(len(rows), np.int32)
        self._texts = [pa.array([""], pa.large_string())]

    def give(self, reason: Reason, positions: Integers, values: pa.Array | None = None) -> None:
        undecided = self.reason[positions] == Reason.NONE
        positions = positions[undecided]
        self.reason[positions] = reason
        if values is not None:
            values = values.filter(undecided)
        elif reason in OFFENDING_COLUMN:
            column = self._rows[OFFENDING_COLUMN[reason]]
            values = distinct(column).take(codes(column)[positions])
        if values is not None:
            self._value[positions] = sum(map(len, self._texts)) + np.arange(len(positions))
            self._texts.append(values.cast(pa.large_string()))

    def give_where(self, reason: Reason, applies: Mask) -> None:
        if applies.any():
            self.give(reason, np.flatnonzero(applies))

    def values(self) -> pd.Categorical:
        return categorical(self._value, pa.concat_arrays(self._texts))


def clean_rows(rows: pd.DataFrame, context: Context) -> pd.DataFrame:
    """Raw rows, sorted by the day number `hari`, to clean rows in the same order.

    Text columns other than the order id are categorical. `omzet` is in ten-thousandths and is kept
    for rows of every class. Two more columns tell the quality gate of lines that it must not pass:
    `too_large`, and `conflict`, the position of the later line that a duplicate differs from, or -1.
    """
    files = [context.files[name] for name in rows["berkas"].cat.categories]
    day, file = rows["hari"].to_numpy(), codes(rows["berkas"])
    has_id = (rows["id_pesanan"] != "").to_numpy()
    # Numbering the ids is the slowest step, so the other core reads the values meanwhile.
    ids, values = both(
        lambda: numbered(pa.array(rows["id_pesanan"].array)),
        lambda: read_values(rows, files, context.timezone),
    )
    order = subdivide(ids, day, codes(rows["sumber"]))
    order_in_file = subdivide(order, file)
    rows = _tidied(rows, order_in_file, has_id, context)
    status = read_statuses(rows, files)

    verdicts = _Verdicts(rows)
    superseded = superseded_rows(rows, order, order_in_file, has_id, files, context.moved)
    for reason, positions, newer_file in superseded:
        verdicts.give(reason, positions, newer_file)
    verdicts.give_where(Reason.WRONG_CELL_COUNT, ~is_blank(rows["cacat"]))
    verdicts.give_where(Reason.NO_ORDER_ID, ~has_id)
    verdicts.give_where(Reason.UNREADABLE_TIME, np.isnat(values.time))
    verdicts.give_where(Reason.BAD_QUANTITY, values.quantity == 0)
    verdicts.give_where(Reason.MISSING_PRICE, values.price == MISSING)
    verdicts.give_where(Reason.UNREADABLE_PRICE, values.price == UNREADABLE)
    verdicts.give_where(Reason.NEGATIVE_PRICE, values.price == NEGATIVE)
    verdicts.give_where(Reason.BAD_DISCOUNT, values.bad_discount)
    verdicts.give_where(Reason.UNKNOWN_STATUS, status == UNKNOWN_STATUS)
    repeats, last_lines = _repeats(rows, order_in_file, values, files, verdicts.reason == Reason.NONE)
    verdicts.give(Reason.REPEATED_LINE, repeats, pa.array(rows["baris"].to_numpy()[last_lines]))
    verdicts.give_where(Reason.CANCELLED_STATUS, status == NO_SALE)
    verdicts.give_where(Reason.CANCELLATION_TIME, ~is_blank(rows["waktu_batal"]))

    conflict = np.full(len(rows), -1, np.int32)
    differences = codes(rows["pembeda"])
    conflict[repeats] = np.where(differences[repeats] != differences[last_lines], last_lines, -1)
    first_order_of_day = order[np.searchsorted(day, np.arange(int(day.max()) + 1))]
    return pd.DataFrame(
        {
            **{
                name: rows[name]
                for name in ("hari", "sumber", "berkas", "baris", "id_pesanan", "variasi", "pembeda")
            },
            "urutan": order - first_order_of_day[day],
            "waktu_pesanan": values.time,
            "kota": relabel(rows["kota"], _unknown_for_blank),
            "produk": relabel(rows["produk"], _unknown_for_blank),
            "jumlah": values.quantity,
            "omzet": values.amount,
            "kelas": categorical(_CLASS_OF_REASON[verdicts.reason], pa.array(CLASSES)),
            "alasan": categorical(verdicts.reason, pa.array([reason.label for reason in Reason])),
            "nilai": verdicts.values(),
            "too_large": values.too_large & (verdicts.reason == Reason.NONE),
            "conflict": conflict,
        },
        copy=False,
    )


def _tidied(rows: pd.DataFrame, order: Integers, has_id: Mask, context: Context) -> pd.DataFrame:
    def cities(texts: pa.Array) -> pa.Array:
        return pa.array(city_names(texts.to_pylist(), context.city_aliases), pa.large_string())

    def only_times(texts: pa.Array) -> pa.Array:  # Exports write "-" for "never".
        return pc.if_else(pc.match_substring_regex(texts, "[1-9]"), texts, "")

    trimmed = {name: relabel(rows[name], single_spaced) for name in ("produk", "variasi", "status")}
    rows = rows.assign(
        **trimmed, kota=relabel(rows["kota"], cities), waktu_batal=relabel(rows["waktu_batal"], only_times)
    )
    return rows.assign(
        **{name: _inherited(rows[name], order, has_id) for name in ("kota", "status", "waktu_batal")}
    )


def _inherited(column: "pd.Series[Any]", order: Integers, has_id: Mask) -> "pd.Series[Any] | pd.Categorical":
    """Fill each blank from the first line of its order that has a value."""
    blank = is_blank(column)
    if blank.all() or not blank.any():
        return column
    rows_left = np.arange(len(column), 0, -1, dtype=np.int32) * ~blank
    donor = group_max(order, rows_left)
    takers = np.flatnonzero(blank & has_id & (donor > 0))
    filled = codes(column).copy()
    filled[takers] = filled[len(column) - donor[takers]]
    return categorical(filled, distinct(column))


def _unknown_for_blank(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(texts, ""), UNKNOWN, texts)


def _repeats(
    rows: pd.DataFrame, order: Integers, values: Values, files: Sequence[FileFacts], undecided: Mask
) -> tuple[Integers, Integers]:
    """The positions of lines that a later line repeats, and of that last line for each."""
    drops_repeats = np.array([facts.layout.repeats == "duplicate" for facts in files])
    positions = np.flatnonzero(undecided & drops_repeats[codes(rows["berkas"])])
    # Nearly sorted already, so this sort is quick and leaves few lines to compare in full.
    key = joint_key(order[positions], codes(rows["produk"])[positions])
    by_key = np.argsort(key, kind="stable")
    key = key[by_key]
    same_as_next = np.flatnonzero(key[1:] == key[:-1])
    alike = np.zeros(len(key), bool)
    alike[same_as_next] = alike[same_as_next + 1] = True
    positions = positions[by_key[alike]]

    numbers = (pd.factorize(column[positions])[0] for column in (values.quantity, values.price))
    line = pd.factorize(joint_key(key[alike], codes(rows["variasi"])[positions], *numbers))[0]
    last = group_max(line, positions)
    return positions[last != positions], last[last != positions]
