"""Which orders changed a day's figure, found by comparing its clean rows before and after."""

import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.lake.parquet import read_parquet
from tokokita_assets.lake.records import OrderChange, Restatement

_ORDER = ["sumber", "id_pesanan"]
_LISTED_CHANGES = 25
# What happens to an order in the ordinary course of things.
_EXPLAINED = ("cancelled", "returned", "paid")
_MONEY = pa.decimal128(38, 4)


def restatement(old: Path, new: Path | bytes, before: Decimal, after: Decimal) -> Restatement:
    try:
        changes = _changes(_orders(old), _orders(new))
    except (OSError, pa.ArrowException):  # The earlier rows are gone, so only the totals can be told.
        changes = []
    changes.sort(key=lambda change: abs(change.after - change.before), reverse=True)
    return Restatement(
        at=time.time(),
        before=before,
        after=after,
        explained=sum((it.after - it.before for it in changes if it.why in _EXPLAINED), Decimal(0)),
        changed_orders=len(changes),
        changes=changes[:_LISTED_CHANGES],
    )


def _orders(clean: Path | bytes) -> pa.Table:
    """For each order, its revenue and whether any of its rows is of each kind."""
    rows = read_parquet(clean, plain=[*_ORDER, "kelas", "alasan"])
    is_valid = pc.equal(rows["kelas"], "valid")
    amount = pc.if_else(is_valid, rows["omzet"].cast(_MONEY), pa.scalar(0, _MONEY)).fill_null(0)
    returned = pc.less(amount, 0)
    if "jumlah_retur" in rows.column_names:
        returned = pc.or_(returned, pc.greater(rows["jumlah_retur"], 0).fill_null(False))
    kinds = {
        "valid": is_valid,
        "returned": returned,
        "cancelled": pc.equal(rows["kelas"], "cancelled"),
        "rejected": pc.equal(rows["kelas"], "rejected"),
        "deleted": pc.equal(rows["alasan"], "deleted_by_hand"),
        "moved": pc.equal(rows["alasan"], "moved_to_another_day"),
    }
    table = pa.table({name: rows[name] for name in _ORDER} | kinds | {"amount": amount})
    return table.group_by(_ORDER).aggregate([("amount", "sum"), *((kind, "any") for kind in kinds)])


def _changes(old: pa.Table, new: pa.Table) -> list[OrderChange]:
    both = old.join(new, _ORDER, join_type="full outer", left_suffix="_old", right_suffix="")
    before, after = (both[name].fill_null(0) for name in ("amount_sum_old", "amount_sum"))
    amounts = pa.table({"before": before, "after": after}).filter(changed := pc.not_equal(before, after))
    orders: pd.DataFrame = both.filter(changed).to_pandas()
    fell = np.asarray(pc.less(amounts["after"], amounts["before"]), bool)

    def has(kind: str, when: str = "") -> np.ndarray:
        return orders[f"{kind}_any{when}"].eq(True).to_numpy()

    whys = {
        "returned": fell & has("returned"),
        "cancelled": fell & has("cancelled"),
        "rejected": fell & has("rejected"),
        "deleted by hand": has("deleted") & ~has("valid"),
        "moved to another day": has("moved") & ~has("valid"),
        "retracted or replaced": orders["amount_sum"].isna().to_numpy(),
        "paid": ~fell & has("cancelled", "_old"),
        "new": orders["amount_sum_old"].isna().to_numpy(),
    }
    why = np.select(list(whys.values()), list(whys), "corrected")
    columns = (
        orders["sumber"],
        orders["id_pesanan"],
        amounts["before"].to_pylist(),
        amounts["after"].to_pylist(),
        why,
    )
    return [
        OrderChange(source=source, order_id=order_id, before=was, after=now, why=str(reason))
        for source, order_id, was, now, reason in sorted(zip(*columns, strict=True))
    ]
