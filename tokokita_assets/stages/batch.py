"""Build and publish a batch of days under their locks. This runs in a worker."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import lru_cache

from tokokita_assets.errors import Fault, fault_of
from tokokita_assets.lake.files import draft_of, stamp_at, sync_folders
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock_days
from tokokita_assets.lake.news import News, leave_news
from tokokita_assets.lake.records import Build, DayRecord, Facts
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.stage import CLEAN, GOLD_STAGES, RAW, STAGES, Stage
from tokokita_assets.lake.withdrawal import remove_outputs
from tokokita_assets.phrases import money
from tokokita_assets.stages.clean import draft_clean
from tokokita_assets.stages.gold import draft_gold
from tokokita_assets.stages.outcome import BEHIND, Done, Draft, Failed, Held, Outcome, Refused
from tokokita_assets.stages.publishing import publish
from tokokita_assets.stages.raw import draft_raw
from tokokita_assets.stages.restatements import restatement
from tokokita_assets.threads import DISK_THREADS, in_parallel

Drafter = Callable[[Snapshot, Stage, Mapping[date, DayRecord]], Mapping[date, Draft | Refused | Fault]]
_NOTEWORTHY_SHARE = 10


def build_batch(home: Home, stage: Stage, force: bool, days: Sequence[date]) -> list[Outcome] | Fault:
    """Each day's outcome, or one fault if the batch as a whole could not be worked through."""
    try:
        with lock_days(home, days):
            # Loaded under the locks, so that an older view can never be published over a newer one.
            snapshot = _snapshot(
                home, stamp_at(home.settings_file), stamp_at(home.index_file), time.time() // 600
            )
            return _build(snapshot, stage, days, force)
    except Exception as error:
        return fault_of(error)


@lru_cache(maxsize=1)
def _snapshot(home: Home, *versions: object) -> Snapshot:
    return Snapshot.load(home)


def _build(snapshot: Snapshot, stage: Stage, days: Sequence[date], force: bool) -> list[Outcome]:
    started, home = time.monotonic(), snapshot.home
    outcomes: list[Outcome] = []
    todo: dict[date, DayRecord] = {}
    for day in days:
        record = DayRecord.load(home, day)
        if outcome := _without_building(snapshot, stage, day, record):
            outcomes.append(outcome)
        elif not force and _is_current(snapshot, stage, day, record):
            outcomes.append(_done(stage, day, record, skipped=True))
        else:
            todo[day] = record
    if not todo:
        return outcomes

    drafter: Drafter = draft_raw if stage == RAW else draft_clean if stage == CLEAN else draft_gold
    ready: dict[date, Draft] = {}
    for day, draft in drafter(snapshot, stage, todo).items():
        if isinstance(draft, Draft):
            ready[day] = draft
            if stage == CLEAN and snapshot.is_whole(day):
                _note_figure(home, day, todo[day], draft)
            continue
        if isinstance(draft, Refused) and _contradicts(draft.facts, todo[day]):
            _drop(home, day, todo[day], GOLD_STAGES)
        outcomes.append(Failed(day, draft.fault if isinstance(draft, Refused) else draft))
    outputs = in_parallel(
        lambda day: publish(home, ready[day], todo[day].builds.get(stage.name), force),
        ready,
        threads=DISK_THREADS,
    )
    sync_folders((home.root / name).parent for written in outputs for name in written)

    seconds = (time.monotonic() - started) / len(todo)
    for (day, draft), written in zip(ready.items(), outputs, strict=True):
        record = todo[day]
        deliveries = [live.delivery for live in snapshot.tables(day)] if stage == RAW else []
        record.withdrawn = False
        record.builds[stage.name] = Build(
            inputs=snapshot.inputs(stage, day, record),
            outputs=written,
            facts=draft.facts,
            # Reading a file is under raw's time limit too, and is most of its work.
            seconds=seconds + max((delivery.seconds for delivery in deliveries), default=0),
            at=time.time(),
            deliveries={delivery.content: delivery.name for delivery in deliveries},
        )
        record.save(home, day)
        if draft.facts.unknown_statuses:
            leave_news(home, News(kind="unknown_status", day=day))
        outcomes.append(_done(stage, day, record, skipped=False))
    return outcomes


def _without_building(snapshot: Snapshot, stage: Stage, day: date, record: DayRecord) -> Failed | Held | None:
    """The outcome of a day that the stage cannot or should not build."""
    if name := snapshot.forgotten_delivery(record):
        cause = "the day has rows from this file, but intake/ no longer knows it"
        fix = "put the file back in the inbox, restore intake/, or retract the file"
        return Failed(day, Fault("forgotten", cause, fix, name))
    if snapshot.is_withdrawn(day, record):
        record.withdrawn = True
        _drop(snapshot.home, day, record, list(STAGES.values()))
    if record.withdrawn and not snapshot.is_delivered(day):
        return Held(day, "withdrawn", "Withdrawn: no file covers the day any more.")
    if blocker := snapshot.blocker_for_attempt(day):
        return Failed(
            day, blocker if stage == RAW else Fault(blocker.code, blocker.cause, blocker.fix, blocker.file)
        )
    earlier = stage.upstream
    while earlier:
        if not snapshot.is_current(earlier, day, record, read_files=True):
            cause = f"{earlier.name} is missing or out of date"
            return Failed(day, Fault(BEHIND, cause, f"materialize {earlier.name} first"))
        earlier = earlier.upstream
    if stage in GOLD_STAGES and not snapshot.is_whole(day):
        _drop(snapshot.home, day, record, GOLD_STAGES)
        so_far = money(record.builds[CLEAN.name].facts.revenue, snapshot.settings.currency)
        return Held(day, "provisional", f"Provisional: {so_far} so far; {snapshot.why_not_whole(day)}.")
    return None


def _drop(home: Home, day: date, record: DayRecord, stages: Sequence[Stage]) -> None:
    remove_outputs(home, day, stages)
    record.figure = record.last_figure
    if [record.builds.pop(stage.name) for stage in stages if stage.name in record.builds]:
        record.save(home, day)


def _contradicts(failed: Facts, record: DayRecord) -> bool:
    """Whether rows that failed show the earlier gold to be wrong, and are no mere spoiled copy."""
    if CLEAN.name not in record.builds:
        return True
    earlier = record.builds[CLEAN.name].facts
    return (
        failed.revenue + failed.rejected_amount > earlier.revenue + earlier.rejected_amount
        or failed.cancelled_amount + failed.returned_amount
        > earlier.cancelled_amount + earlier.returned_amount
        or not failed.sources.keys() <= earlier.sources.keys()
    )


def _note_figure(home: Home, day: date, record: DayRecord, draft: Draft) -> None:
    before, after, path = record.last_figure, draft.facts.revenue, CLEAN.output(home, day)
    record.figure = after
    if before is not None and before != after and isinstance(rows := draft.files[path], bytes):
        record.restatements.append(found := restatement(path, rows, before, after))
        if abs(after - before - found.explained) * _NOTEWORTHY_SHARE > abs(before):
            leave_news(home, News(kind="restated", day=day))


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


def _done(stage: Stage, day: date, record: DayRecord, *, skipped: bool) -> Done:
    return Done(
        day,
        record.builds[stage.name],
        skipped,
        upstream_digest=record.builds[stage.upstream.name].digest if stage.upstream else None,
    )
