"""How a day last failed."""

import time
from datetime import date
from typing import Literal, Self

from pydantic import Field

from tokokita_assets.errors import Fault
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.records import day_file, days_on_file
from tokokita_assets.lake.stage import RAW
from tokokita_assets.lake.stored import Stored

Kind = Literal["failed", "cancelled", "interrupted"]
# These befall a run, and say nothing about its days.
RUN_DIED, RUN_FAILED, CANCELLED, INTERRUPTED = "run_died", "run_failed", "cancelled", "interrupted"


class Failure(Stored):
    """Why a day's last run did not finish it.

    `failed` is the day's own failure, and `cancelled` a person's wish. An `interrupted` day did
    nothing wrong and is owed another run.
    """

    kind: Kind
    stage: str
    fault: Fault
    inputs: str
    run_id: str
    at: float = Field(default_factory=time.time)
    attempts: int = 1
    final: bool = True
    force: bool = False
    repeated: bool = False

    @property
    def is_of_whole_run(self) -> bool:
        return self.fault.code in (RUN_DIED, RUN_FAILED, CANCELLED, INTERRUPTED)

    @classmethod
    def load(cls, home: Home, day: date) -> Self | None:
        return cls.read(day_file(home, "failures", day))

    @classmethod
    def load_all(cls, home: Home) -> dict[date, Self]:
        return {day: failure for day in days_on_file(home, "failures") if (failure := cls.load(home, day))}

    def save(self, home: Home, day: date) -> None:
        """Store it, unless the day's earlier failure says more."""
        earlier = self.load(home, day)
        if earlier and earlier._says_more_than(self):
            return
        self.repeated = bool(earlier and earlier.kind == "failed" and earlier.fault.code == self.fault.code)
        self.write(day_file(home, "failures", day), locked=False)

    def _says_more_than(self, later: Self) -> bool:
        if self.run_id == later.run_id and later.is_of_whole_run:
            return self.final
        if (self.kind, self.final, self.inputs) != ("failed", True, later.inputs):
            return False
        if later.kind == "interrupted":
            return True
        if later.is_of_whole_run:
            return not self.fault.transient
        # A later stage that was run alone only repeats what stopped an earlier one.
        return later.stage not in (RAW.name, self.stage) and later.fault.code == self.fault.code

    @staticmethod
    def delete(home: Home, day: date) -> None:
        day_file(home, "failures", day).unlink(missing_ok=True)
