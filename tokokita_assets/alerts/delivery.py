"""Deliver the outbox. Each target has its own thread and its own worker, which is killed if it hangs."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import partial
from threading import Thread

from tokokita_assets.alerts.outbox import Message, Outbox, Receipt, Try, editing_outbox, log
from tokokita_assets.alerts.targets import Target, targets_of
from tokokita_assets.errors import usage_error
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.states import DayStates
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import TimedOut, Worker

SEND_LIMIT_S = 10
_FIRST_DELAY_S, _LONGEST_DELAY_S = 5, 120
_SUMMARY_PARTS, _KEPT_RECEIPTS = 5, 20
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


def send_with_limit(worker: Worker, url: str, message: Message) -> tuple[bool, str]:
    try:
        delivered, answer = worker.call(f"{_TRANSPORT}:send", url, message, timeout_s=SEND_LIMIT_S)
    except TimedOut:
        return False, f"no answer within {SEND_LIMIT_S} s"
    except Exception as error:
        return False, f"could not be sent ({type(error).__name__})"
    return delivered, answer


def deliver(
    home: Home, settings: Settings, *, now: bool = False, states: DayStates | None = None
) -> list[Thread]:
    """Start sending what is due, or with `now` all that is pending. `states` also calls the heartbeat."""
    outbox = Outbox.load(home)
    jobs: list[Callable[[], None]] = [
        partial(_drain, home, settings, target, now)
        for target in targets_of(settings)
        if _next_for(outbox, target, now)
    ]
    day, heartbeat = settings.yesterday(), settings.alerts.heartbeat_url
    if states and heartbeat and outbox.heartbeat_day != day and states[day].state == "up to date":
        jobs.append(partial(_beat, home, heartbeat.get_secret_value(), day))
    threads = [Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    return threads


def wait_for(threads: list[Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


def _next_for(outbox: Outbox, target: Target, now: bool) -> Message | None:
    """Messages go in order, so that "resolved" never overtakes its alert."""
    own = (message for message in outbox.messages if message.audience == target.audience)
    message = next((message for message in own if target.id not in message.sent_to), None)
    backing_off = message and target.id in message.tries and message.tries[target.id].next_at > time.time()
    return None if backing_off and not now else message


def _drain(home: Home, settings: Settings, target: Target, now: bool) -> None:
    everyone = {other.id for other in targets_of(settings, target.audience)}
    with lock(home, f"{target.audience}-{target.id}", wait=False) as ours, Worker() as worker:
        while ours and (message := _next_for(Outbox.load(home), target, now)):
            delivered, answer = send_with_limit(worker, target.url, message)
            with editing_outbox(home) as outbox:
                for stored in (stored for stored in outbox.messages if stored.key == message.key):
                    earlier = stored.tries.pop(target.id, None)
                    if delivered:
                        stored.sent_to.append(target.id)
                        receipt = Receipt(title=message.title, target=target.name)
                        outbox.receipts = [*outbox.receipts[-_KEPT_RECEIPTS:], receipt]
                    else:
                        count = earlier.count + 1 if earlier else 1
                        delay = min(_FIRST_DELAY_S * 2 ** min(count - 1, 10), _LONGEST_DELAY_S)
                        stored.tries[target.id] = Try(count=count, next_at=time.time() + delay, answer=answer)
                outbox.messages = [
                    stored
                    for stored in outbox.messages
                    if stored.audience != target.audience or not everyone <= set(stored.sent_to)
                ]
            if not delivered:
                log.warning("alert %s is kept for %s: %s", message.key, target.name, answer)
                return


def _beat(home: Home, url: str, day: date) -> None:
    with lock(home, "heartbeat", wait=False) as ours, Worker() as worker, suppress(Exception):
        due = ours and Outbox.load(home).heartbeat_day != day
        if due and worker.call(f"{_TRANSPORT}:ping", url, timeout_s=SEND_LIMIT_S):
            with editing_outbox(home) as outbox:
                outbox.heartbeat_day = day
