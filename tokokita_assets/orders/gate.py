"""The quality gate: what must hold of a day's clean rows before anything is published."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from tokokita_assets.errors import Fault
from tokokita_assets.orders.context import FileFacts
from tokokita_assets.parsing.money import LIMIT
from tokokita_assets.phrases import counted, quoted

TOLERATED_REJECTS = 10
_TOO_LARGE = "Rp100 trillion or more, past what can be added up exactly"


def fails_gate(rejected: int, current: int, max_share: float) -> bool:
    """`current` leaves out superseded rows, so that an old export cannot hide a broken new one."""
    return rejected > 0 and (
        rejected == current or (rejected > TOLERATED_REJECTS and rejected / current > max_share)
    )


def too_many_rejects(rows: pd.DataFrame, current: int, listing: str) -> Fault:
    rejected = rows[rows["kelas"] == "rejected"]
    reasons = rejected["alasan"].value_counts()
    reasons = reasons[reasons > 0]
    example = rejected[rejected["alasan"] == reasons.index[0]].iloc[0]
    tally = ", ".join(f"{number:,} {str(reason).replace('_', ' ')}" for reason, number in reasons.items())
    value = f": {quoted(example['nilai'])}" if example["nilai"] else ""
    cause = (
        f"quality gate failed: {len(rejected):,} of {counted(current, 'row')} rejected ({tally}), "
        f"such as row {example['baris']}{value}"
    )
    fix = f"correct the rows listed in {listing}"
    if reasons.index[0] == "unknown_status":
        fix += ", or add the status to the layout's counted or cancelled list in tokokita.toml"
    else:
        fix += ", or raise max_rejected_share"
    return Fault("quality_gate", cause, fix, example["berkas"])


def overflow(rows: pd.DataFrame) -> Fault:
    if rows["too_large"].any():
        line = rows[rows["too_large"]].iloc[0]
        return Fault(
            "overflow", f"overflow: row {line['baris']} is worth {_TOO_LARGE}", "correct it", line["berkas"]
        )
    return Fault(
        "overflow", f"overflow: the day is worth {_TOO_LARGE}", "correct its largest prices and quantities"
    )


def overflows(rows: pd.DataFrame, day_count: int) -> "np.ndarray[tuple[int], np.dtype[np.bool_]]":
    """For each day. Floats are enough to see a sum near the limit; int64 has room for nine times more."""
    day, valid = rows["hari"].to_numpy(), (rows["kelas"] == "valid").to_numpy()
    found = np.zeros(day_count, bool)
    found[day[rows["too_large"].to_numpy()]] = True
    for column in (rows["omzet"].to_numpy(), rows["jumlah"].to_numpy()):
        if int(column.max(initial=0)) * len(column) >= LIMIT:
            found |= np.bincount(day, weights=column * valid, minlength=day_count) >= LIMIT
    return found


def doubtful_repeat(rows: pd.DataFrame, position: int, files: Mapping[str, FileFacts]) -> Fault:
    earlier = rows.iloc[position]
    later = rows.iloc[earlier["conflict"]]
    ours, theirs = (set(row["pembeda"].splitlines()) for row in (earlier, later))
    columns = sorted({entry.partition(" ")[2] for entry in ours ^ theirs})
    table = f"[layouts.{files[earlier['berkas']].layout_name}]"
    return Fault(
        "doubtful_repeat",
        f"rows {earlier['baris']} and {later['baris']} are the same order line but differ in "
        f"{', '.join(map(quoted, columns))}, which the layout does not know",
        f'under {table} in tokokita.toml, set repeats = "real" if both lines are sales, '
        f"or ignore = {json.dumps(columns, ensure_ascii=False)} if they are one sale",
        earlier["berkas"],
    )


def reused_ids(source: str, moved: int, example: str) -> Fault:
    return Fault(
        "reused_ids",
        f"{counted(moved, 'order')}, most of this day's from {source}, have ids that a newer file uses "
        "for another day",
        f'under [sources.{source}] in tokokita.toml, set order_ids = "daily" if ids start again each day, '
        'or order_ids = "unique" if those orders really moved',
        example,
    )
