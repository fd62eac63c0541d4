"""From raw rows to clean rows: read them, give each exactly one class, and work out what it counts."""

from typing import Any

import numpy as np
import pandas as pd

from tokokita_assets.layouts import Meaning
from tokokita_assets.orders.amounts import AMOUNT_CELLS, read_amounts
from tokokita_assets.orders.cities import city_namer, province_of
from tokokita_assets.orders.fields import FIELDS, TEXT_COLUMNS
from tokokita_assets.orders.lines import Meanings, by_meaning, is_a_time, read_status, read_time
from tokokita_assets.orders.products import skus
from tokokita_assets.orders.rules import Rule, is_oversized, rules
from tokokita_assets.orders.schema import UNKNOWN
from tokokita_assets.orders.shifted import without_details
from tokokita_assets.parsing.columns import (
    as_text,
    blanks_as,
    is_blank,
    is_in,
    mostly_blank,
    mostly_missing,
    only_where,
    renamed,
    replaced,
    trimmed,
    with_blanks,
)
from tokokita_assets.parsing.groups import filled_within, order_numbers
from tokokita_assets.settings import Settings

_CARRIED = [field.name for field in FIELDS if field.carried and field.name != "id_pesanan"]


def clean_rows(rows: pd.DataFrame, meanings: Meanings, settings: Settings) -> pd.DataFrame:
    """The ledger's rows of some days, in the same order, with the columns of clean.

    `sumber` keeps the source's own name, and the columns that the gate needs come along.
    """
    lines = _read(with_blanks(rows.reset_index(drop=True), TEXT_COLUMNS), meanings, settings)
    lines = without_details(lines.assign(**_classes(lines, rules(settings))), _CARRIED)
    return lines.assign(
        kota=blanks_as(lines["kota"], UNKNOWN),
        provinsi=renamed(lines["kota"], lambda city: province_of(city) or UNKNOWN),
        produk=blanks_as(lines["produk"], UNKNOWN),
        **_figures(lines, settings),
    )


def _read(rows: pd.DataFrame, meanings: Meanings, settings: Settings) -> pd.DataFrame:
    """The rows with all that the rules look at."""

    def layout_rules(cells: pd.DataFrame, meaning: Meaning) -> pd.DataFrame:
        flags = {"is_native": meaning.layout == "native", "drops_repeats": meaning.repeats == "duplicate"}
        return pd.DataFrame(flags, cells.index)

    lines = _with_standard_names(rows, settings)
    readings = [
        by_meaning(lines, meanings, AMOUNT_CELLS, read_amounts),
        by_meaning(lines, meanings, ["waktu_pesanan"], read_time),
        by_meaning(lines, meanings, ["status"], read_status),
        by_meaning(lines, meanings, [], layout_rules),
    ]
    lines = pd.concat([lines, *readings], axis="columns")
    progress = lines["progress"]
    # A refund's status often says "returned". It subtracts all the same, unless its sale is left out too.
    has_sale = is_in(progress, "returned") & lines["terjual"]
    counts = is_in(progress, "open", "complete") | is_blank(lines["status"]) | has_sale
    return lines.assign(progress=replaced(progress, lines["is_refund"] & counts, "refund"))


def _with_standard_names(rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Standard names, with what an export says only once for an order given to all its lines."""
    order = pd.Series(order_numbers(rows["hari"].to_numpy(), rows["urutan"].to_numpy()), copy=False)
    lines = rows.assign(**{name: trimmed(rows[name]) for name in _CARRIED})
    city_name = city_namer(settings.cities)
    of_order = {
        "kota": renamed(lines["kota"], city_name),
        "status": lines["status"],
        "waktu_batal": replaced(lines["waktu_batal"], ~is_a_time(lines["waktu_batal"]), ""),
    }
    filled = {name: filled_within(column, order) for name, column in of_order.items()}
    own_city = renamed(rows["sumber"], lambda source: city_name(settings.source(source).city or ""))
    filled["kota"] = replaced(filled["kota"], is_blank(filled["kota"]) & ~is_blank(own_city), own_city)
    return lines.assign(**filled, order=order, sku=skus(lines, settings.products))


def _classes(lines: pd.DataFrame, ordered_rules: list[Rule]) -> dict[str, "pd.Series[Any]"]:
    """`kelas`, `alasan` and `nilai`. The ledger has already said which rows are superseded."""
    superseded = ~is_blank(lines["diganti"])
    lines["undecided"] = ~superseded
    rule_number = np.zeros(len(lines), np.int8)
    shown = [as_text(lines["diganti_oleh"][superseded])]
    for number, rule in enumerate(ordered_rules, 1):
        applies = lines["undecided"] & rule.applies(lines).to_numpy(bool, na_value=False)
        if len(found := np.flatnonzero(applies)):
            rule_number[found] = number
            lines["undecided"] &= ~applies
            shown += [as_text(lines[rule.shows].take(found))] if rule.shows else []

    class_of = {"": "valid"} | {rule.reason: rule.row_class for rule in ordered_rules}
    reasons = pd.Series(pd.Categorical.from_codes(rule_number, pd.Index(class_of), validate=False))
    return {
        "kelas": replaced(renamed(reasons, class_of.__getitem__), superseded, "superseded"),
        "alasan": replaced(reasons, superseded, lines["diganti"]),
        "nilai": mostly_blank(pd.concat(shown), pd.RangeIndex(len(lines))),
    }


def _figures(lines: pd.DataFrame, settings: Settings) -> dict[str, "pd.Series[Any]"]:
    """What each line counts, and what it does not."""
    amount, quantity, reason = lines["amount"], lines["quantity"], lines["alasan"]
    is_valid = is_in(lines["kelas"], "valid")
    progress = replaced(lines["progress"], is_in(reason, "cancellation_time"), "cancelled")
    progress = replaced(progress, is_in(reason, "all_units_returned"), "returned")

    # Few lines have anything left out, so only those are looked at.
    is_refund, is_returned = lines["is_refund"] & is_valid, (lines["returned"] > 0) & is_valid
    came_back = is_in(lines["kelas"], "cancelled") & is_in(progress, "returned") & ~lines["is_refund"]
    set_aside = lines.loc[~is_valid & ~lines["is_refund"], ["amount"]]
    set_aside = set_aside[~is_oversized(set_aside, settings)]  # Such an amount may be a phone number.
    left_out = pd.concat([set_aside["amount"], lines["returned_amount"][is_returned], -amount[is_refund]])
    units_back = pd.concat([quantity[came_back], lines["returned"][is_returned], -quantity[is_refund]])
    if is_returned.any():
        amount, quantity = amount - lines["returned_amount"], (quantity - lines["returned"]).round(3)
    return {
        "urutan": only_where(lines["urutan"], ~lines["is_refund"]),
        "waktu_pesanan": lines["time"],
        "tahap": progress,
        "jumlah": only_where(quantity, is_valid),
        "omzet": only_where(amount, is_valid),
        "harga_daftar": only_where(lines["list_amount"], is_valid),
        "jumlah_retur": mostly_missing(units_back, lines.index),
        "di_luar_omzet": mostly_missing(left_out, lines.index),
    }
