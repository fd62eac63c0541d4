"""Count each day's clean rows and rupiah by source, class and reason."""

import pandas as pd

from tokokita_assets.lake.records import Facts, Tally
from tokokita_assets.orders.gate import unknown_statuses
from tokokita_assets.orders.tables import DEDUCTIONS, bridge
from tokokita_assets.parsing.groups import aggregate
from tokokita_assets.parsing.money import to_decimal


def totals_of(rows: pd.DataFrame) -> pd.DataFrame:
    sums = {name: (name, "sum") for name in ("omzet", "di_luar_omzet")}
    return aggregate(rows, ["hari", "sumber", "kelas", "alasan", "tahap"], rows=("hari", "size"), **sums)


def facts_of_days(rejected: pd.DataFrame, totals: pd.DataFrame, day_count: int) -> list[Facts]:
    days = [Facts(rows=0) for _ in range(day_count)]
    for day, source, row_class, reason, _, count, revenue, left_out in totals.itertuples(index=False):
        facts = days[day]
        facts.rows += count
        if reason:
            facts.reasons[reason] = facts.reasons.get(reason, 0) + count
        of_class = facts.classes.setdefault(source, {}).setdefault(row_class, Tally())
        for tally in (of_class, facts.sources.setdefault(source, Tally())):
            tally.rows += count
            tally.amount += to_decimal(revenue if row_class == "valid" else left_out)
    for amounts in bridge(totals, by="hari").to_dict("records"):
        days[amounts["hari"]].revenue = to_decimal(amounts["omzet"])
        for name in DEDUCTIONS:
            setattr(days[amounts["hari"]], f"{name}_amount", to_decimal(amounts[name]))
    for amounts in bridge(totals, by=["hari", "sumber"]).to_dict("records"):
        if deductions := {name: to_decimal(amounts[name]) for name in DEDUCTIONS if amounts[name]}:
            days[amounts["hari"]].deductions[amounts["sumber"]] = deductions
    for day, statuses in unknown_statuses(rejected).items():
        days[day].unknown_statuses = statuses
    return days
