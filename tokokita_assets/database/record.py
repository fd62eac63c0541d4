"""What the database was last seen to hold, so that deciding whether to load needs no connection."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN
from tokokita_assets.lake.states import DayState, DayStates
from tokokita_assets.lake.stored import Stored
from tokokita_assets.questions.period import Period, is_counted, row_facts
from tokokita_assets.settings import Settings

DATABASE_ASSET, LOAD_DATABASE = "database_sales", "load_database"
DEDUCTION_COLUMNS = {
    "nilai_batal": "cancelled",
    "nilai_belum_bayar": "unpaid",
    "nilai_retur": "returned",
    "nilai_ditolak": "rejected",
}
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 15, 3600


def record_file(home: Home) -> Path:
    return home.state / "database.json"


class LoadFailure(BaseModel):
    fault: Fault
    attempts: int
    run_id: str
    at: float = Field(default_factory=time.time)
    runs: int = 1
    """How many runs in a row have failed."""

    @property
    def is_worth_another_run(self) -> bool:
        return bool(time.time() - self.at > min(_FIRST_PAUSE_S * 2 ** (self.runs - 1), _LONGEST_PAUSE_S))


class LoadRecord(Stored):
    target: str = ""
    """A digest of the URL, which is secret."""
    versions: dict[date, str] = Field(default_factory=dict)
    checked_at: float = 0
    failure: LoadFailure | None = None

    @classmethod
    def load(cls, home: Home, settings: Settings) -> Self:
        """A new URL starts empty. Its failure stays until a load works, so that the alert stays open."""
        if not settings.database:
            return cls()
        record = cls.read(record_file(home)) or cls()
        target = fingerprint(settings.database.url.get_secret_value())
        if record.target == target:
            return record
        return cls(target=target, failure=record.failure and record.failure.model_copy(update={"at": 0}))

    def days_behind(self, states: DayStates) -> list[date]:
        days = sorted({*states.known_days, *self.versions})
        return [day for day in days if self.versions.get(day) != day_row(states[day])["versi"]]


@contextmanager
def editing_record(home: Home, settings: Settings, *, wait: bool = True) -> Iterator[LoadRecord]:
    """Also keeps a second load from running beside the first. Without `wait`, that is a BlockingIOError."""
    with lock(home, "database", wait=wait) as is_ours:
        if not is_ours:
            raise BlockingIOError
        record = LoadRecord.load(home, settings)
        try:
            yield record
        finally:
            record.write(record_file(home), durable=False)


def load_failure(snapshot: Snapshot) -> LoadFailure | None:
    return LoadRecord.load(snapshot.home, snapshot.settings).failure


def days_for_run(settings: Settings, behind: Sequence[date]) -> list[date]:
    """A run must name partitions. Days outside them, as when the first day is withdrawn, go with any run."""
    return [day for day in behind if is_partition(settings, day)] or [settings.first_day]


def is_partition(settings: Settings, day: date) -> bool:
    return settings.first_day <= day <= settings.yesterday()


def day_row(state: DayState) -> dict[str, object]:
    """The day's row in `hari`. `versi` changes whenever the row or the day's lines do."""
    day, facts, is_provisional = Period([state]), row_facts(state), state.state == "provisional"
    row: dict[str, object] = {
        "tanggal": state.day,
        "status": state.state,
        "jumlah_pesanan": day.orders,
        "omzet": day.revenue,
        "omzet_sementara": state.revenue_so_far if is_provisional else None,
        "menunggu": ", ".join(state.waits_for) if is_provisional else None,
        **{name: facts and getattr(facts, f"{step}_amount") for name, step in DEDUCTION_COLUMNS.items()},
        "jumlah_revisi": len(state.record.restatements),
    }
    lines = state.record.builds[CLEAN.name].digest if is_counted(state) else None
    return row | {"versi": fingerprint([str(value) for value in row.values()], lines)}
