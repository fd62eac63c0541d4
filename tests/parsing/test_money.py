from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokokita_assets.parsing import money


def parse(text, decimal=None, currency="Rp"):
    (units,) = money.parse_numbers(pa.array([text]), decimal, currency)
    return None if units is pd.NA else money.to_decimal(units)


@pytest.mark.parametrize(
    "text",
    ["175000", "175.000", "175,000", "Rp 175.000,00", "Rp175.000,-", "Rp. 175.000", "IDR 175,000.00", " 175 000 ",
     "Rp\u00a0175.000", "175\u202f000", "175000.0", "175000,00", "+175000", "'175000", "175.000 IDR"],
)  # fmt: skip
def test_rupiah_habits(text):
    assert parse(text) == 175_000


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("12500.50", None, "12500.5"), ("1234.567", None, "1234.567"), ("1.250.000", None, "1250000"),
        ("0", None, "0"), ("-0", None, "0"), ("33333.333350", None, "33333.3334"),
        ("1.250", ".", "1.25"), ("1.250", ",", "1250"), ("1,250", ",", "1.25"), ("1,250.75", ".", "1250.75"),
        ("99999999999999.9999", None, "99999999999999.9999"), ("9" * 40, None, "1e14"),
        *[(text, None, "-5000") for text in ("-5000", "Rp -5.000", "(5.000)", "\u22125000")],
    ],
)  # fmt: skip
def test_exact_values(text, decimal, expected):
    assert parse(text, decimal) == Decimal(expected)


@pytest.mark.parametrize(
    ("text", "decimal"),
    [
        *[(text, None) for text in ("", " ", "gratis", "NaN", "inf", "1.75E+05", "1.2.3", "17.50.000", "$5", "0.500")],
        ("175000.00", ","), ("1.250.000", "."),
    ],
)  # fmt: skip
def test_what_is_no_amount(text, decimal):
    assert parse(text, decimal) is None


@pytest.mark.parametrize(
    ("currency", "text"),
    [("$", "-$1,200.50"), ("$", "US$ -1200.5"), ("EUR", "-1,200.50 €"), ("RM", "(RM1,200.50)"), ("kr.", "kr. -1200.5"), ("IDR", "-Rp1,200.5")],
)  # fmt: skip
def test_the_shops_own_sign_is_read(currency, text):
    assert parse(text, ".", currency) == Decimal("-1200.5")


@given(st.integers(0, money.LIMIT), st.integers(0, money.LIMIT), st.integers(1, money.LIMIT))
def test_a_share_of_an_amount_is_exact(amount, times, over):
    shares = money.scaled(pd.Series([amount, None], dtype="Int64"), pd.Series([times, 1]), over)
    assert shares.tolist() == [min(int(Fraction(amount * times, over) + Fraction(1, 2)), money.LIMIT), pd.NA]


@given(
    st.lists(
        st.tuples(st.integers(0, 10**16 - 1), st.sampled_from(["", "Rp", "Rp ", "IDR "]), st.booleans())
    ),
    st.sampled_from(",."),
    st.booleans(),
)
def test_any_spelling_reads_back_exactly(amounts, mark, stated):
    marks = str.maketrans(",.", ".," if mark == "," else ",.")
    texts = [
        prefix + format(Decimal(cents).scaleb(-2), ",.2f" if grouped else ".2f").translate(marks)
        for cents, prefix, grouped in amounts
    ]
    parsed = money.parse_numbers(pa.array(texts, pa.string()), mark if stated else None)
    assert parsed.tolist() == [cents * 100 for cents, *_ in amounts]


@given(st.lists(st.text("0123456789.,- Rp\u00a0é", max_size=12) | st.text(max_size=6), max_size=8))
def test_a_value_never_depends_on_its_neighbours(texts):
    together = money.parse_numbers(pa.array(["padding", *texts]).slice(1))
    assert together.tolist() == [money.parse_numbers(pa.array([text]))[0] for text in texts]


@given(st.lists(st.integers(1 - money.LIMIT, money.LIMIT - 1), min_size=1))
def test_written_without_grouping_exponent_or_trailing_zeros(units):
    written = money.format_numbers(np.array(units)).to_pylist()
    assert written == [f"{money.to_decimal(amount).normalize():f}" for amount in units]
