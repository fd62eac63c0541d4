from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokokita_assets.parsing.times import parse_times

MOMENTS = st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)).map(
    lambda time: time.replace(microsecond=0)
)


def parse(*texts, time_format=None, zone="Asia/Jakarta"):
    return parse_times(pa.array(texts, pa.string()), time_format, zone).tolist()


@pytest.mark.parametrize(
    "text",
    ["2026-11-02 20:15:00", "2026-11-02T20:15", "2026/11/02 20:15:00.000", "02/11/2026 20.15", "2-11-26 20:15",
     "02.11.2026, 20:15", "2 November 2026 20:15", "02 Nop 2026 pukul 20.15 WIB", "Senin, 2 Nov 2026 20:15",
     "Nov 2, 2026 8:15 PM", "02-Nov-26 20:15", "2026-11-02T13:15:00Z", "2026-11-02 21:15:00 +0800",
     "2026-11-02 22:15 WIT", "2026-11-02 08:15:00-05:00", "2026-11-02 20:15 GMT+7", " 2026-11-02\u00a020:15\t"],
)  # fmt: skip
def test_usual_spellings(text):
    assert parse(text) == [datetime(2026, 11, 2, 20, 15)]


@pytest.mark.parametrize(
    "text",
    ["", "-", "kemarin", "2026-02-30 10:00", "2026-13-01", "11/13/2026", "2026-11-02 24:00", "0026-11-02",
     "2 Foo 2026", "2026-11-02 13:00 PM", "2026-11-02 10:00 PST", "10:00"],
)  # fmt: skip
def test_what_is_no_time(text):
    assert parse(text) == [None]


def test_a_stated_format_fixes_day_and_month_but_survives_a_spreadsheet():
    expected = datetime(2026, 11, 2, 8, 5)
    assert (
        parse("11/02/2026 08:05:00", "11/2/26 8:05", "2026-11-02 08:05", time_format="%m/%d/%Y %H:%M:%S")
        == [expected] * 3
    )
    assert parse("Tgl 202611020805", time_format="Tgl %Y%m%d%H%M") == [expected]


@given(
    st.lists(
        st.tuples(
            MOMENTS, st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H.%M.%S", "%d %B %Y %I:%M:%S %p"])
        )
    )
)
def test_local_times_read_back(pairs):
    assert parse(*(moment.strftime(spelling) for moment, spelling in pairs)) == [
        moment for moment, _ in pairs
    ]


@given(MOMENTS, st.integers(-48, 56), st.sampled_from(["Asia/Jakarta", "Asia/Jayapura", "Europe/Amsterdam"]))
def test_an_offset_moves_the_time_to_the_shops_clock(moment, quarters, zone):
    stated = moment.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert parse(stated.isoformat(), zone=zone) == [stated.astimezone(ZoneInfo(zone)).replace(tzinfo=None)]


@given(st.integers(1, 40), st.integers(0, 14), st.integers(2023, 2028))
def test_only_real_dates_are_read(day, month, year):
    try:
        expected = datetime(year, month, day)
    except ValueError:
        expected = None
    assert parse(f"{day}/{month}/{year}") == [expected]


@given(st.lists(st.text("0123456789-/:. TZ+nov", max_size=22) | st.text(max_size=5), max_size=6))
def test_a_value_never_depends_on_its_neighbours(texts):
    assert parse(*texts) == [parse(text)[0] for text in texts]
