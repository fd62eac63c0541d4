"""One SKU for a product, whatever each channel calls it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tokokita_assets.layouts import column_key
from tokokita_assets.parsing.columns import is_blank, per_distinct_row, replaced, trimmed

_NAMING = ["sku", "produk", "variasi"]


def skus(lines: pd.DataFrame, aliases: Mapping[str, str]) -> "pd.Series[Any]":
    """The line's SKU, else its parent's. An alias renames a SKU, or gives one to a name that has none."""
    own = trimmed(lines["sku"])
    own = replaced(own, is_blank(own) & ~is_blank(lines["sku_induk"]), trimmed(lines["sku_induk"]))
    if not aliases:
        return own
    known = {column_key(alias): " ".join(sku.split()) for alias, sku in aliases.items()}

    def aliased(sku: str, product: str, variation: str) -> str:
        names = [sku] if sku else [f"{product} {variation}", product]
        return next((known[key] for key in map(column_key, names) if key in known), sku)

    def each(names: pd.DataFrame) -> pd.DataFrame:
        found = [aliased(*row) for row in names.itertuples(index=False)]
        return pd.DataFrame({"sku": pd.Series(found, names.index, "str").astype("category")})

    return per_distinct_row(lines[_NAMING].assign(sku=own), each)["sku"]


def sku_or_name(rows: pd.DataFrame) -> "pd.Series[Any]":
    """What clean rows are grouped by. Spellings that differ only in case take one of them."""

    def each(names: pd.DataFrame) -> pd.DataFrame:
        sku, product, variation = (names[name].astype("str") for name in _NAMING)
        name = sku.mask(sku == "", product.mask(variation != "", product + " (" + variation + ")"))
        return pd.DataFrame({"sku": in_one_spelling(name).astype("category")})

    return per_distinct_row(rows[_NAMING].astype("category"), each)["sku"]


def in_one_spelling(names: "pd.Series[str]") -> "pd.Series[str]":
    """Names that differ only in case all take the neatest spelling."""
    folded = names.str.casefold()
    if folded.nunique() == names.nunique():
        return names
    spellings = names.drop_duplicates()
    rivals = spellings[spellings.str.casefold().duplicated(keep=False)]
    chosen = {text.casefold(): text for text in sorted(rivals, key=_neatness)}
    return folded.map(chosen).fillna(names).astype("str")


def _neatness(text: str) -> tuple[bool, int, str]:
    """A capital at the start, and few others."""
    return text[:1].isupper(), -sum(map(str.isupper, text)), text
