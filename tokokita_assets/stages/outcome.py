"""What a stage hands back for one day."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from tokokita_assets.errors import Fault
from tokokita_assets.lake.records import Build, Facts


@dataclass(frozen=True)
class Draft:
    """Files that are ready to publish, the main one first. None removes a file."""

    files: dict[Path, bytes | None]
    facts: Facts


@dataclass(frozen=True)
class Done:
    day: date
    build: Build
    skipped: bool
    upstream_digest: str | None = None
    preview: str = ""


@dataclass(frozen=True)
class Failed:
    day: date
    fault: Fault


BEHIND = "behind"
WITHDRAWN = "withdrawn"
