"""Hands secret URLs to libraries. Their logs and errors may quote a URL, so none is passed on."""

import logging
import re
import urllib.request
from collections.abc import Sequence
from typing import Any

import apprise
from apprise.conversion import convert_between

from tokokita_assets.alerts.fitting import fitted
from tokokita_assets.alerts.outbox import Message
from tokokita_assets.alerts.targets import SEND_LIMIT_S, Answer
from tokokita_assets.lake.files import fingerprint

# For the marks that a service puts around the title when it joins it to the body.
_TITLE_MARKS = 16


def _silence() -> None:
    logger = logging.getLogger("apprise")
    logger.propagate = False
    logger.handlers = [logging.NullHandler()]


def first_bad_url(urls: Sequence[str]) -> int | None:
    """Its position, counted from 1."""
    _silence()
    return next((number for number, url in enumerate(urls, 1) if not apprise.Apprise().add(url)), None)


def count_recipients(url: str) -> int:
    _silence()
    service = apprise.Apprise.instantiate(url)
    return 1 if service is None else max(len(service), 1)


def send(url: str, message: Message, reached: Sequence[str] = ()) -> Answer:
    """`reached` are the recipients who have the message already, as an earlier answer gave them."""
    _silence()
    service = apprise.Apprise.instantiate(url)
    if service is None:
        return Answer("not a URL that Apprise understands", "refused")
    for option, name in (("cto", "socket_connect_timeout"), ("rto", "socket_read_timeout")):
        if not re.search(f"[?&]{option}=", url):
            setattr(service, name, SEND_LIMIT_S)
    body, have_it = message.body, set(reached)
    if service.overflow_mode != apprise.OverflowMode.SPLIT:
        body = _fit_to(service, message)
        _skip_recipients(service, have_it)
    target = apprise.Apprise()
    target.add(service)
    result = target.notify(body, message.title, message.tone, body_format="text", log_level=logging.WARNING)
    if result:
        return Answer("delivered", "delivered")
    said = " ".join(entry.message for entry in result.logs())
    status = re.search(r"error=(\d{3})\b", said)
    if have_it:
        detail = f" (HTTP {status[1]})" if status else ""
        return Answer(f"reached only some of its recipients{detail}", "refused", tuple(sorted(have_it)))
    if status:
        if status[1] in ("408", "429"):
            return Answer(f"answered HTTP {status[1]}", "unreachable")
        return Answer(f"answered HTTP {status[1]}", "refused" if status[1] < "500" else "error")
    if "onnection" in said:
        return Answer("could not connect, or got no answer", "unreachable")
    return Answer("refused the message", "error")


def _fit_to(service: Any, message: Message) -> str:
    def size(text: str) -> int:
        # Escapes take room too.
        text = convert_between("text", service.resolve_format("text"), text)  # type: ignore[no-untyped-call]
        return len(text.encode()) if service.maxlen_in_bytes else len(text)

    if service.overflow_mode == apprise.OverflowMode.ATTACH or service.body_maxlen <= 0:
        return message.body
    service.overflow_mode = apprise.OverflowMode.TRUNCATE  # In case the service adds more.
    shares_room = service.title_maxlen <= 0 or service.overflow_amalgamate_title
    room = service.body_maxlen - (size(message.title) + _TITLE_MARKS if shares_room else 0)
    return fitted(message.body, room, size) or "."


def _skip_recipients(service: Any, have_it: set[str]) -> None:
    """Apprise tracks recipients only between its own retries. These two hooks extend that to ours."""

    def mark_delivered(key: object, per_message: bool = False) -> None:
        have_it.add(fingerprint(key)[:8])

    def is_delivered(key: object, per_message: bool = False) -> bool:
        return fingerprint(key)[:8] in have_it

    service.mark_delivered, service.is_delivered = mark_delivered, is_delivered


def ping(url: str) -> bool:
    try:
        urllib.request.urlopen(url, timeout=SEND_LIMIT_S).close()
    except (OSError, ValueError):
        return False
    return True
