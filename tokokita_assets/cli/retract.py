"""`tokokita retract`: withdraw a file's rows."""

import os
from pathlib import Path

from tokokita_assets.cli.arguments import open_home
from tokokita_assets.cli.lines import say
from tokokita_assets.cli.run import Command
from tokokita_assets.errors import usage_error
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.records import DayRecord, recorded_days
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import RAW
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.phrases import counted
from tokokita_assets.timeouts import WorkerPair


def retract_file(folder: Path | None, file: str) -> int:
    home, settings = open_home(folder)
    with WorkerPair() as worker:
        inbox = Inbox(home, settings, worker)
        listing = inbox.look()
        before = Snapshot(home, settings, inbox.read(listing))
        built = {day: DayRecord.load(home, day).builds.get(RAW.name) for day in recorded_days(home)}
        sources = {day: build.facts.deliveries for day, build in built.items() if build}
        known = {
            *before.ledger.deliveries,
            *before.ledger.unread,
            *(name for names in sources.values() for name in names),
        }
        name = _resolve(home, file, known)
        inbox.retract(name, listing)

        delivery = before.ledger.deliveries.get(name)
        parts = delivery.parts if delivery else []
        rows = sum(piece.rows for part in parts for piece in part.pieces.values())
        say(f"retracted {name}: {counted(rows, 'row')}")
        after = DayStates.load(home)
        contents = {part.content for part in parts if part.pieces}
        for copy in (part.name for part in after.snapshot.ledger.parts() if part.content in contents):
            say(f"note: {copy} is the same file, and still counts")
        days = [
            day
            for day in after.known_days
            if after[day].needs_run
            and (name in sources.get(day, ()) or before.day_inputs(day) != after.snapshot.day_inputs(day))
        ]
        return Command(home, settings, worker).run(days)


def _resolve(home: Home, file: str, known: set[str]) -> str:
    path = Path(file).expanduser()
    in_inbox = os.path.relpath(path.parent.resolve() / path.name, home.inbox.resolve())
    for name in (file, in_inbox, file.removeprefix("inbox/")):
        if name in known:
            return name
    namesakes = sorted(name for name in known if name.rpartition("/")[2] == file)
    if len(namesakes) == 1:
        return namesakes[0]
    if namesakes:
        raise usage_error("several files have this name", "give one of " + ", ".join(namesakes), file)
    raise usage_error("no such file was delivered", "give its path within the inbox", file)
