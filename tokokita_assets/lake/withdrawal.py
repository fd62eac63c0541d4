"""Take away outputs that can no longer be vouched for."""

from collections.abc import Iterable
from datetime import date

from tokokita_assets.lake.files import sync_folders
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock_days
from tokokita_assets.lake.records import DayRecord, recorded_days
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN, GOLD_STAGES, Stage


def remove_outputs(home: Home, day: date, stages: Iterable[Stage]) -> None:
    """Under the day's lock."""
    stages = list(stages)
    paths = [stage.output(home, day) for stage in reversed(stages)]
    paths += [home.set_aside(day), home.refused(day)] if CLEAN in stages else []
    present = [path for path in paths if path.exists()]
    for path in present:
        path.unlink()
    sync_folders(path.parent for path in present)


def withdraw_partial_gold(snapshot: Snapshot) -> None:
    """A new file can show that a day was not whole. Its gold goes at once, whichever days are being run."""
    home = snapshot.home

    def is_partial(snapshot: Snapshot, day: date) -> bool:
        return (
            snapshot.is_due(day)
            and (not snapshot.is_whole(day) or snapshot.doubt(day) is not None)
            and any(stage.output(home, day).exists() for stage in GOLD_STAGES)
            and not snapshot.forgotten_delivery(DayRecord.load(home, day))
        )

    if days := [day for day in recorded_days(home) if is_partial(snapshot, day)]:
        with lock_days(home, days):
            snapshot = Snapshot.load(home)
            for day in (day for day in days if is_partial(snapshot, day)):
                remove_outputs(home, day, GOLD_STAGES)
