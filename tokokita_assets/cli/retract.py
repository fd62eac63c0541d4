"""`tokokita retract`: withdraw a file's rows, bring them back, or drop the orders that it lacks."""

import os
import re
from datetime import date
from pathlib import Path
from typing import Literal

from tokokita_assets.cli.arguments import open_home
from tokokita_assets.cli.lines import say
from tokokita_assets.cli.run import Command
from tokokita_assets.errors import PipelineError, usage_error
from tokokita_assets.lake.files import digest_at, fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.records import DayRecord, recorded_days
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import RAW
from tokokita_assets.lake.states import DayStates
from tokokita_assets.ledger import retractions
from tokokita_assets.ledger.day_files import read_rows
from tokokita_assets.ledger.inbox import Inbox
from tokokita_assets.ledger.index import Ledger
from tokokita_assets.ledger.journal import LOCK, load_ledger
from tokokita_assets.phrases import counted, day_list
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import WorkerPair

Action = Literal["retract", "undo", "missing"]
_DAY_ROWS = re.compile(r"(?:^|/)intake/rows/(\d{4}-\d\d-\d\d)\.parquet$")


def retract_file(folder: Path | None, file: str, action: Action) -> int:
    home, settings = open_home(folder)
    with WorkerPair() as worker:
        inbox = Inbox(home, settings, worker)
        listing = inbox.look()
        before = Snapshot(home, settings, inbox.read(listing))
        if match := _DAY_ROWS.search(file):
            day = date.fromisoformat(match[1])
            _refuse_if_whole(before, day, file)
            inbox.mend(listing, [day], at_any_loss=True)
            say(f"set {file} aside in intake/damaged/; the day is read again from the inbox")
        else:
            with lock(home, LOCK):
                _change(home, settings, load_ledger(home, settings, locked=True), file, action)
        inbox.read(listing)
        after = DayStates.load(home)
        days = [
            day
            for day in after.known_days
            if after[day].needs_run
            and (
                before.day_inputs(day) != after.snapshot.day_inputs(day)
                or before.forgotten_delivery(after[day].record)
            )
        ]
        return Command(home, settings, worker).run(days)


def _change(home: Home, settings: Settings, ledger: Ledger, file: str, action: Action) -> None:
    contents = _contents(home, ledger, retracted_first=action == "undo")
    name = _resolve(home, file, set(contents))
    content = contents[name]
    deliveries = [delivery for delivery in ledger.deliveries.values() if delivery.content == content]
    if action == "undo":
        if content not in ledger.retractions:
            raise usage_error("it is not retracted", "`tokokita status` lists the files that are", name)
        retractions.undo(home, settings, ledger, content)
        say(f"brought back {name}")
    elif action == "missing":
        saves = [it for last in deliveries[-1:] for it in (last, *retractions.earlier_saves(ledger, last))]
        if not (lacking := next((delivery for delivery in saves if delivery.missing), None)):
            raise usage_error("it lacks no order that it held before", "nothing needs dropping", name)
        retractions.drop_missing(home, settings, ledger, lacking)
        say(f"dropped {counted(len(lacking.missing), 'order')} that {name} no longer holds")
    else:
        retractions.retract(home, settings, ledger, name, content)
        days = {day for delivery in deliveries for table in delivery.tables for day in table.held}
        say(f"retracted {name}" + (f", which has rows for {day_list(days)}" if days else ""))
        earlier = {it.id for delivery in deliveries for it in retractions.earlier_saves(ledger, delivery)}
        if left := {day for live in ledger.live if live.delivery.id in earlier for day in live.held}:
            say(f"note: earlier exports named {name} still count, for {day_list(left)}")
        elif earlier:
            say(f"note: nothing remains from earlier exports named {name}")


def _contents(home: Home, ledger: Ledger, *, retracted_first: bool) -> dict[str, str]:
    """What each name stands for. Of several saves under it, the newest that the action applies to."""
    contents: dict[str, str] = {}
    for day in recorded_days(home):  # The ledger may have been lost.
        raw = DayRecord.load(home, day).builds.get(RAW.name)
        contents |= {name: content for content, name in raw.deliveries.items()} if raw else {}
    contents |= {delivery.name: delivery.content for delivery in ledger.deliveries.values()}
    contents |= {name: seen.content for name, seen in ledger.files.items() if seen.content}
    if retracted_first:
        return contents | {retraction.name: content for content, retraction in ledger.retractions.items()}
    live = {
        table.delivery.name: table.delivery.content
        for table in sorted(ledger.live, key=lambda it: it.delivery.seen_at)
    }
    contents |= {name: content for name, content in live.items() if contents[name] in ledger.retractions}
    return contents | {name: it.content or fingerprint(name, it.stamp) for name, it in ledger.unread.items()}


def _refuse_if_whole(snapshot: Snapshot, day: date, file: str) -> None:
    path, known = snapshot.home.day_rows(day), snapshot.ledger.days.get(day)
    try:
        is_whole = (
            not known or read_rows(path, known).num_rows > known.rows or digest_at(path) == known.digest
        )
    except PipelineError:
        is_whole = False
    if is_whole:
        raise usage_error("it is not damaged", "retract the export whose rows should go", file)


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
