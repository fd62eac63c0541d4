"""Count each day's clean rows and rupiah by source, class and reason."""

import numpy as np
import pandas as pd

from tokokita_assets.lake.records import Facts, Tally
from tokokita_assets.parsing.arrays import Integers, codes, group_sum
from tokokita_assets.parsing.money import to_decimal


def tally_days(rows: pd.DataFrame, day_count: int) -> list[Facts]:
    day, amount = rows["hari"].to_numpy().astype(np.int32), rows["omzet"].to_numpy()
    sources, classes, reasons = (rows[name].cat.categories.tolist() for name in ("sumber", "kelas", "alasan"))
    by_source = day * len(sources) + codes(rows["sumber"])
    delivered = _tallies(by_source, amount, day_count * len(sources))
    classed = _tallies(by_source * len(classes) + codes(rows["kelas"]), amount, len(delivered) * len(classes))
    by_reason = np.bincount(day * len(reasons) + codes(rows["alasan"]), minlength=day_count * len(reasons))

    days = []
    for index, reason_counts in enumerate(by_reason.reshape(day_count, -1).tolist()):
        facts = Facts(
            rows=0, reasons={name: n for name, n in zip(reasons, reason_counts, strict=True) if name and n}
        )
        for cell, source in enumerate(sources, index * len(sources)):
            if tally := delivered[cell]:
                own = classed[cell * len(classes) : (cell + 1) * len(classes)]
                facts.sources[source] = tally
                facts.classes[source] = {
                    name: found for name, found in zip(classes, own, strict=True) if found
                }
                facts.rows += tally.rows
                facts.revenue += facts.classes[source].get("valid", Tally()).amount
        days.append(facts)
    return days


def _tallies(cells: Integers, amount: Integers, size: int) -> list[Tally | None]:
    counts = np.bincount(cells, minlength=size).tolist()
    if int(amount.max(initial=0)) * len(amount) < 2**63:
        sums = group_sum(cells, amount, size).tolist()
    else:  # Set-aside rows are not held to the overflow limit, so add the two halves apart.
        high, low = (group_sum(cells, half, size).tolist() for half in np.divmod(amount, 2**31))
        sums = [upper * 2**31 + lower for upper, lower in zip(high, low, strict=True)]
    return [
        Tally(rows=rows, amount=to_decimal(total)) if rows else None
        for rows, total in zip(counts, sums, strict=True)
    ]
