"""One sheet of a workbook, or one table of a web page, whatever its format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Merge(NamedTuple):
    """A cell that is merged down several rows. As everywhere in a sheet, positions count from 0."""

    column: int
    top: int
    bottom: int


@dataclass
class Formulas:
    """The rows, by column, whose formula has no result that can be trusted."""

    without_result: dict[int, list[int]] = field(default_factory=dict)
    all_zero: dict[int, list[int]] = field(default_factory=dict)
    """Some programs write 0 for every formula, and leave the work to the spreadsheet that opens the file."""


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Callable[[], Iterable[Sequence[Any]]]
    """From the sheet's first row on, and all of one length."""
    merges: Sequence[Merge] = ()
    formulas: Formulas = field(default_factory=Formulas)
