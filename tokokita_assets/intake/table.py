"""What a reader hands on: the wanted columns of one table, as text."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from tokokita_assets.intake.header import Header
from tokokita_assets.parsing.arrays import Integers


class RaggedRow(NamedTuple):
    number: int
    cells: list[str]


@dataclass(frozen=True)
class TextTable:
    header: Header
    columns: dict[int, pa.ChunkedArray]
    """By position in the header. Each is plain or dictionary-encoded text."""
    row_numbers: Integers
    ragged: list[RaggedRow] = field(default_factory=list)
    sheet: str | None = None
    """Set for a workbook's second and later tables."""
