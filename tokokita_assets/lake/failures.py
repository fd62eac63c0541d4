"""How a day last failed."""

from datetime import date
from typing import Literal, Self

from tokokita_assets.errors import Fault
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.records import day_file, days_on_file
from tokokita_assets.lake.stored import Stored


class Failure(Stored):
    """Why a day's last run did not finish it.

    `failed` is the day's own failure, and `cancelled` a person's wish. An `interrupted` day did
    nothing wrong and is owed another run.
    """

    kind: Literal["failed", "cancelled", "interrupted"]
    stage: str
    fault: Fault
    inputs: str
    run_id: str
    at: float
    attempts: int = 1
    final: bool = True
    force: bool = False
    repeated: bool = False

    @classmethod
    def load(cls, home: Home, day: date) -> Self | None:
        return cls.read(day_file(home, "failures", day))

    @classmethod
    def load_all(cls, home: Home) -> dict[date, Self]:
        return {day: failure for day in days_on_file(home, "failures") if (failure := cls.load(home, day))}

    def save(self, home: Home, day: date) -> None:
        self.write(day_file(home, "failures", day), locked=False)

    @staticmethod
    def delete(home: Home, day: date) -> None:
        day_file(home, "failures", day).unlink(missing_ok=True)
