"""What it means when a file is saved again under its name, and no longer holds some of its orders."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd

from tokokita_assets.lake.home import Home
from tokokita_assets.ledger.day_files import read_days, stacked, versions_in
from tokokita_assets.ledger.entries import Delivery, OrderRef
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.ledger.restarts import restarts_daily
from tokokita_assets.ledger.version_sets import unpack
from tokokita_assets.parsing.money import to_decimal
from tokokita_assets.settings import Settings

MOST_DELETED_BY_HAND = 5
# A new order this far from all that the two files share may have a mistyped date.
_NEAR = timedelta(days=7)
_ORDER = ["day", "order_id", "is_refund"]


def is_same_day_file(old: Delivery, new: Delivery) -> bool:
    files = [{(table.named_day, table.layout) for table in it.tables} for it in (old, new)]
    return files[0] == files[1] and all(day for day, _ in files[0])


def note_what_is_lacking(
    home: Home, settings: Settings, ledger: Ledger, old: Delivery, new: Delivery
) -> None:
    """Fills in the orders that `new` has deleted, or that it lacks in too great a number."""
    if not _days(old) & _days(new):
        return
    before, after = _versions_of(home, ledger, [old, new])
    has_new_blanks = after[after["order_id"] == ""].index.difference(before.index).size > 0
    before, after = (versions[versions["order_id"] != ""] for versions in (before, after))
    # An order that now has another date is still there, unless its number starts again each day.
    is_daily = any(restarts_daily(ledger, settings, table) for table in old.tables)
    key = _ORDER if is_daily else ["order_id", "is_refund"]
    kept, known = _is_in(before, after, key), _is_in(after, before, key)
    shared = after.loc[known, "time"]
    near = after["time"][after["time"].between(shared.min() - _NEAR, shared.max() + _NEAR)]
    inside = before["time"].between(near.min(), near.max(), inclusive="neither")
    # Where times tie, as when a till writes only dates, the place in the file decides.
    amid = before["row"].between(before.loc[kept, "row"].min(), before.loc[kept, "row"].max())
    inside |= before["time"].between(near.min(), near.max()) & amid
    lacking = before[inside & ~kept]
    named = lacking[["day", "written_id", "is_refund"]].itertuples(index=False)
    orders = [OrderRef(date.fromordinal(day), *rest) for day, *rest in named]
    # A row that has lost its id may be one of them, spoiled by the edit.
    if len(lacking) <= MOST_DELETED_BY_HAND and kept.sum() > len(lacking) and not has_new_blanks:
        new.deleted = orders
    else:
        new.missing, new.missing_amount = orders, to_decimal(int(lacking["amount"].sum()))


def corrected_days(home: Home, ledger: Ledger, old: Delivery, new: Delivery) -> list[date] | None:
    """The days on which `new` changed what `old` said, or None if it is a correction of the whole file."""
    before, after = _versions_of(home, ledger, [old, new])
    shared = _is_in(before, after, _ORDER)
    if not shared.any():
        return []
    if min(_days(new)) <= min(_days(old)) and max(_days(new)) <= max(_days(old)):
        return None
    changed = before[shared & ~_is_in(before, after, [*_ORDER, "lines", "progress"])]
    return sorted({*map(date.fromordinal, changed["day"]), *(order.day for order in new.deleted)})


def _versions_of(home: Home, ledger: Ledger, deliveries: Sequence[Delivery]) -> list[pd.DataFrame]:
    """The versions that each delivery holds."""
    tables, _ = read_days(home, ledger, {day for delivery in deliveries for day in _days(delivery)})
    if not tables:
        columns = [*_ORDER, "written_id", "time", "row", "amount", "lines", "progress"]
        return [pd.DataFrame(columns=columns)] * len(deliveries)
    rows = stacked(list(tables.values()), day=[day.toordinal() for day in tables])
    versions = versions_in(rows, ledger.meanings, ["day"])
    key = versions["day"].to_numpy(np.int64) << 32 | versions["version"].to_numpy()

    def held_by(delivery: Delivery) -> pd.DataFrame:
        held = [
            np.int64(day.toordinal() << 32) | unpack(packed)
            for table in delivery.tables
            for day, packed in table.held.items()
        ]
        is_held = pd.Series(key).isin(np.concatenate([key[:0], *held]))
        return versions[is_held]

    return [held_by(delivery) for delivery in deliveries]


def _is_in(orders: pd.DataFrame, others: pd.DataFrame, key: Sequence[str]) -> "pd.Series[bool]":
    group = pd.concat([orders[key], others[key]]).groupby(list(key), sort=False).ngroup().to_numpy()
    return pd.Series(np.isin(group[: len(orders)], group[len(orders) :]), orders.index)


def _days(delivery: Delivery) -> set[date]:
    return {day for table in delivery.tables for day in table.held}
