"""Build and publish a batch of days under their locks. This runs in a worker."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import lru_cache

from tokokita_assets.errors import Fault, fault_of
from tokokita_assets.lake.files import digest_of, draft_of, replace_file, stamp_at, sync_folders
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock, lock_days
from tokokita_assets.lake.parquet import refuse_newer_parquet
from tokokita_assets.lake.records import Build, DayRecord, Output
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN, RAW, STAGES, Stage
from tokokita_assets.stages.clean import draft_clean
from tokokita_assets.stages.gold import draft_gold, preview
from tokokita_assets.stages.outcome import BEHIND, WITHDRAWN, Done, Draft, Failed, Refused
from tokokita_assets.stages.raw import draft_raw
from tokokita_assets.threads import in_parallel

Drafter = Callable[[Snapshot, Stage, Mapping[date, DayRecord]], Mapping[date, Draft | Refused | Fault]]


def build_batch(home: Home, stage: Stage, force: bool, days: Sequence[date]) -> list[Done | Failed] | Fault:
    """Each day's outcome, or one fault if the batch as a whole could not be worked through."""
    try:
        with lock_days(home, days), lock(home, "pieces", shared=True):
            # Loaded under the locks, so that an older view can never be published over a newer one.
            snapshot = _plan(home, stamp_at(home.settings_file), stamp_at(home.index_file))
            return _build(snapshot, stage, days, force)
    except Exception as error:
        return fault_of(error)


@lru_cache(maxsize=1)
def _plan(home: Home, *stamps: str | None) -> Snapshot:
    return Snapshot.load(home)


def _build(snapshot: Snapshot, stage: Stage, days: Sequence[date], force: bool) -> list[Done | Failed]:
    started = time.monotonic()
    outcomes: list[Done | Failed] = []
    todo: dict[date, DayRecord] = {}
    for day in days:
        record = DayRecord.load(snapshot.home, day)
        if obstacle := _obstacle(snapshot, stage, day, record):
            outcomes.append(Failed(day, obstacle))
        elif not force and _is_current(snapshot, stage, day, record):
            outcomes.append(_done(snapshot.home, stage, day, record, skipped=True))
        else:
            todo[day] = record
    if not todo:
        return outcomes

    drafter: Drafter = draft_raw if stage == RAW else draft_clean if stage == CLEAN else draft_gold
    drafts = drafter(snapshot, stage, todo)
    ready = {day: draft for day, draft in drafts.items() if isinstance(draft, Draft)}
    outcomes += [Failed(day, fault) for day, fault in drafts.items() if isinstance(fault, Fault)]
    outcomes += [Failed(day, draft.fault) for day, draft in drafts.items() if isinstance(draft, Refused)]
    outputs = in_parallel(
        lambda day: _publish(snapshot.home, ready[day], todo[day].builds.get(stage.name), force), ready
    )
    sync_folders((snapshot.home.root / name).parent for written in outputs for name in written)

    seconds = (time.monotonic() - started) / len(todo)
    for (day, draft), written in zip(ready.items(), outputs, strict=True):
        record = todo[day]
        inputs = snapshot.inputs(stage, day, record)
        # Reading a file is under raw's time limit too, and is most of its work.
        reading = max(
            (snapshot.ledger.deliveries[name].seconds for name in draft.facts.deliveries), default=0
        )
        record.builds[stage.name] = Build(
            inputs=inputs, outputs=written, facts=draft.facts, seconds=seconds + reading, at=time.time()
        )
        record.save(snapshot.home, day)
        outcomes.append(_done(snapshot.home, stage, day, record, skipped=False))
    return outcomes


def _obstacle(snapshot: Snapshot, stage: Stage, day: date, record: DayRecord) -> Fault | None:
    if name := snapshot.forgotten_delivery(record):
        cause = "the day has rows from this file, but intake/ no longer knows it"
        return Fault(
            "forgotten", cause, "put the file back in the inbox, restore intake/, or retract the file", name
        )
    if stage == RAW and snapshot.is_withdrawn(day, record):
        _withdraw(snapshot.home, day)
        cause = "no file covers the day any more, so its outputs were withdrawn"
        return Fault(WITHDRAWN, cause, "put an export that covers it in inbox/")
    if blocker := snapshot.blocker_for_attempt(day):
        return blocker if stage == RAW else Fault(blocker.code, blocker.cause, blocker.fix, blocker.file)
    earlier = stage.upstream
    while earlier:
        if not snapshot.is_current(earlier, day, record, read_files=True):
            return Fault(
                BEHIND, f"{earlier.name} is missing or out of date", f"materialize {earlier.name} first"
            )
        earlier = earlier.upstream
    return None


def _is_current(snapshot: Snapshot, stage: Stage, day: date, record: DayRecord) -> bool:
    if stage.name not in record.builds:
        return False
    stamps = record.builds[stage.name].model_copy(deep=True)
    if not snapshot.is_current(stage, day, record, read_files=True):
        return False
    for name in record.builds[stage.name].outputs:
        draft_of(snapshot.home.root / name).unlink(missing_ok=True)
    if stage == CLEAN:  # Rows that failed the gate may have been changed back.
        snapshot.home.refused(day).unlink(missing_ok=True)
    if record.builds[stage.name] != stamps:  # Touched or restored: remember that the files are whole.
        record.save(snapshot.home, day)
    return True


def _publish(home: Home, draft: Draft, earlier: Build | None, force: bool) -> dict[str, Output]:
    outputs = {}
    for path, data in draft.files.items():
        name, stamp = home.relative(path), stamp_at(path)
        if data is None:
            if stamp:
                path.unlink()
            continue
        digest = digest_of(data)
        recorded = earlier.outputs.get(name) if earlier else None
        if stamp and path.suffix == ".parquet" and (not recorded or recorded.stamp != stamp):
            refuse_newer_parquet(path)
        if force or not recorded or (recorded.digest, recorded.stamp) != (digest, stamp):
            replace_file(path, data)
        outputs[name] = Output(digest=digest, stamp=stamp_at(path) or "")
    return outputs


def _withdraw(home: Home, day: date) -> None:
    paths = [stage.output(home, day) for stage in reversed(STAGES.values())]
    present = [path for path in (*paths, home.set_aside(day), home.refused(day)) if path.exists()]
    for path in present:
        path.unlink()
    sync_folders(path.parent for path in present)
    DayRecord.delete(home, day)


def _done(home: Home, stage: Stage, day: date, record: DayRecord, *, skipped: bool) -> Done:
    return Done(
        day,
        record.builds[stage.name],
        skipped,
        upstream_digest=record.builds[stage.upstream.name].digest if stage.upstream else None,
        preview=preview(stage.output(home, day)) if stage.grouped_by else "",
    )
