"""Which day each row belongs to, and how new a table is."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.parsing.arrays import Integers, Mask
from tokokita_assets.parsing.times import Times, fixes_day_and_month, is_month_first, parse_times
from tokokita_assets.phrases import quoted

_DAY_AND_MONTH_IN_DIGITS = r"^\D*\d\d?[-/. ]\d\d?[-/. ]\d\d"


def refuse_swapped_dates(
    texts: pa.Array, times: Times, time_format: str | None, timezone: str, named_day: date | None, layout: str
) -> None:
    """Refuse a table whose dates only make sense with day and month the other way round."""
    unreadable = np.isnat(times)
    if named_day and (times.astype("M8[D]") == np.datetime64(named_day)).any():
        return
    _refuse_half_converted(texts, times, time_format, named_day)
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
        example = _example(texts, evidence)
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
            f"its dates, such as {_example(texts, either_way)}, are not in its "
            "layout's format, and could have the day or the month first",
            f"download the export again and do not save it from a spreadsheet, or set time_format "
            f"under [layouts.{layout}] in tokokita.toml",
        )


def _example(texts: pa.Array, where: Mask) -> str:
    return quoted(texts[int(where.argmax())].as_py())


def _refuse_half_converted(
    texts: pa.Array, times: Times, time_format: str | None, named_day: date | None
) -> None:
    """A spreadsheet of another country makes 10/11 a date in October, and leaves 13/11 as text.

    The converted dates look sound. What gives them away is that they close up when swapped back.
    """
    readable = ~np.isnat(times)
    days = times[readable].astype("M8[D]")
    distinct: list[date] = pc.unique(pa.array(days)).to_pylist()
    swapped = [day.replace(month=day.day, day=day.month) if day.day <= 12 else day for day in distinct]
    if not distinct or not (
        named_day in swapped or max(swapped) - min(swapped) < max(distinct) - min(distinct)
    ):
        return
    as_typed = np.asarray(pc.match_substring_regex(texts.filter(readable), _DAY_AND_MONTH_IN_DIGITS))
    is_late = (days - days.astype("M8[M]")).astype(int) >= 12
    # With no text left, only the file's name or its layout shows that the dates were once spelled otherwise.
    was_text = as_typed.any() or named_day in swapped or (time_format and fixes_day_and_month(time_format))
    if was_text and not as_typed.all() and (as_typed == is_late).all():
        day, other = next((day, other) for day, other in zip(distinct, swapped, strict=True) if day != other)
        raise refusal(
            "swapped_dates",
            f"a spreadsheet seems to have swapped the day and the month of its dates up to the 12th, "
            f"so that {other} became {day}",
            "download the export again, and put it in the inbox without opening and saving it",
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
