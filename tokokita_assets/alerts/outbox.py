"""Open incidents and the messages not yet delivered, stored as one document so that they change together."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field

from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.stored import Stored

Tone = Literal["failure", "warning", "success", "info"]
Audience = Literal["alerts", "digest"]
log = logging.getLogger("tokokita.alerts")
_REMEMBERED_NOTICES = 200


class Try(BaseModel):
    count: int
    next_at: float
    answer: str
    since: float = Field(default_factory=time.time)
    reached: list[str] = Field(default_factory=list)
    """Digests of those of the target's recipients who have the message."""
    singled_out: bool = False
    """The target works, but not for this message or not for all its recipients."""


class Message(BaseModel):
    key: str
    tone: Tone
    title: str
    body: str
    audience: Audience = "alerts"
    """Whether it goes to the alert targets or to `[digest] urls`."""
    at: float = Field(default_factory=time.time)
    sent_to: list[str] = Field(default_factory=list)
    """Targets are known by a digest, since their URLs are secret."""
    tries: dict[str, Try] = Field(default_factory=dict)


class Receipt(BaseModel):
    title: str
    target: str
    at: float = Field(default_factory=time.time)


class Incident(BaseModel):
    key: str
    code: str
    subjects: list[str]
    """Days in ISO form, and `file:` names."""
    unresolved: list[str]


class SentDigest(BaseModel):
    day: date
    at: float
    provisional: list[date] = Field(default_factory=list)


class Outbox(Stored):
    incidents: list[Incident] = Field(default_factory=list)
    messages: list[Message] = Field(default_factory=list)
    noticed: list[str] = Field(default_factory=list)
    receipts: list[Receipt] = Field(default_factory=list)
    late_since: float | None = None
    heartbeat_day: date | None = None
    digest: SentDigest | None = None

    @classmethod
    def load(cls, home: Home) -> Self:
        return cls.read(_path(home)) or cls()

    def post(self, message: Message) -> None:
        if message.audience == "alerts":
            log.warning("%s\n%s", message.title, message.body)
        self.messages.append(message)

    def post_once(self, message: Message) -> None:
        if message.key not in self.noticed:
            self.noticed = [*self.noticed[-_REMEMBERED_NOTICES:], message.key]
            self.post(message)


@contextmanager
def editing_outbox(home: Home) -> Iterator[Outbox]:
    with lock(home, "alerts"):
        outbox = Outbox.load(home)
        before = outbox.model_dump_json()
        yield outbox
        if outbox.model_dump_json() != before:
            outbox.write(_path(home))


def post_once(home: Home, message: Message) -> None:
    """For news that has no end to wait for. A key that was posted before is dropped."""
    with editing_outbox(home) as outbox:
        outbox.post_once(message)


def _path(home: Home) -> Path:
    return home.state / "alerts.json"
