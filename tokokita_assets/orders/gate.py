"""The quality gate: what must hold of a day's clean rows before anything is published.

Each function takes several days, and answers by the day's number, `hari`. `totals` are the clean rows
added up by day and class, and `rejected` is what `rejected_rows` gives.
"""

import json
from collections.abc import Callable
from typing import Any

import pandas as pd

from tokokita_assets.errors import Fault
from tokokita_assets.layouts import column_key
from tokokita_assets.orders.lines import Meanings
from tokokita_assets.orders.privacy import may_quote
from tokokita_assets.orders.rules import is_oversized
from tokokita_assets.parsing.columns import as_text, is_blank, is_in
from tokokita_assets.parsing.groups import last_twins
from tokokita_assets.parsing.money import LIMIT, to_decimal
from tokokita_assets.phrases import counted, money, quoted
from tokokita_assets.settings import Settings

TOLERATED_REJECTS = 10
_TOO_LARGE = "Rp100 trillion or more, past what can be added up exactly"
_MOST_STATUSES = 10
_FEWEST_PASTED = 3


def rejected_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """With plain text, so that those of several frames can be joined."""
    texts, others = ["berkas", "id_pesanan", "alasan", "nilai"], ["hari", "baris", "amount", "price"]
    rejected = rows.loc[is_in(rows["kelas"], "rejected"), texts + others]
    return rejected.assign(**{name: as_text(rejected[name]) for name in texts})


def too_much_rejected(
    rejected: pd.DataFrame, totals: pd.DataFrame, settings: Settings, listing: Callable[[int], str]
) -> dict[int, Fault]:
    """Superseded rows are left out, so that an old export cannot hide a broken new one."""
    if rejected.empty:
        return {}
    is_rejected, is_valid = totals["kelas"] == "rejected", totals["kelas"] == "valid"
    amount = totals["omzet"] + totals["di_luar_omzet"]
    weights = {
        "rejected": totals["rows"] * is_rejected,
        "current": totals["rows"] * (totals["kelas"] != "superseded"),
        "lost": amount * is_rejected,
        "sold": amount * is_valid,
    }
    days = pd.DataFrame(weights).groupby(totals["hari"].to_numpy()).sum()
    oversized = rejected[is_oversized(rejected, settings)]
    at_stake = days["lost"].astype(float)
    if len(oversized):  # They weigh, though no total shows them.
        sizes = oversized["amount"].astype(float).abs()
        at_stake = at_stake.add(sizes.groupby(oversized["hari"]).sum(), fill_value=0)

    share = settings.max_rejected_share
    outnumber = days["rejected"] * 2 > days["current"]
    too_many = (days["rejected"] > TOLERATED_REJECTS) & (days["rejected"] / days["current"] > share)
    too_dear = at_stake / (at_stake + days["sold"]) > share
    at_least = at_stake.add(_one_unit_each(rejected), fill_value=0)
    too_dear |= at_least / (at_least + days["sold"]) > max(share, 0.5)
    return {
        day: _gate_fault(
            rejected[rejected["hari"] == day], days.loc[day], settings, listing(day), outnumber[day]
        )
        for day in days.index[outnumber | too_many | too_dear]
    }


def _one_unit_each(rejected: pd.DataFrame) -> "pd.Series[float]":
    """By day, the unit prices of the rows that have no amount only because their quantity is unreadable."""
    is_zero = rejected["nilai"].str.fullmatch(r"\s*-?0+([.,]0*)?\s*")
    rows = rejected[(rejected["alasan"] == "bad_quantity") & rejected["amount"].isna() & ~is_zero]
    return rows["price"].astype(float).clip(lower=0).groupby(rows["hari"]).sum()


def _gate_fault(rejected: pd.DataFrame, day: Any, settings: Settings, listing: str, outnumber: bool) -> Fault:
    reasons = rejected["alasan"].value_counts()
    main = "above_max_line" if "above_max_line" in reasons else reasons.index[0]
    example = rejected[rejected["alasan"] == main].iloc[0]
    orders = rejected.loc[rejected["nilai"] == example["nilai"], "id_pesanan"].nunique()
    is_safe = main == "wrong_cell_count" or may_quote(example["nilai"], orders)
    tally = ", ".join(f"{number:,} {str(reason).replace('_', ' ')}" for reason, number in reasons.items())
    cause = f"quality gate failed: {day['rejected']:,} of {counted(day['current'], 'row')} rejected ({tally})"
    if day["lost"]:
        lost = money(to_decimal(day["lost"]), settings.currency)
        whole = money(to_decimal(day["lost"] + day["sold"]), settings.currency)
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


def overflows(rejected: pd.DataFrame, totals: pd.DataFrame) -> dict[int, Fault]:
    """Floats are enough to see a sum near the limit, since int64 has room for nine times more."""
    sizes = totals["omzet"].astype(float).abs() + totals["di_luar_omzet"]
    if sizes.sum() < LIMIT and not (rejected["amount"].abs() >= LIMIT).any():
        return {}
    of_days = sizes.groupby(totals["hari"]).sum()
    fix = "correct its largest prices and quantities"
    faults = dict.fromkeys(
        of_days.index[of_days >= LIMIT], Fault("overflow", f"overflow: the day is worth {_TOO_LARGE}", fix)
    )
    too_large = rejected[rejected["amount"].abs() >= LIMIT].drop_duplicates("hari")
    for day, row, file in zip(too_large["hari"], too_large["baris"], too_large["berkas"], strict=True):
        faults[day] = Fault("overflow", f"overflow: row {row} is worth {_TOO_LARGE}", "correct it", file)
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


def pasted_twice(rows: pd.DataFrame) -> dict[int, Fault]:
    """Where equal lines are real sales, exports that were pasted under each other would count twice.

    An export keeps an order's lines together, so it shows in most orders having their twins far apart.
    """
    counts = ~rows["drops_repeats"] & is_in(rows["kelas"], "valid", "cancelled")
    if not counts.any():
        return {}
    twins = last_twins(rows[["order", "produk", "variasi", "quantity", "price", "time"]], among=counts)
    if len(twins) < _FEWEST_PASTED:
        return {}
    lines = rows.loc[counts, ["hari", "berkas", "order", "baris"]].assign(
        twin=rows["baris"][twins].set_axis(twins.index)
    )
    orders = lines.groupby(["hari", "berkas", "order"]).agg(
        size=("baris", "size"), row=("baris", "min"), twin=("twin", "max")
    )
    apart = orders[orders["twin"] - orders["row"] >= orders["size"]]
    days = apart.groupby(["hari", "berkas"]).agg(
        pasted=("row", "size"), row=("row", "first"), twin=("twin", "first")
    )
    days = days.assign(orders=orders.groupby(["hari", "berkas"]).size()).reset_index()
    days = days[(days["pasted"] >= _FEWEST_PASTED) & (2 * days["pasted"] > days["orders"])]
    return {
        day: Fault(
            "pasted_twice",
            f"{pasted:,} of its {count:,} orders of the day come twice, such as from row {row} and again at "
            f"row {twin:.0f}: overlapping exports seem to have been pasted together",
            "delete the older export's repeated rows, or retract it and deliver each export as its own file",
            file,
        )
        for day, file, pasted, row, twin, count in days.itertuples(index=False)
    }


def unknown_statuses(rejected: pd.DataFrame) -> dict[int, list[str]]:
    """For each day, the statuses that may be quoted, and the place of the first one that may not."""
    if (unknown := rejected[rejected["alasan"] == "unknown_status"]).empty:
        return {}
    statuses = unknown.groupby(["hari", "nilai"], sort=False, as_index=False).agg(
        orders=("id_pesanan", "nunique"), file=("berkas", "first"), row=("baris", "first")
    )
    safe: dict[int, list[str]] = {}
    places: dict[int, list[str]] = {}
    for day, status, orders, file, row in statuses.itertuples(index=False):
        if status and may_quote(status, orders):
            safe.setdefault(day, []).append(status)
        else:
            places.setdefault(day, [f"(row {row} of {file})"])
    return {day: safe.get(day, [])[:_MOST_STATUSES] + places.get(day, []) for day in safe | places}
