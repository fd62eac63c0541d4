"""Which columns of an unknown table give a line's amount. Where its rows leave a doubt, there is no guess."""

import re
from typing import NamedTuple

import pandas as pd

from tokokita_assets.intake.column_guesses import Sample


class Amount(NamedTuple):
    columns: dict[str, int]
    """By layout key."""
    doubt: str = ""


def guess_amount(sample: Sample) -> Amount:
    sample = _distinct_lines(sample)
    price, quantity = sample.column("unit_price"), sample.column("quantity")
    if price is not None and quantity is not None and _grows_with(sample, price, quantity):
        return _choose(sample, [*_totals(sample, quantity), price], None)
    if price is None:
        return _choose(sample, _totals(sample, quantity), None)
    gross = sample.numbers(price) * (1 if quantity is None else sample.numbers(quantity))
    # Two lines of one order may cost the same, so a total that the prices bear out is a line's.
    borne_out = [at for at in sample.named("line_total") if at != quantity and _agrees(sample, at, gross)]
    totals = list(dict.fromkeys(borne_out + _totals(sample, quantity)))
    if totals:
        return _choose(sample, totals, gross if quantity is not None or borne_out else None)
    return _less_discount(sample, {"unit_price": price})


def _choose(sample: Sample, totals: list[int], gross: "pd.Series[float] | None") -> Amount:
    """`gross` is the price times the quantity, if the table has both."""
    if not totals:
        return Amount({})
    discounts = _discounts(sample)
    if discounts:
        taken_off = pd.concat(map(sample.numbers, discounts), axis=1).sum(axis=1)
        befores = [sample.numbers(at) for at in totals] if gross is None else [gross]
        for at in totals:
            if any(_agrees(sample, at, before - taken_off) for before in befores) and taken_off.any():
                return Amount({"line_total": at})
    if gross is None:
        if discounts:
            return Amount({}, "its total may be before or after its discount")
        return _one_of(sample, totals)
    undiscounted = [at for at in totals if _agrees(sample, at, gross)]
    lower = [at for at in totals if at not in undiscounted and not (sample.numbers(at) > gross + 1).any()]
    if lower and (discounts or not undiscounted):
        return _one_of(sample, lower)
    if lower:
        return Amount({}, "it has several totals that differ")
    if undiscounted:
        return _less_discount(sample, {"line_total": undiscounted[0]})
    return Amount({}, "its total is more than its price times its quantity")


def _one_of(sample: Sample, totals: list[int]) -> Amount:
    if all(_agrees(sample, at, sample.numbers(totals[0])) for at in totals):
        return Amount({"line_total": totals[0]})
    return Amount({}, "it has several totals that differ")


def _less_discount(sample: Sample, columns: dict[str, int]) -> Amount:
    # A discount column that is empty in these rows may be filled in tomorrow's.
    discounts = _discounts(sample) or sample.named("discount")[:1]
    if not discounts:
        return Amount(columns)
    at = discounts[0]
    is_percent = re.search("%|persen|percent", "".join([sample.header[at].lower(), *sample.cells(at)]))
    if len(discounts) > 1 or is_percent or 0 < sample.numbers(at).max() <= 100 or _is_of_order(sample, at):
        return Amount({}, "its discount is not one amount for each line")
    return Amount(columns | {"discount": at})


def _distinct_lines(sample: Sample) -> Sample:
    """Totals rows and repeated lines would say the wrong thing of a column."""
    at = sample.column("product")
    if at is None:
        at = sample.column("time") or 0
    rows = (tuple(row) for row, cell in zip(sample.rows, sample.cells(at), strict=True) if cell)
    return Sample(sample.header, list(dict.fromkeys(rows)), sample.first_row)


def _totals(sample: Sample, quantity: int | None) -> list[int]:
    return [at for at in sample.named("line_total") if at != quantity and not _is_of_order(sample, at)]


def _discounts(sample: Sample) -> list[int]:
    return [at for at in sample.named("discount") if re.search("[1-9]", "".join(sample.cells(at)))]


def _agrees(sample: Sample, at: int, amounts: "pd.Series[float]") -> bool:
    """On every line, since a discount may be rare. A rupiah of rounding is allowed."""
    return not ((sample.numbers(at) - amounts).abs() > 1).any()


def _is_of_order(sample: Sample, at: int) -> bool:
    """Whether it holds one amount for each order: on every line of it, or on one alone."""
    if sample.column("order_id") is None:
        return False
    orders = sample.numbers(at).groupby(sample.orders())
    several = (orders.size() > 1) & (orders.max() > 0)
    is_one = orders.count() == orders.size() if at in sample.named("discount") else True
    return bool(several.any() and ((orders.nunique() == 1) & is_one)[several].all())


def _grows_with(sample: Sample, price: int, quantity: int) -> bool:
    """Whether a column named as a price is the line's total: a product costs twice as much for two."""
    if (product := sample.column("product")) is None:
        return False
    prices, products = sample.numbers(price), pd.Series(sample.cells(product), dtype=str)
    as_unit = prices.groupby(products).nunique()
    as_total = (prices / sample.numbers(quantity)).round().groupby(products).nunique()
    return bool((as_total < as_unit).sum() > (as_unit < as_total).sum())
