"""Refuse a table whose dates have their day and month the wrong way round."""

from collections.abc import Iterable
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.intake.table import TextTable
from tokokita_assets.layouts import built_in_tables
from tokokita_assets.parsing.arrays import Mask
from tokokita_assets.parsing.times import Times, fixes_day_and_month, is_month_first, parse_times
from tokokita_assets.phrases import quoted

_IF_RIGHT = '. If the dates are right, set time_format = "%Y-%m-%d" in its layout'
_FORMATS = {"day": "%d/%m/%Y %H:%M", "month": "%m/%d/%Y %H:%M"}
_DAY_AND_MONTH_IN_DIGITS = r"^\D*\d\d?[-/. ]\d\d?[-/. ]\d\d"


def refuse_swapped_dates(
    table: TextTable, texts: pa.Array, times: Times, timezone: str, named_day: date | None
) -> None:
    """`texts` are the table's distinct order times, and `times` what they were read as."""
    layout, time_format = table.header.layout_name, table.header.layout.time_format
    unreadable = np.isnat(times)
    if named_day and (times.astype("M8[D]") == np.datetime64(named_day)).any():
        return
    days: list[date] = pc.unique(pa.array(times[~unreadable].astype("M8[D]"))).to_pylist()
    # No shop sells only on the 11th of each month. A format that the user has stated settles it.
    is_stated = time_format != built_in_tables().get(layout, {}).get("time_format")
    is_scattered = not is_stated and 4 * _span(map(_swapped, days)) < _span(days)
    is_fixed = fixes_day_and_month(time_format)
    were_typed = bool(time_format and is_fixed) or (table.has_date_cells and is_scattered and len(days) > 2)
    _refuse_converted(texts.filter(~unreadable), times[~unreadable], days, were_typed, named_day)
    if is_fixed and not named_day and not unreadable.any() and not is_scattered:
        return
    expected, other = ("month", "day") if is_month_first(time_format) else ("day", "month")
    own_format, other_format = _FORMATS[expected], _FORMATS[other]
    swapped = parse_times(texts, other_format, timezone)
    if (np.isnat(swapped) & ~unreadable).any():
        return  # Some date can only be read as the layout says.
    evidence = unreadable & ~np.isnat(swapped)
    if is_scattered and is_fixed:
        evidence |= (swapped != times) & ~unreadable
    if named_day:
        evidence |= swapped.astype("M8[D]") == np.datetime64(named_day)
    if evidence.any():
        example = _example(texts, evidence)
        raise refusal(
            "swapped_dates",
            f"its dates, such as {example}, seem to put the {other} first, "
            f"but its layout puts the {expected} first",
            f'write dates as 2026-11-02, or set time_format = "{other_format}" '
            f"under [layouts.{layout}] in tokokita.toml"
            + (f'. If the {expected} does come first, set it to "{own_format}"' if is_scattered else ""),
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


def _swapped(day: date) -> date:
    return day.replace(month=day.day, day=day.month) if day.day <= 12 else day


def _span(days: Iterable[date]) -> int:
    numbers = [day.toordinal() for day in days]
    return max(numbers, default=0) - min(numbers, default=0)


def _refuse_converted(
    texts: pa.Array, times: Times, days: list[date], were_typed: bool, named_day: date | None
) -> None:
    """A spreadsheet of another country makes 10/11 a date in October, and leaves 13/11 as text.

    The converted dates look sound. What gives them away is that they close up when swapped back.
    `were_typed` says that dates which are all converted were probably written in digits, day or month first.
    """
    changed = [day for day in days if day != _swapped(day)]
    closes_up_by = _span(days) - _span(map(_swapped, days))
    is_named = any(_swapped(day) == named_day for day in changed)
    if not changed or (closes_up_by < 0 and not is_named):
        return
    as_typed = np.asarray(pc.match_substring_regex(texts, _DAY_AND_MONTH_IN_DIGITS))
    is_late = (times.astype("M8[D]") - times.astype("M8[M]")).astype(int) >= 12
    was_text = as_typed.any() or is_named or (were_typed and closes_up_by > 0)
    if was_text and (as_typed == is_late).all():
        raise refusal(
            "swapped_dates",
            "a spreadsheet seems to have swapped the day and the month of its dates up to the 12th, "
            f"so that {_swapped(changed[0])} became {changed[0]}",
            "download the export again, and put it in the inbox without opening and saving it"
            + ("" if as_typed.any() or is_named else _IF_RIGHT),
        )
