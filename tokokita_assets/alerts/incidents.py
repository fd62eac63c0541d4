"""Compare what is wrong now with what has been told, and post the difference.

Alerts follow from stored state, not from events. So it does not matter who looks or how often:
a failure is told once, and one that happened while nobody was looking is still told.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import date

from tokokita_assets.alerts.outbox import Incident, Outbox, editing_outbox
from tokokita_assets.alerts.wording import DEADLINE, FILE_PREFIX, Problem, Wording
from tokokita_assets.errors import Fault
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.stage import GOLD, RAW
from tokokita_assets.lake.states import DayStates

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
        groups: dict[tuple[str, str], list[Problem]] = defaultdict(list)
        for problem in _problems(states, held):
            already_late = problem.fault.code.startswith("missing") and (problem.subject, DEADLINE) in told
            if (problem.subject, problem.fault.code) not in told and not already_late:
                groups[problem.stage, problem.fault.code].append(problem)
        for problems in groups.values():
            _open(outbox, wording, problems)
        if watch_deadline and (late := _missed_deadline(outbox, states, has_unread_news)):
            _open(outbox, wording, [late])
        _resolve(outbox, wording, states, held)
        return states


def _problems(states: DayStates, held: Collection[date]) -> Iterator[Problem]:
    for day in states.failures.keys() - held:
        if (failure := states[day].failure) and failure.kind == "failed" and failure.final:
            yield Problem(str(day), failure.stage, failure.fault, failure.attempts, failure.run_id)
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


def _missed_deadline(
    outbox: Outbox, states: DayStates, has_unread_news: Callable[[], bool]
) -> Problem | None:
    settings = states.snapshot.settings
    day = settings.yesterday()
    state = states[day]
    is_told = any(str(day) in incident.unresolved for incident in outbox.incidents)
    if (
        is_told
        or state.state == "up to date"
        or not settings.is_past(settings.deadline)
        or day < (settings.start_date or date(2024, 1, 1))
    ):
        outbox.late_since = None
        return None
    blocker = states.snapshot.blocker(day)
    if (state.needs_run and not state.failure and not blocker) or has_unread_news():
        outbox.late_since = outbox.late_since or time.time()
        if time.time() - outbox.late_since < _CATCH_UP_GRACE_S:
            return None
    outbox.late_since = None
    failure = state.failure
    why = (
        (failure and failure.fault)
        or blocker
        or Fault("", "its run has not finished", "look at the runs in the UI")
    )
    stage = failure.stage if failure else RAW.name if blocker else GOLD.name
    late = Fault(DEADLINE, why.cause, why.fix, why.file)
    return Problem(
        str(day), stage, late, failure.attempts if failure else None, failure.run_id if failure else None
    )


def _resolve(outbox: Outbox, wording: Wording, states: DayStates, held: Collection[date]) -> None:
    def persists(subject: str, code: str) -> bool:
        if subject.startswith(FILE_PREFIX):
            return subject.removeprefix(FILE_PREFIX) in states.snapshot.ledger.unread
        state = states[date.fromisoformat(subject)]
        if state.state == "up to date" or state.day in held:
            return state.needs_run or state.day in held
        file_was_taken_away = state.state in ("missing", "waiting") and not code.startswith(
            ("missing", DEADLINE)
        )
        return not file_was_taken_away

    for incident in outbox.incidents:
        incident.unresolved = [subject for subject in incident.unresolved if persists(subject, incident.code)]
    over = [incident for incident in outbox.incidents if not incident.unresolved]
    outbox.incidents = [incident for incident in outbox.incidents if incident.unresolved]
    if over:
        outbox.post(wording.resolved(over))
    if not states.snapshot.settings.alerts.targets:
        # Keep what still matters for `status` and for a target set later, and let old news go.
        untried = {message.key for message in outbox.messages if not message.tries and not message.sent_to}
        ended = {incident.key for incident in over}
        if over and ended <= untried:
            ended.add(outbox.messages[-1].key)
        still_open = {incident.key for incident in outbox.incidents}
        outbox.messages = [
            message
            for message in outbox.messages
            if message.key not in untried
            or message.key in still_open
            or (message.key not in ended and time.time() - message.at < _UNADDRESSED_NOTICE_S)
        ]
