"""The built-in layouts, and a shop's changes to them."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from tokokita_assets.orders.fields import FIELD_OF_KEY, FIELDS

_EXTRA_FIELDS = {field.name for field in FIELDS if field.extra}
_PRICES, _LIST_PRICES = {"unit_price", "line_total"}, {"list_price", "list_total"}


@cache
def built_in_tables() -> dict[str, dict[str, Any]]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}


def with_built_ins(declared: dict[str, Any]) -> dict[str, Any]:
    """Declared layouts come first. One with a built-in's name changes only the keys that it sets."""
    tables = {name: table for name, table in declared.items() if name not in built_in_tables()}
    for name, table in built_in_tables().items():
        changes = declared.get(name, {})
        tables[name] = _changed(table, changes) if isinstance(changes, dict) else changes
    return tables


def _changed(table: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    replaced = set(changes)
    if replaced & _PRICES:  # The shop's choice of amount replaces every built-in way to find it.
        replaced |= {*_PRICES, "fallback_unit_price", "seller_discount"}
    if replaced & _LIST_PRICES:
        replaced |= _LIST_PRICES
    kept = {key: value for key, value in table.items() if key not in replaced}
    merged = kept | changes
    if isinstance(optional := merged.get("optional", []), list):
        merged["optional"] = optional + [key for key in kept if FIELD_OF_KEY.get(key) in _EXTRA_FIELDS]
    return merged
