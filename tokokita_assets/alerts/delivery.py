"""Deliver the outbox. Each target has its own thread and its own worker, which is killed if it hangs."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import partial
from threading import Thread

from tokokita_assets.alerts.outbox import Message, Outbox, Try, editing_outbox, log
from tokokita_assets.errors import usage_error
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.states import DayStates
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import TimedOut, Worker

SEND_LIMIT_S = 10
_FIRST_DELAY_S, _LONGEST_DELAY_S = 5, 120
_TRANSPORT = "tokokita_assets.alerts.transport"


def target_id(url: str) -> str:
    return fingerprint(url)[:8]


def target_name(number: int, url: str) -> str:
    """The scheme is the only part of a URL that is never secret."""
    scheme = re.match(r"([a-zA-Z0-9]{2,16})://", url)
    return f"target {number}" + (f" ({scheme[1]})" if scheme else "")


def check_targets(settings: Settings) -> None:
    if urls := settings.alerts.targets:
        from tokokita_assets.alerts.transport import first_bad_url

        if number := first_bad_url(urls):
            where = "alerts.urls" if number <= len(settings.alerts.urls) else "TOKOKITA_ALERT_URLS"
            cause = f"{where}: {target_name(number, urls[number - 1])} is not a valid Apprise URL"
            raise usage_error(cause, "correct it as docs/alerts.md shows")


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
    outbox, urls = Outbox.load(home), settings.alerts.targets
    jobs: list[Callable[[], None]] = [
        partial(_drain, home, urls, number, now)
        for number, url in enumerate(urls, 1)
        if _next_for(outbox, target_id(url), now)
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


def _next_for(outbox: Outbox, target: str, now: bool) -> Message | None:
    """Messages go in order, so that "resolved" never overtakes its alert."""
    message = next((message for message in outbox.messages if target not in message.sent_to), None)
    backing_off = message and target in message.tries and message.tries[target].next_at > time.time()
    return None if backing_off and not now else message


def _drain(home: Home, urls: list[str], number: int, now: bool) -> None:
    url = urls[number - 1]
    target, everyone = target_id(url), set(map(target_id, urls))
    with lock(home, f"target-{target}", wait=False) as ours, Worker() as worker:
        while ours and (message := _next_for(Outbox.load(home), target, now)):
            delivered, answer = send_with_limit(worker, url, message)
            with editing_outbox(home) as outbox:
                for stored in (stored for stored in outbox.messages if stored.key == message.key):
                    earlier = stored.tries.pop(target, None)
                    if delivered:
                        stored.sent_to.append(target)
                    else:
                        count = earlier.count + 1 if earlier else 1
                        delay = min(_FIRST_DELAY_S * 2 ** min(count - 1, 10), _LONGEST_DELAY_S)
                        stored.tries[target] = Try(count=count, next_at=time.time() + delay, answer=answer)
                outbox.messages = [
                    stored for stored in outbox.messages if not everyone <= set(stored.sent_to)
                ]
            if not delivered:
                log.warning("alert %s is kept for %s: %s", message.key, target_name(number, url), answer)
                return


def _beat(home: Home, url: str, day: date) -> None:
    with lock(home, "heartbeat", wait=False) as ours, Worker() as worker, suppress(Exception):
        due = ours and Outbox.load(home).heartbeat_day != day
        if due and worker.call(f"{_TRANSPORT}:ping", url, timeout_s=SEND_LIMIT_S):
            with editing_outbox(home) as outbox:
                outbox.heartbeat_day = day
