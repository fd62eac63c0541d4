"""Compare what is wrong now with what has been told, and post the difference.

Alerts follow from stored state, not from events. So it does not matter who looks or how often:
a failure is told once, and one that happened while nobody was looking is still told.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import date

from tokokita_assets.alerts.digest import post_digest
from tokokita_assets.alerts.lateness import late_sources
from tokokita_assets.alerts.notices import post_news
from tokokita_assets.alerts.outbox import Incident, Message, Outbox, editing_outbox
from tokokita_assets.alerts.targets import targets_of
from tokokita_assets.alerts.wording import (
    DATABASE,
    DEADLINE,
    FILE_PREFIX,
    LATE,
    SETTINGS,
    SOURCE_PREFIX,
    Problem,
    Wording,
    days_among,
)
from tokokita_assets.database.record import DATABASE_ASSET, load_failure
from tokokita_assets.errors import Fault
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.snapshot import MISSING
from tokokita_assets.lake.stage import GOLD, RAW
from tokokita_assets.lake.states import DayStates
from tokokita_assets.settings import Settings

# After downtime the deadline has passed before catch-up has had its turn.
_CATCH_UP_GRACE_S = 600
_UNADDRESSED_NOTICE_S = 7 * 86_400


def review(
    home: Home,
    *,
    held: Collection[date] = (),
    watch_deadline: bool = False,
    has_unread_news: Callable[[], bool] = lambda: False,
) -> DayStates:
    """Post new and resolved incidents. `held` days are still being worked on, and wait for their verdict."""
    with editing_outbox(home) as outbox:
        states = DayStates.load(home)  # Under the lock, so that an old view cannot undo a newer one.
        wording = Wording(home, states.snapshot.settings)
        told = {(subject, incident.code) for incident in outbox.incidents for subject in incident.unresolved}
        overdue = {day for days in _told_late(outbox).values() for day in days}
        overdue.update(days_among(subject for subject, code in told if code == DEADLINE))
        groups: dict[tuple[str, str], list[Problem]] = defaultdict(list)
        for problem in _problems(states, held):
            is_known = problem.fault.code.startswith(MISSING) and overdue.issuperset(
                days_among([problem.subject])
            )
            if (problem.subject, problem.fault.code) not in told and not is_known:
                groups[problem.stage, problem.fault.code].append(problem)
        for problems in groups.values():
            _open(outbox, wording, problems)
        _resolve(outbox, wording, states, held)
        if watch_deadline:
            _watch_the_clock(outbox, wording, states, has_unread_news)
        done_with = post_news(outbox, wording, states, held)
        post_digest(outbox, states, held, has_unread_news)
    for path in done_with:
        path.unlink(missing_ok=True)
    return states


def tell_of_broken_settings(home: Home, last_good: Settings, fault: Fault) -> None:
    """The next review resolves it, since no review can run until the settings are mended."""
    with editing_outbox(home) as outbox:
        if not any(incident.code == fingerprint(fault.cause) for incident in outbox.incidents):
            message = Wording(home, last_good).notice("the pipeline cannot run", fault, episode=time.time())
            code = fingerprint(fault.cause)
            outbox.incidents.append(
                Incident(key=message.key, code=code, subjects=[SETTINGS], unresolved=[SETTINGS])
            )
            outbox.post(message)


def _problems(states: DayStates, held: Collection[date]) -> Iterator[Problem]:
    for day in filter(states.snapshot.settings.includes, states.failures.keys() - held):
        if (failure := states[day].failure) and failure.kind == "failed" and failure.final:
            yield Problem(str(day), failure.stage, failure.fault, failure.attempts, failure.run_id)
    if failed := load_failure(states.snapshot):
        yield Problem(DATABASE, DATABASE_ASSET, failed.fault, failed.attempts, failed.run_id)
    # A folder that cannot be listed is told of through the days that fail for it, if any do.
    blamed = {failure.fault.file for failure in states.failures.values()}
    for name, unread in states.snapshot.unread_without_day().items():
        if unread.final and not (
            unread.fault.file in blamed and (name.endswith("/") or unread.fault.transient)
        ):
            yield Problem(FILE_PREFIX + name, RAW.name, unread.fault, unread.attempts, unread.run_id)


def _open(outbox: Outbox, wording: Wording, problems: list[Problem]) -> None:
    problems.sort(key=lambda problem: problem.subject)
    message = wording.failure(problems, episode=time.time())
    subjects = [problem.subject for problem in problems]
    outbox.incidents.append(
        Incident(key=message.key, code=problems[0].fault.code, subjects=subjects, unresolved=subjects)
    )
    outbox.post(message)


def _told_late(outbox: Outbox) -> dict[str, set[date]]:
    told: dict[str, set[date]] = defaultdict(set)
    for incident in (incident for incident in outbox.incidents if incident.code == LATE):
        told[incident.subjects[0].removeprefix(SOURCE_PREFIX)].update(days_among(incident.subjects))
    return told


def _watch_the_clock(
    outbox: Outbox,
    wording: Wording,
    states: DayStates,
    has_unread_news: Callable[[], bool],
) -> None:
    told = {day for incident in outbox.incidents for day in days_among(incident.unresolved)}
    missed = _missed_deadline(states, told.union(*_told_late(outbox).values()))
    lacking = {
        day
        for it in outbox.incidents
        if it.code.startswith((MISSING, DEADLINE))
        for day in days_among(it.unresolved)
    }
    late = list(
        late_sources(
            states.snapshot, _told_late(outbox), {*lacking, *days_among([missed.subject] if missed else [])}
        )
    )
    if not missed and not late:
        outbox.late_since = None
        return
    state = states[states.snapshot.settings.yesterday()]
    is_next = missed and state.needs_run and not state.failure and states.snapshot.is_whole(state.day)
    if is_next or has_unread_news():
        outbox.late_since = min(outbox.late_since or time.time(), time.time())
        if time.time() - outbox.late_since < _CATCH_UP_GRACE_S:
            return
    outbox.late_since = None
    if missed:
        _open(outbox, wording, [missed])
    if late:
        message = wording.late(late, episode=time.time())
        for it in late:
            subjects = [SOURCE_PREFIX + it.source.name, *map(str, it.days)]
            outbox.incidents.append(
                Incident(key=message.key, code=LATE, subjects=subjects, unresolved=subjects[:1])
            )
        outbox.post(message)


def _missed_deadline(states: DayStates, told: Collection[date]) -> Problem | None:
    """With no deadline set, only a whole day can miss the default one. Others have a late source, or none."""
    snapshot, settings = states.snapshot, states.snapshot.settings
    day = settings.yesterday()
    state, failure, is_whole = states[day], states[day].failure, snapshot.is_whole(day)
    if day in told or state.state == "up to date" or not settings.is_past(settings.deadline):
        return None
    if not settings.includes(day) or not (is_whole or settings.has_deadline):
        return None
    unfinished = Fault("", "its run has not finished", "look at the runs in the UI")
    if not is_whole:
        unfinished = Fault("", f"it {snapshot.why_not_whole(day)}", "put the export in the inbox")
    blocker = snapshot.blocker(day)
    why = (failure and failure.fault) or blocker or unfinished
    stage = failure.stage if failure else RAW.name if blocker else GOLD.name
    missed = Fault(DEADLINE, why.cause, why.fix, why.file)
    return Problem(str(day), stage, missed, *((failure.attempts, failure.run_id) if failure else ()))


def _persists(states: DayStates, incident: Incident, subject: str, held: Collection[date]) -> bool:
    snapshot = states.snapshot
    if subject == SETTINGS:
        return False
    if subject == DATABASE:
        return bool(load_failure(snapshot))
    if subject.startswith(FILE_PREFIX):
        return subject.removeprefix(FILE_PREFIX) in snapshot.ledger.unread
    if subject.startswith(SOURCE_PREFIX):
        waiting = snapshot.waiting_days.get(subject.removeprefix(SOURCE_PREFIX), [])
        return not set(waiting).isdisjoint(days_among(incident.subjects))
    state, is_about_lacking = (
        states[date.fromisoformat(subject)],
        incident.code.startswith((MISSING, DEADLINE)),
    )
    if not snapshot.settings.includes(state.day):
        return False
    if state.day in held or state.state == "up to date":
        return state.day in held or state.needs_run
    file_was_taken_away = state.state in ("missing", "waiting", "withdrawn", "provisional")
    return is_about_lacking or not file_was_taken_away


def _resolve(outbox: Outbox, wording: Wording, states: DayStates, held: Collection[date]) -> None:
    for incident in outbox.incidents:
        incident.unresolved = [it for it in incident.unresolved if _persists(states, incident, it, held)]
    over = [incident for incident in outbox.incidents if not incident.unresolved]
    outbox.incidents = [incident for incident in outbox.incidents if incident.unresolved]
    if over:
        outbox.post(wording.resolved(over))
    still_open, ended = ({incident.key for incident in them} for them in (outbox.incidents, over))
    ended.update(message.key for message in outbox.messages[-1:] if over)

    def is_owed(message: Message) -> bool:
        if targets := targets_of(wording.settings, message.audience):
            return any(target.id not in message.sent_to for target in targets)
        # With no target, keep what still matters for `status` and for a target set later.
        is_recent = message.key not in ended and time.time() - message.at < _UNADDRESSED_NOTICE_S
        return not (message.tries or message.sent_to) and (message.key in still_open or is_recent)

    outbox.messages = list(filter(is_owed, outbox.messages))
