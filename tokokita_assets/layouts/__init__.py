"""A layout maps an export's columns to ours. The built-in layouts sit here as TOML."""

from tokokita_assets.layouts.built_in import built_in_tables, with_built_ins
from tokokita_assets.layouts.layout import ROLES, Layout, Role, Table, column_key
from tokokita_assets.layouts.meaning import Meaning, reading_key
from tokokita_assets.layouts.statuses import status_key

__all__ = [
    "ROLES", "Layout", "Meaning", "Role", "Table", "built_in_tables", "column_key", "reading_key",
    "status_key", "with_built_ins",
]  # fmt: skip
