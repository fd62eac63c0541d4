"""What the rules need to know beyond the rows themselves."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from tokokita_assets.layouts import Layout


@dataclass(frozen=True)
class FileFacts:
    layout_name: str
    layout: Layout
    rank: int
    """Higher for a newer file."""
    content: str
    """Equal for copies of one file."""
    has_quantity: bool
    has_status: bool


@dataclass(frozen=True)
class Context:
    files: Mapping[str, FileFacts]
    timezone: str
    city_aliases: Mapping[str, str]
    moved: pd.DataFrame | None = None
    """Orders that a newer file puts on another day: `hari`, `sumber`, `id_pesanan`, and that file as `ke`."""
