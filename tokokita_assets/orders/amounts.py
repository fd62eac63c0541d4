"""What a line is worth, from the text of its cells."""

from typing import Any

import pandas as pd

from tokokita_assets.layouts import Meaning
from tokokita_assets.parsing.columns import is_blank, matches, numbers
from tokokita_assets.parsing.money import LIMIT, SCALE, scaled

AMOUNT_CELLS = ("jumlah", "harga", "diskon", "harga_awal", "diskon_penjual", "jumlah_retur")
_PHONE_NUMBER = r"^\s*(08|\+62)\d{7}"
_THOUSANDTH = SCALE // 1000


def read_amounts(cells: pd.DataFrame, meaning: Meaning) -> pd.DataFrame:
    """Money is in whole ten-thousandths, and what cannot be read is NA.

    `amount` is after the shop's discounts and before returns. It and `quantity` are negative for a refund.
    `list_amount` is of the units that were not returned.
    """

    def money(name: str) -> "pd.Series[Any]":
        return numbers(cells[name], meaning.decimal, meaning.currency)

    def units(name: str) -> "pd.Series[Any]":
        count = numbers(cells[name], meaning.quantity_decimal)
        return count.where(count % _THOUSANDTH == 0)

    def or_zero(number: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
        return number.mask(matches(cells[name], r"^[\s-]*$"), 0)

    def of_line(price: "pd.Series[Any]", per_unit: bool) -> "pd.Series[Any]":
        return scaled(price.abs(), quantity.abs(), SCALE) if per_unit else price.abs()

    price = money("harga").mask(matches(cells["harga"], _PHONE_NUMBER))
    quantity = units("jumlah") if "jumlah" in meaning.fields else pd.Series(SCALE, cells.index, "Int64")
    is_refund = ((quantity < 0) | ((price < 0) & meaning.is_declared)).fillna(False).astype(bool)
    # Only a refund can be of money alone.
    quantity = quantity.where((quantity != 0) | (is_refund & (not meaning.per_unit)))

    amount = of_line(price.where((price >= 0) | is_refund), meaning.per_unit)
    list_amount = pd.Series(pd.NA, cells.index, "Int64")
    discount = pd.Series(0, cells.index, "Int64")
    if "diskon" in meaning.fields:
        discount = or_zero(money("diskon"), "diskon")
        discount = discount.mask(is_refund, discount.abs())
        list_amount = amount
    if "harga_awal" in meaning.fields:
        list_amount = of_line(money("harga_awal"), meaning.list_per_unit)
    if {"harga_awal", "diskon_penjual"} <= set(meaning.fields):
        # What the buyer paid is also less the platform's own discounts, which cost the shop nothing.
        is_listed = ~is_blank(cells["harga_awal"])
        price = price.mask(is_listed, money("harga_awal"))
        amount = amount.mask(is_listed, list_amount)
        discount += or_zero(money("diskon_penjual"), "diskon_penjual").abs().where(is_listed, 0)
    discount = discount.where((discount >= 0) & (discount <= amount).fillna(True))
    amount = amount - discount

    returned = returned_amount = pd.Series(0, cells.index, "Int64")
    if "jumlah_retur" in meaning.fields:
        returned = or_zero(units("jumlah_retur"), "jumlah_retur").mask(is_refund, 0)
        returned = returned.where((returned >= 0) & (returned <= quantity.abs()))
        returned_amount = scaled(amount, returned, quantity.abs()).fillna(0)
        list_amount = list_amount - scaled(list_amount, returned, quantity.abs())

    sign = 1 - 2 * is_refund
    return pd.DataFrame(
        {
            "is_refund": is_refund,
            "quantity": (quantity.abs() * sign).astype(float) / SCALE,
            "price": price,
            "discount": discount,
            "amount": amount * sign,
            "list_amount": list_amount.where(list_amount < LIMIT).mask(is_refund),
            "returned": returned.astype(float) / SCALE,
            "returned_amount": returned_amount,
        }
    )
