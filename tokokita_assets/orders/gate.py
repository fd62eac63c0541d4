"""The quality gate: what must hold of a day's clean rows before anything is published.

Each function takes the rows of several days, and gives the faults by the day's number, `hari`.
"""

import json
from collections.abc import Callable
from typing import Any

import pandas as pd

from tokokita_assets.errors import Fault
from tokokita_assets.layouts import column_key
from tokokita_assets.orders.lines import Meanings
from tokokita_assets.orders.privacy import may_quote
from tokokita_assets.parsing.columns import is_blank, is_in
from tokokita_assets.parsing.money import LIMIT, SCALE, to_decimal
from tokokita_assets.phrases import counted, money, quoted
from tokokita_assets.settings import Settings

TOLERATED_REJECTS = 10
_TOO_LARGE = "Rp100 trillion or more, past what can be added up exactly"
_MOST_STATUSES = 10


def too_much_rejected(
    rows: pd.DataFrame, totals: pd.DataFrame, settings: Settings, listing: Callable[[int], str]
) -> dict[int, Fault]:
    """`totals` are `rows` added up by day and class. Superseded rows cannot hide a broken new export."""
    is_rejected, is_valid = totals["kelas"] == "rejected", totals["kelas"] == "valid"
    amount = totals["omzet"] + totals["di_luar_omzet"]
    weights = {
        "rejected": totals["rows"] * is_rejected,
        "current": totals["rows"] * (totals["kelas"] != "superseded"),
        "lost": amount * is_rejected,
        "sold": amount * is_valid,
    }
    days = pd.DataFrame(weights).groupby(totals["hari"].to_numpy()).sum()
    oversized = rows.loc[is_in(rows["alasan"], "above_max_line"), ["hari", "amount"]]
    at_stake = days["lost"].astype(float)
    if len(oversized):
        at_stake = at_stake.add(
            oversized["amount"].astype(float).abs().groupby(oversized["hari"]).sum(), fill_value=0
        )

    share = settings.max_rejected_share
    outnumber = days["rejected"] * 2 > days["current"]
    too_many = (days["rejected"] > TOLERATED_REJECTS) & (days["rejected"] / days["current"] > share)
    too_dear = at_stake / (at_stake + days["sold"]) > share
    return {
        day: _gate_fault(rows[rows["hari"] == day], days.loc[day], settings, listing(day), outnumber[day])
        for day in days.index[outnumber | too_many | too_dear]
    }


def _gate_fault(rows: pd.DataFrame, day: Any, settings: Settings, listing: str, outnumber: bool) -> Fault:
    rejected = rows[rows["kelas"] == "rejected"]
    reasons = rejected["alasan"].astype("str").value_counts()
    main = "above_max_line" if "above_max_line" in reasons else reasons.index[0]
    example = rejected[rejected["alasan"] == main].iloc[0]
    orders = rejected.loc[rejected["nilai"] == example["nilai"], "id_pesanan"].nunique()
    is_safe = main == "wrong_cell_count" or may_quote(example["nilai"], orders)
    tally = ", ".join(f"{number:,} {str(reason).replace('_', ' ')}" for reason, number in reasons.items())
    cause = f"quality gate failed: {day['rejected']:,} of {counted(day['current'], 'row')} rejected ({tally})"
    if day["lost"]:
        lost, whole = (
            money(to_decimal(sum), settings.currency) for sum in (day["lost"], day["lost"] + day["sold"])
        )
        cause += f", worth {lost} of {whole}"
    cause += f", such as row {example['baris']}"
    cause += f": {quoted(example['nilai'])}" if example["nilai"] and is_safe else ""

    fix = f"correct the rows listed in {listing}"
    if main == "unknown_status":
        fix += ", or add the status to the layout's counted or cancelled list in tokokita.toml"
    elif main == "above_max_line":
        fix += ", or raise max_line"
    elif not outnumber:
        fix += ", or raise max_rejected_share"
    return Fault("quality_gate", cause, fix, example["berkas"])


def overflows(rows: pd.DataFrame) -> dict[int, Fault]:
    """Floats are enough to see a sum near the limit, since int64 has room for nine times more."""
    amount, faults = rows["amount"], {}
    largest = max(abs(int(value)) for value in amount.agg(["min", "max"]).fillna(0))
    if max(largest, rows["quantity"].abs().max() * SCALE) * len(rows) < LIMIT:
        return {}
    day, is_oversized = rows["hari"], is_in(rows["alasan"], "above_max_line")
    sizes = {name: rows[name].astype(float).abs() for name in ("omzet", "di_luar_omzet", "jumlah")}
    sums = pd.DataFrame(sizes | {"jumlah": sizes["jumlah"] * SCALE}).groupby(day).sum()
    for number in sums.index[(sums >= LIMIT).any(axis=1)]:
        cause = f"overflow: the day is worth {_TOO_LARGE}"
        faults[number] = Fault("overflow", cause, "correct its largest prices and quantities")
    too_large = rows[is_oversized & (amount.abs() >= LIMIT).fillna(False)].drop_duplicates("hari")
    for number, row, file in zip(too_large["hari"], too_large["baris"], too_large["berkas"], strict=True):
        faults[number] = Fault("overflow", f"overflow: row {row} is worth {_TOO_LARGE}", "correct it", file)
    return faults


def doubtful_repeats(rows: pd.DataFrame, meanings: Meanings) -> dict[int, Fault]:
    """Repeated lines that differ in a column that their layout does not know may be two sales."""
    if is_blank(rows["pembeda"]).all():
        return {}
    lines = rows[["hari", "order", "berkas", "baris", "repeated_in_row", "pembeda", "makna"]]
    pairs = lines[lines["repeated_in_row"] > 0].merge(
        lines[["order", "baris", "pembeda"]],
        left_on=["order", "repeated_in_row"],
        right_on=["order", "baris"],
        suffixes=("", "_later"),
    )
    faults: dict[int, Fault] = {}
    for pair in pairs.drop_duplicates(["hari", "makna", "pembeda", "pembeda_later"]).to_dict("records"):
        meaning = meanings[pair["makna"]]
        notes = set(pair["pembeda"].splitlines()) ^ set(pair["pembeda_later"].splitlines())
        ignored = set(map(column_key, meaning.ignore))
        columns = sorted(
            name for name in {note.partition(" ")[2] for note in notes} if column_key(name) not in ignored
        )
        if columns and pair["hari"] not in faults:
            faults[pair["hari"]] = Fault(
                "doubtful_repeat",
                f"rows {pair['baris']} and {pair['baris_later']} are the same order line but differ in "
                f"{', '.join(map(quoted, columns))}, which the layout does not know",
                f'under [layouts.{meaning.layout}] in tokokita.toml, set repeats = "real" if both lines are '
                f"sales, or ignore = {json.dumps([*meaning.ignore, *columns], ensure_ascii=False)} "
                "if they are one sale",
                pair["berkas"],
            )
    return faults


def unknown_statuses(rows: pd.DataFrame) -> dict[int, list[str]]:
    """For each day, the statuses that may be quoted, and the place of the first one that may not."""
    unknown = is_in(rows["alasan"], "unknown_status")
    if not unknown.any():
        return {}
    statuses = (
        rows.loc[unknown, ["hari", "nilai", "id_pesanan", "berkas", "baris"]]
        .groupby(["hari", "nilai"], sort=False, as_index=False)
        .agg(orders=("id_pesanan", "nunique"), file=("berkas", "first"), row=("baris", "first"))
    )
    safe: dict[int, list[str]] = {}
    places: dict[int, list[str]] = {}
    for day, status, orders, file, row in statuses.itertuples(index=False):
        if status and may_quote(status, orders):
            safe.setdefault(day, []).append(status)
        else:
            places.setdefault(day, [f"(row {row} of {file})"])
    return {day: safe.get(day, [])[:_MOST_STATUSES] + places.get(day, []) for day in safe | places}
