"""What a stage hands back for one day."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from tokokita_assets.errors import Fault
from tokokita_assets.lake.records import Build, Facts


@dataclass(frozen=True)
class Link:
    """A file that needs no copying: `draft` is already a second name for it."""

    draft: Path
    digest: str


@dataclass(frozen=True)
class Draft:
    """Files that are ready to publish, the main one first. None removes a file."""

    files: dict[Path, bytes | Link | None]
    facts: Facts


@dataclass(frozen=True)
class Refused:
    """The day's rows are known, but must not be published."""

    fault: Fault
    facts: Facts


@dataclass(frozen=True)
class Done:
    day: date
    build: Build
    skipped: bool
    upstream_digest: str | None = None


@dataclass(frozen=True)
class Failed:
    day: date
    fault: Fault


@dataclass(frozen=True)
class Held:
    """The stage has nothing to publish for the day, and that is no failure."""

    day: date
    state: Literal["provisional", "withdrawn"]
    message: str


Outcome = Done | Failed | Held
BEHIND = "behind"
