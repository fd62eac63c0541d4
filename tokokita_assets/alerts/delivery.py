"""Deliver the outbox. Each target has its own thread and its own worker, which is killed if it hangs."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from threading import Thread

from tokokita_assets.alerts.outbox import Message, Outbox, Receipt, Try, editing_outbox, log
from tokokita_assets.alerts.targets import SEND_LIMIT_S, Answer, Target, targets_of
from tokokita_assets.alerts.wording import Wording
from tokokita_assets.errors import Fault, usage_error
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.states import DayStates
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import TimedOut, Worker

_FIRST_DELAY_S, _LONGEST_DELAY_S = 5, 120
# A message that a working target has refused for this long is given up. An outage is waited out for ever.
_GIVE_UP_S = 86_400
_LONG_OUTAGE_S = 3600
# Even an unreachable target is offered the next message after this many tries, in case this one hangs it.
_BLOCKING_TRIES = 3
_SUMMARY_PARTS, _KEPT_RECEIPTS = 5, 20
_THREAD_NAME = "alert delivery"
_TRANSPORT = "tokokita_assets.alerts.transport"


def check_targets(settings: Settings) -> None:
    if targets := targets_of(settings):
        from tokokita_assets.alerts.transport import first_bad_url

        if number := first_bad_url([target.url for target in targets]):
            bad = targets[number - 1]
            cause = f"{bad.setting}: {bad.name} is not a valid Apprise URL"
            raise usage_error(cause, "correct it as docs/alerts.md shows")


def waiting_for(message: Message, settings: Settings) -> dict[str, str]:
    """The targets that have not taken the message, each with its last answer."""
    return {
        target.name: tried.answer if (tried := message.tries.get(target.id)) else "not tried yet"
        for target in targets_of(settings, message.audience)
        if target.id not in message.sent_to
    }


def delivery_summary(home: Home, settings: Settings, since: float) -> str:
    """One line on what was sent after the time `since`, and what is refused or waiting."""
    outbox = Outbox.load(home)
    parts = [f'Sent "{sent.title}" to {sent.target}.' for sent in outbox.receipts if sent.at >= since]
    for message in outbox.messages:
        answers = [f"{name}: {answer}" for name, answer in waiting_for(message, settings).items()]
        parts.append(f'"{message.title}" is waiting ({"; ".join(answers) or "no target is set"}).')
    more = [f"And {len(parts) - _SUMMARY_PARTS} more."] if len(parts) > _SUMMARY_PARTS else []
    return " ".join(parts[:_SUMMARY_PARTS] + more) or "No message is waiting."


def send_with_limit(worker: Worker, url: str, message: Message, reached: Sequence[str] = ()) -> Answer:
    try:
        recipients = worker.call(f"{_TRANSPORT}:count_recipients", url, timeout_s=SEND_LIMIT_S)
        # The socket's own timeout comes first. This one is for a target that trickles.
        limit_s = recipients * (SEND_LIMIT_S + 2)
        answer: Answer = worker.call(f"{_TRANSPORT}:send", url, message, reached, timeout_s=limit_s)
    except TimedOut:
        return Answer(f"no answer within {SEND_LIMIT_S} s", "unreachable")
    except Exception as error:
        return Answer(f"could not be sent ({type(error).__name__})", "error")
    return answer


def deliver(
    home: Home, settings: Settings, *, now: bool = False, states: DayStates | None = None
) -> list[Thread]:
    """Start sending what is due, or with `now` all that is pending. `states` also calls the heartbeat."""
    outbox = Outbox.load(home)
    jobs: list[Callable[[], None]] = [
        partial(_drain, home, settings, target)
        for target in targets_of(settings)
        if any(now or _is_due(message, target) for message in _pending(outbox, target))
    ]
    day, heartbeat = settings.yesterday(), settings.alerts.heartbeat_url
    if states and heartbeat and outbox.heartbeat_day != day and states[day].state == "up to date":
        jobs.append(partial(_beat, home, heartbeat.get_secret_value(), day))
    for job in jobs:
        Thread(target=job, name=_THREAD_NAME, daemon=True).start()
    # One from an earlier call may hold a target's lock, and then it is the one that sends.
    return [thread for thread in threading.enumerate() if thread.name == _THREAD_NAME]


def wait_for(threads: list[Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


def _pending(outbox: Outbox, target: Target) -> list[Message]:
    return [
        message
        for message in outbox.messages
        if message.audience == target.audience and target.id not in message.sent_to
    ]


def _is_due(message: Message, target: Target) -> bool:
    tried = message.tries.get(target.id)
    # A longer wait than any that is ever set means that the clock was put back.
    return not tried or not 0 < tried.next_at - time.time() <= _LONGEST_DELAY_S


def _drain(home: Home, settings: Settings, target: Target) -> None:
    """Offer the target its messages, oldest first, so that "resolved" follows its alert."""
    offered: set[str] = set()
    # With no room to record a delivery, the message would be sent again and again. It waits instead.
    with (
        suppress(OSError),
        lock(home, f"{target.audience}-{target.id}", wait=False) as ours,
        Worker() as worker,
    ):
        while ours and (message := _begin_try(home, target, offered)):
            offered.add(message.key)
            tried = message.tries[target.id]
            answer = send_with_limit(worker, target.url, message, tried.reached)
            with editing_outbox(home) as outbox:
                _record(outbox, target, message, answer)
                _tell_the_others(outbox, Wording(home, settings), target, message, answer)
                _drop_finished(outbox, settings, target)
            if not answer.delivered:
                log.warning("alert %s is kept for %s: %s", message.key, target.name, answer.text)
            if answer.kind == "unreachable" and tried.count <= _BLOCKING_TRIES:
                return


def _begin_try(home: Home, target: Target, offered: set[str]) -> Message | None:
    with editing_outbox(home) as outbox:
        pending = [message for message in _pending(outbox, target) if message.key not in offered]
        if not pending:
            return None
        tried = pending[0].tries.setdefault(target.id, Try(count=0, next_at=0, answer="no answer yet"))
        tried.count += 1
        _back_off(tried)
        return pending[0]


def _back_off(tried: Try) -> None:
    tried.next_at = time.time() + min(_FIRST_DELAY_S * 2 ** min(tried.count - 1, 10), _LONGEST_DELAY_S)


def _record(outbox: Outbox, target: Target, sent: Message, answer: Answer) -> None:
    if answer.delivered:
        outbox.receipts = [*outbox.receipts[-_KEPT_RECEIPTS:], Receipt(title=sent.title, target=target.name)]
    pending = _pending(outbox, target)
    position = next((index for index, message in enumerate(pending) if message.key == sent.key), None)
    if position is None:
        return
    message, tried = pending[position], pending[position].tries[target.id]
    if not answer.delivered:
        tried.answer, tried.reached = answer.text, sorted({*tried.reached, *answer.reached})
        tried.singled_out |= bool(tried.reached)
        _back_off(tried)
        for later in pending[position + 1 :] if answer.kind == "unreachable" else ():
            later.tries.setdefault(
                target.id, Try(count=0, next_at=0, answer=answer.text)
            ).next_at = tried.next_at
        return
    _tick_off(message, target)
    for passed in pending[:position]:
        if message.tone == "success" and passed.key in message.body:
            _tick_off(passed, target)  # After its resolution, an alert would only mislead.
        elif target.id in passed.tries:
            passed.tries[target.id].singled_out = True


def _tick_off(message: Message, target: Target) -> None:
    message.tries.pop(target.id, None)
    message.sent_to.append(target.id)


def _tell_the_others(outbox: Outbox, wording: Wording, target: Target, sent: Message, answer: Answer) -> None:
    if not any(other.id != target.id for other in targets_of(wording.settings, "alerts")):
        return
    for message in _pending(outbox, target):
        tried = message.tries.get(target.id)
        is_refused = message.key == sent.key and answer.kind == "refused"
        if tried and (is_refused or tried.singled_out or time.time() - tried.since > _LONG_OUTAGE_S):
            fix = f"check its URL and recipients in {target.setting}"
            notice = wording.notice(
                f"{target.name} does not take its messages",
                Fault("target", f"At the last try: {tried.answer}", fix),
            )
            notice.tone, notice.sent_to = "warning", [target.id]
            outbox.post_once(notice)
            return


def _drop_finished(outbox: Outbox, settings: Settings, target: Target) -> None:
    for message in _pending(outbox, target):
        tried = message.tries.get(target.id)
        if tried and tried.singled_out and time.time() - tried.since > _GIVE_UP_S:
            _tick_off(message, target)
    everyone = {other.id for other in targets_of(settings, target.audience)}
    outbox.messages = [
        message
        for message in outbox.messages
        if message.audience != target.audience or not everyone <= set(message.sent_to)
    ]


def _beat(home: Home, url: str, day: date) -> None:
    with lock(home, "heartbeat", wait=False) as ours, Worker() as worker, suppress(Exception):
        due = ours and Outbox.load(home).heartbeat_day != day
        if due and worker.call(f"{_TRANSPORT}:ping", url, timeout_s=SEND_LIMIT_S):
            with editing_outbox(home) as outbox:
                outbox.heartbeat_day = day
