"""Bring the database in step with the days' states, through a worker that is killed if it hangs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from tokokita_assets.database.record import LoadRecord, day_row, editing_record
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.states import DayState
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import Worker

_TABLES = "tokokita_assets.database.tables"
_LOOK_LIMIT_S = 15


class Loader:
    def __init__(self, home: Home, settings: Settings, worker: Worker) -> None:
        assert settings.database
        self._home, self._settings, self._worker = home, settings, worker
        self._target = (home, settings.database.url.get_secret_value())
        self._timeout_s = settings.policy.of("database").timeout_s

    def _refresh(self, record: LoadRecord, timeout_s: float) -> None:
        """The database has the last word on what it holds, since it may have been emptied or restored."""
        record.checked_at = time.time()
        record.versions = self._worker.call(f"{_TABLES}:stored_versions", *self._target, timeout_s=timeout_s)

    def answers(self) -> bool:
        """Take a quick look at what the database holds. Why it does not answer is for a run to tell."""
        with suppress(Exception), editing_record(self._home, self._settings, wait=False) as record:
            self._refresh(record, min(self._timeout_s, _LOOK_LIMIT_S))
            return True
        return False

    def load(
        self, record: LoadRecord, states: Sequence[DayState], *, force: bool
    ) -> Iterator[tuple[DayState, bool]]:
        """Yield each day once it is in the database, and whether it was there already. Stops at a failure."""
        self._refresh(record, self._timeout_s)
        behind = []
        for state in states:
            if force or record.versions.get(state.day) != day_row(state)["versi"]:
                behind.append(state)
            else:
                yield state, True
        if not behind:
            return
        self._worker.call(f"{_TABLES}:create_tables", *self._target, timeout_s=self._timeout_s)
        calls = [((state,), self._timeout_s) for state in behind]
        with closing(self._worker.each(f"{_TABLES}:replace_day", self._target, calls)) as outcomes:
            for state, outcome in zip(behind, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    raise outcome
                record.versions[state.day] = str(day_row(state)["versi"])
                yield state, False
