"""Valid lines added up by day and by one other column."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tokokita_assets.parsing.arrays import codes, distinct, from_codes, group_sum, joint_key


def summarise(lines: pd.DataFrame, key: str) -> pd.DataFrame:
    """One row per `hari` and `key`, sorted by both.

    `lines` are clean rows, with `omzet` in ten-thousandths and `hari` numbering the days from 0.
    """
    alphabetical = pc.sort_indices(distinct(lines[key])).to_numpy().astype(np.int64)
    place = np.argsort(alphabetical)
    width = max(len(place), 1)
    day = lines["hari"].to_numpy()
    cell = day.astype(np.int64) * width + place[codes(lines[key])]
    size = (int(day.max(initial=0)) + 1) * width

    # Other rows need no filter for the sums, since their quantity and amount are empty.
    valid = (lines["kelas"] == "valid").to_numpy()
    order = lines["urutan"].to_numpy()
    pairs = joint_key(cell, order)[valid]
    pairs.sort()
    first_of_pair = np.ones(len(pairs), bool)
    first_of_pair[1:] = pairs[1:] != pairs[:-1]
    orders = np.bincount(pairs[first_of_pair] // (int(order.max(initial=0)) + 1), minlength=size)

    filled = np.flatnonzero(orders)
    summary = {
        "hari": filled // width,
        key: from_codes(alphabetical[filled % width], lines[key].dtype),
        "jumlah_pesanan": orders[filled],
        "omzet": group_sum(cell, lines["omzet"].to_numpy(), size)[filled],
    }
    if "jumlah" in lines:
        summary["jumlah_unit"] = group_sum(cell, lines["jumlah"].to_numpy(), size)[filled]
    return pd.DataFrame(summary)
