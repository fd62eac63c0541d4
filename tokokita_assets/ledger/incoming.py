"""A file that was read and waits to be recorded. It needs no pandas, so any process can hold it."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from tokokita_assets.errors import Fault
from tokokita_assets.intake.listing import Entry
from tokokita_assets.layouts import Meaning
from tokokita_assets.ledger.entries import DayFile, Table


@dataclass(frozen=True)
class IncomingDay:
    path: Path
    """Its rows, with their versions numbered from 0."""
    file: DayFile


@dataclass(frozen=True)
class IncomingTable:
    table: Table
    meaning: Meaning
    days: dict[date, IncomingDay]


@dataclass
class Arrival:
    entry: Entry
    content: str = ""
    tables: list[IncomingTable] | None = None
    """None for content that the ledger already knows."""
    is_moved: bool = False
    """It was moved to another source's folder to settle a doubt, and is read as that source's."""
    fault: Fault | None = None
    seconds: float = 0
