"""Where everything lives."""

import os
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Self

from tokokita_assets.settings import Settings, load_settings

_EARLIEST_GUESS = date(2024, 1, 1)


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def locate(cls, folder: str | os.PathLike[str] | None = None) -> Self:
        return cls(Path(folder or os.environ.get("TOKOKITA_HOME") or "data").expanduser().resolve())

    def load_settings(self) -> Settings:
        return load_settings(self.settings_file).delivered_from(self.first_day() or self._before_any_read())

    def _before_any_read(self) -> date | None:
        """Dagster's own commands can launch a day before anything has learnt which days the inbox holds."""
        has_unread_files = not self.index_file.exists() and any(map(Path.is_file, self.inbox.rglob("[!.]*")))
        return _EARLIEST_GUESS if has_unread_files else None

    def first_day(self) -> date | None:
        try:
            return date.fromisoformat(self.first_day_file.read_text())
        except (FileNotFoundError, ValueError):
            return None

    @cached_property
    def first_day_file(self) -> Path:
        """Apart from the ledger, so that loading the definitions stays quick and `up` can watch it."""
        return self.state / "first_day"

    @cached_property
    def settings_file(self) -> Path:
        return self.root / "tokokita.toml"

    @cached_property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @cached_property
    def intake(self) -> Path:
        return self.root / "intake"

    @cached_property
    def index_file(self) -> Path:
        return self.intake / "catalog.json"

    @cached_property
    def state(self) -> Path:
        return self.root / "state"

    @cached_property
    def dagster(self) -> Path:
        return self.root / "dagster"

    @cached_property
    def report_file(self) -> Path:
        return self.root / "report.html"

    @cached_property
    def journal(self) -> Path:
        return self.intake / "journal"

    @cached_property
    def incoming(self) -> Path:
        return self.intake / "incoming"

    @cached_property
    def format_1(self) -> Path:
        """What the upgrade from format 1 has carried over, kept as it was."""
        return self.intake / "format-1"

    def journal_entry(self, number: int) -> Path:
        return self.journal / f"{number:06}.json"

    def day_rows(self, day: date) -> Path:
        return self.intake / f"rows/{day}.parquet"

    def set_aside(self, day: date) -> Path:
        return self.root / f"set_aside/disisihkan_{day}.csv"

    def refused(self, day: date) -> Path:
        """The set-aside rows of a day that failed the quality gate."""
        return self.root / f"set_aside/ditolak_{day}.csv"

    def relative(self, path: Path) -> str:
        return str(path).removeprefix(f"{self.root}{os.sep}")
