"""Publish a day's rows from the ledger as its raw file."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path

from tokokita_assets.errors import Fault, PipelineError
from tokokita_assets.lake.files import digest_at, draft_of, make_folder
from tokokita_assets.lake.parquet import to_parquet
from tokokita_assets.lake.records import DayRecord, Facts, Tally
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import Stage
from tokokita_assets.ledger.damage import damaged_rows
from tokokita_assets.ledger.day_files import no_rows, read_rows
from tokokita_assets.ledger.standing_rows import verdict_numbers
from tokokita_assets.stages.outcome import Draft, Link


def draft_raw(
    snapshot: Snapshot, stage: Stage, records: Mapping[date, DayRecord]
) -> dict[date, Draft | Fault]:
    def draft(day: date) -> Draft | Fault:
        try:
            content = _content(snapshot, stage, day)
        except PipelineError as error:
            return error.fault
        sources: dict[str, Tally] = {}
        for verdict in standing.verdicts if (standing := snapshot.ledger.standing.get(day)) else ():
            sources.setdefault(snapshot.ledger.source_of[verdict.table], Tally()).rows += verdict.rows
        return Draft(
            {stage.output(snapshot.home, day): content}, Facts(rows=snapshot.rows(day), sources=sources)
        )

    return {day: draft(day) for day in records}


def _content(snapshot: Snapshot, stage: Stage, day: date) -> bytes | Link:
    ledger, path = snapshot.ledger, snapshot.home.day_rows(day)
    damaged = PipelineError(damaged_rows(snapshot.home.relative(path)))
    if day in ledger.damaged:
        raise damaged
    if not ledger.holders(day):
        return to_parquet(no_rows())
    file = ledger.days[day]
    if snapshot.rows(day) == file.rows and (
        link := _linked(path, stage.output(snapshot.home, day), file.digest)
    ):
        return link
    # Some rows are retracted or replaced, or have come since the snapshot.
    table = read_rows(path, file)
    if table.num_rows == file.rows and digest_at(path) != file.digest:
        raise damaged
    counts = verdict_numbers(ledger, day, table["versi"].to_numpy()) >= 0
    return path.read_bytes() if counts.all() else to_parquet(table.filter(counts))


def _linked(stored: Path, raw: Path, digest: str) -> Link | None:
    """Raw is the ledger's own file under a second name, read-only so that nothing edits it by mistake."""
    draft = draft_of(raw)
    make_folder(raw.parent)
    draft.unlink(missing_ok=True)
    try:
        draft.hardlink_to(stored)
        draft.chmod(draft.stat().st_mode & ~0o222)
    except OSError:  # The file system has no hard links, or the file is missing.
        return None
    if digest_at(draft) == digest:
        return Link(draft, digest)
    draft.unlink()
    return None
