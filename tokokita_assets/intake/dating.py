"""Which day each row belongs to, and how new a table is."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.parsing.arrays import Integers
from tokokita_assets.parsing.times import Times


def days_of_rows(times: Times, ids: pa.ChunkedArray, named_day: date | None) -> Integers:
    """Days since 1970. A row with no readable time still needs a day, on which it is rejected.

    It takes the day that the file is named for, else that of its order, else that of the row above.
    """
    timeless = np.isnat(times)
    days = (times.view(np.int64) // 86_400).astype(np.int32)
    if not timeless.any():
        return days
    if named_day:
        days[timeless] = np.datetime64(named_day).astype(np.int32)
        return days
    if timeless.all():
        fix = "check the order time's column, and time_format in its layout"
        raise refusal("no_times", "none of its rows has a readable order time", fix)
    timed, lost = np.flatnonzero(~timeless), np.flatnonzero(timeless)
    donor = timed[np.maximum(np.searchsorted(timed, lost) - 1, 0)]
    lost_ids = ids.filter(timeless)
    kin = np.asarray(pc.is_in(ids, lost_ids)) & ~timeless & np.asarray(pc.not_equal(ids, ""))
    same_order = np.asarray(pc.index_in(lost_ids, ids.filter(kin)).fill_null(-1))
    donor[same_order >= 0] = np.flatnonzero(kin)[same_order[same_order >= 0]]
    days[lost] = days[donor]
    return days


def latest_time(columns: Iterable[Times], now: datetime) -> datetime | None:
    """A mistyped year must not make a file the newest for ever, so the future is left out."""
    horizon = np.datetime64(now.replace(tzinfo=None) + timedelta(days=1), "s")
    past = np.concatenate([times[times <= horizon] for times in columns])
    return past.max().item() if len(past) else None
