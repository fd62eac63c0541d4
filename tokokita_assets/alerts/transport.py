"""Hands secret URLs to libraries. Their logs and errors may quote a URL, so none is passed on."""

import logging
import re
import urllib.request
from collections.abc import Sequence

import apprise

from tokokita_assets.alerts.outbox import Message


def _silence() -> None:
    logger = logging.getLogger("apprise")
    logger.propagate = False
    logger.handlers = [logging.NullHandler()]


def first_bad_url(urls: Sequence[str]) -> int | None:
    """Its position, counted from 1."""
    _silence()
    return next((number for number, url in enumerate(urls, 1) if not apprise.Apprise().add(url)), None)


def send(url: str, message: Message) -> tuple[bool, str]:
    """Whether the message was delivered, and what the target answered."""
    _silence()
    target = apprise.Apprise()
    if not target.add(url):
        return False, "not a URL that Apprise understands"
    result = target.notify(
        message.body, message.title, message.tone, body_format="text", log_level=logging.WARNING
    )
    if result:
        return True, "delivered"
    said = " ".join(entry.message for entry in result.logs())
    if status := re.search(r"error=(\d{3})\b", said):
        return False, f"answered HTTP {status[1]}"
    return False, "could not connect, or got no answer" if "onnection" in said else "refused the message"


def ping(url: str) -> bool:
    try:
        urllib.request.urlopen(url, timeout=10).close()
    except (OSError, ValueError):
        return False
    return True
