"""Which day each row belongs to, and how new a table is."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.parsing.arrays import Integers
from tokokita_assets.parsing.times import Times, fixes_day_and_month, is_month_first, parse_times
from tokokita_assets.phrases import quoted


def refuse_swapped_dates(
    texts: pa.Array, times: Times, time_format: str | None, timezone: str, named_day: date | None, layout: str
) -> None:
    """Refuse a table whose dates only make sense with day and month the other way round."""
    unreadable = np.isnat(times)
    if named_day and (times.astype("M8[D]") == np.datetime64(named_day)).any():
        return
    is_fixed = fixes_day_and_month(time_format)
    if is_fixed and not named_day and not unreadable.any():
        return
    expected, other = ("month", "day") if is_month_first(time_format) else ("day", "month")
    other_format = "%d/%m/%Y %H:%M" if other == "day" else "%m/%d/%Y %H:%M"
    swapped = parse_times(texts, other_format, timezone)
    if (np.isnat(swapped) & ~unreadable).any():
        return  # Some date can only be read as the layout says.
    evidence = unreadable & ~np.isnat(swapped)
    if named_day:
        evidence |= swapped.astype("M8[D]") == np.datetime64(named_day)
    if evidence.any():
        example = quoted(texts[int(evidence.argmax())].as_py())
        raise refusal(
            "swapped_dates",
            f"its dates, such as {example}, seem to put the {other} first, "
            f"but its layout puts the {expected} first",
            f'write dates as 2026-11-02, or set time_format = "{other_format}" '
            f"under [layouts.{layout}] in tokokita.toml",
        )
    if not is_fixed and (either_way := (swapped != times) & ~unreadable).any():
        raise refusal(
            "swapped_dates",
            f"its dates, such as {quoted(texts[int(either_way.argmax())].as_py())}, are not in its "
            "layout's format, and could have the day or the month first",
            f"download the export again and do not save it from a spreadsheet, or set time_format "
            f"under [layouts.{layout}] in tokokita.toml",
        )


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
