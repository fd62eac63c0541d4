"""The last step of `tokokita run`: load the database, once gold is built and told of."""

import uuid
from datetime import date
from typing import TYPE_CHECKING

from tokokita_assets.cli.alerting import send_pending, store_alerts
from tokokita_assets.cli.lines import say
from tokokita_assets.database.loading import Loader
from tokokita_assets.database.record import LOAD_DATABASE, LoadRecord, days_for_run
from tokokita_assets.lake.locks import claim
from tokokita_assets.lake.schedule import NextRun, claimed_days
from tokokita_assets.lake.states import DayStates
from tokokita_assets.phrases import counted, day_list

if TYPE_CHECKING:
    from tokokita_assets.cli.run import Command


def load_database(command: "Command", forced: list[date]) -> bool:
    """Whether the database is in step afterwards. The `forced` days are loaded even if they are there."""
    home, states = command.home, DayStates.load(command.home, read_files=True)
    settings = states.snapshot.settings
    Loader(home, settings, command.worker).answers()
    record = LoadRecord.load(home, settings)
    behind = sorted({*record.days_behind(states), *forced} - claimed_days(home))
    if not behind and not record.failure:
        return True
    command.launcher.load_definitions(settings)
    # The claim names no day, so that a backoff keeps nobody from building one.
    with claim(home, name := f"command-{uuid.uuid4().hex}"):
        run = NextRun(days_for_run(settings, behind), force=bool(forced), job=LOAD_DATABASE)
        command.launcher.execute([run], name)
    after = LoadRecord.load(home, settings)
    left = [
        day
        for day in after.days_behind(states)
        if day in behind and after.versions.get(day) == record.versions.get(day)
    ]
    if after.failure:
        say(f"database: failed after {counted(after.failure.attempts, 'attempt')}: {after.failure.fault}")
    elif left:
        say(f"database: the run ended before it had loaded {day_list(left)}; its log is in the UI")
    else:
        say(f"database: loaded {counted(len(behind), 'day')}")
    send_pending(home, settings, store_alerts(home))
    return not (after.failure or left)
