"""`tokokita run --dry-run`: say what a run would do, and leave the home as it is."""

import json
import shutil
import tempfile
from datetime import date
from pathlib import Path

from tokokita_assets.cli.arguments import from_first_day
from tokokita_assets.cli.lines import printable, say
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.ledger.journal import usable_index
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import WorkerPair


def show_dry_run(
    home: Home, settings: Settings, days: list[date] | None, *, force: bool, as_json: bool, by_month: bool
) -> int:
    states = DayStates(Snapshot(home, settings, _catalog_after_reading(home, settings)), read_files=True)
    days = from_first_day(days, states) if days and by_month else days
    for day in days or states.days_to_run():
        state, blocker = states[day], states.snapshot.blocker(day)
        if states.snapshot.is_withdrawn(day, state.record):
            action, reason = "withdraw", "no file covers it any more"
        elif blocker:
            action, reason = "wait" if blocker.transient else "fail", str(blocker)
        elif not states.snapshot.is_whole(day):
            action, reason = "stay provisional", states.snapshot.why_not_whole(day)
        else:
            action = "build" if force or state.needs_run else "skip"
            reason = "forced" if force and not state.needs_run else state.state
        line = {
            "day": str(day),
            "status": "provisional" if "provisional" in action else f"would_{action}",
            "reason": reason,
        }
        print(json.dumps(line) if as_json else printable(f"[{day}] would {action}: {reason}"))
    for unread in states.snapshot.unread_without_day().values():
        say(f"unread: {unread.fault}")
    return 0


def _catalog_after_reading(home: Home, settings: Settings) -> Ledger:
    """Only reading a file tells its days, so new files are read into a scratch home."""
    ledger = usable_index(home, settings)
    with WorkerPair() as worker:
        inbox = Inbox(home, settings, worker)
        listing = inbox.look()
        if ledger and not inbox.changed(listing, ledger) and not inbox.needs_upkeep(listing, ledger):
            return ledger
        with tempfile.TemporaryDirectory() as folder:
            scratch = Home(Path(folder))
            if home.intake.exists():
                shutil.copytree(
                    home.intake, scratch.intake, copy_function=lambda old, new: Path(new).symlink_to(old)
                )
            scratch.inbox.symlink_to(home.inbox)
            return Inbox(scratch, settings, worker).read(listing)
