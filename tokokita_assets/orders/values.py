"""Read each row's time, quantity, price and status under the layout of its file."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokokita_assets.orders.context import FileFacts
from tokokita_assets.orders.money import LIMIT, MISSING, SCALE, TOO_LARGE, parse_numbers
from tokokita_assets.parsing.arrays import Integers, Mask, codes, distinct
from tokokita_assets.parsing.times import Times, parse_times

SALE, NO_SALE, UNKNOWN_STATUS = 0, 1, 2


@dataclass(frozen=True)
class Values:
    time: Times
    quantity: Integers
    """Whole units, or 0 where that is not what the cell says."""
    price: Integers
    amount: Integers
    """0 where the line has none."""
    bad_discount: Mask
    too_large: Mask


def _per_row(
    rows: pd.DataFrame,
    files: Sequence[FileFacts],
    column: str,
    setting: Callable[[FileFacts], Hashable],
    parse: Callable[[pa.Array, FileFacts], NDArray[Any]],
) -> NDArray[Any]:
    """Parse the distinct values once for each distinct `setting`, then hand them to the rows."""
    examples = {setting(facts): facts for facts in files}
    parsed = np.stack([parse(distinct(rows[column]), facts) for facts in examples.values()])
    index = {key: position for position, key in enumerate(examples)}
    cells = codes(rows[column])
    if len(examples) > 1:
        cells = (
            np.array([index[setting(facts)] for facts in files])[codes(rows["berkas"])] * parsed.shape[1]
            + cells
        )
    return parsed.take(cells)


def read_statuses(rows: pd.DataFrame, files: Sequence[FileFacts]) -> Integers:
    return _per_row(rows, files, "status", lambda f: (f.layout_name, f.has_status), _statuses)


def have_final_status(rows: pd.DataFrame, files: Sequence[FileFacts]) -> Mask:
    def are_final(text: pa.Array, facts: FileFacts) -> Mask:
        return np.array([facts.layout.statuses.is_final(status) for status in text.to_pylist()], bool)

    return _per_row(rows, files, "status", lambda f: f.layout.final, are_final)


def read_values(rows: pd.DataFrame, files: Sequence[FileFacts], timezone: str) -> Values:
    """`files` lines up with the categories of `berkas`."""
    file, read = codes(rows["berkas"]), partial(_per_row, rows, files)

    def numbers(column: str) -> Integers:
        return read(column, lambda f: f.layout.decimal, lambda text, f: parse_numbers(text, f.layout.decimal))

    quantity = read("jumlah", lambda f: (f.layout.decimal, f.has_quantity), _quantities)
    price = numbers("harga")
    per_unit = np.array([bool(facts.layout.unit_price) for facts in files])
    times = quantity if per_unit.all() else np.where(per_unit[file], quantity, quantity > 0)
    too_large = price == TOO_LARGE
    if int(price.max(initial=0)) * int(times.max(initial=0)) >= LIMIT:
        too_large |= price > (LIMIT - 1) // np.maximum(times, 1)
    amount = np.where(too_large | (price < 0), 0, price)
    amount *= times

    bad_discount = np.zeros(len(rows), bool)
    if any(facts.layout.names("discount") for facts in files):
        discount = numbers("diskon")
        discount[discount == MISSING] = 0
        bad_discount = ((discount < 0) | (discount > amount)) & ~too_large
        amount = np.where(bad_discount | too_large, 0, amount - discount)

    return Values(
        time=read(
            "waktu_pesanan",
            lambda f: f.layout.time_format,
            lambda text, f: parse_times(text, f.layout.time_format, timezone),
        ),
        quantity=quantity,
        price=price,
        amount=amount,
        bad_discount=bad_discount,
        too_large=too_large,
    )


def _quantities(text: pa.Array, facts: FileFacts) -> Integers:
    if not facts.has_quantity:
        return np.ones(len(text), np.int64)
    whole, fraction = np.divmod(parse_numbers(text, facts.layout.decimal), SCALE)
    return np.where((whole > 0) & (fraction == 0), whole, 0)


def _statuses(text: pa.Array, facts: FileFacts) -> Integers:
    if not facts.has_status:
        return np.full(len(text), SALE, np.int8)
    verdicts = {"open": SALE, "complete": SALE, None: UNKNOWN_STATUS}
    return np.array(
        [verdicts.get(facts.layout.statuses.progress(status), NO_SALE) for status in text.to_pylist()],
        np.int8,
    )
