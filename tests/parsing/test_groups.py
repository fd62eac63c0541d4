"""The array code gives what plain pandas gives."""

import numpy as np
import pandas as pd
import pytest

from tokokita_assets.parsing.columns import per_distinct_row, renamed, replaced
from tokokita_assets.parsing.groups import aggregate, filled_within, first_equal, last_twins


@pytest.fixture(params=[(0, 1), (1, 1), (60, 3), (500, 127), (500, 128), (2000, 40_000)], ids=str)
def rows(request):
    count, kinds = request.param
    rng = np.random.default_rng(request.param)

    def text():
        names = pd.Index(["", *(f"k{number}" for number in range(1, kinds))], dtype="str")
        return pd.Categorical.from_codes(rng.integers(-kinds, kinds, count).clip(0), names)

    numbers = {name: rng.integers(0, most, count) for name, most in (("day", 4), ("order", 30), ("money", 2))}
    frame = pd.DataFrame({"a": text(), "b": text(), **numbers, "units": rng.choice([0.5, 2, np.nan], count)})
    return frame.assign(sale=frame["order"].astype("Int32").mask(rng.random(count) < 0.1))


@pytest.mark.parametrize("by", [["day", "a"], ["day", "a", "b"]])
def test_aggregate(rows, by):
    measures = {
        "n": ("a", "size"),
        "orders": ("sale", "nunique"),
        "m": ("money", "sum"),
        "u": ("units", "sum"),
    }
    expected = rows.groupby(by, as_index=False).agg(**measures)
    assert aggregate(rows, by, **measures).to_dict("list") == expected.to_dict("list")


def test_filled_within(rows):
    known = rows["a"].astype("str").replace("", None)
    expected = known.fillna(known.groupby(rows["order"]).transform("first")).fillna("")
    assert filled_within(rows["a"], rows["order"]).tolist() == expected.tolist()


def test_last_twins(rows):
    same, among = ["order", "a", "units"], rows["day"] > 0
    last = rows[among].assign(at=rows.index[among]).groupby(same, dropna=False)["at"].transform("last")
    assert last_twins(rows[same], among).to_dict() == last[last != last.index].to_dict()


@pytest.mark.parametrize("dtype", ["category", "str"])
def test_per_distinct_row(rows, dtype):
    def lengths(cells):
        length = (cells["a"].astype("str") + cells["b"].astype("str")).str.len()
        return pd.DataFrame({"length": length.astype("Int64").mask(length == 2), "same": 1.5})

    cells = rows[["a", "b"]].astype({"b": dtype})
    assert per_distinct_row(cells, lengths).to_dict("list") == lengths(cells).to_dict("list")


def test_renamed_and_replaced(rows):
    found = replaced(rows["a"], rows["money"] > 0, renamed(rows["b"], lambda text: text[:3].upper()))
    expected = rows["a"].astype("str").mask(rows["money"] > 0, rows["b"].astype("str").str[:3].str.upper())
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(20))
def test_first_equal_is_a_groupby(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(0, 60))
    times = np.array(["2026-11-01", "2026-11-02", "NaT"], "M8[s]")
    rows = pd.DataFrame(
        {
            "group": rng.integers(0, 8, count),
            "flag": rng.random(count) < 0.2,
            "time": rng.choice(times, count),
        },
        np.arange(count) * 3,
    )
    expected = rows.assign(label=rows.index).groupby(list(rows), dropna=False)["label"].transform("first")
    assert first_equal(rows).to_dict() == expected.to_dict()
