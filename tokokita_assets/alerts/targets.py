"""Who gets which messages."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tokokita_assets.alerts.outbox import Audience
from tokokita_assets.lake.files import fingerprint
from tokokita_assets.settings import Settings

SEND_LIMIT_S = 10


@dataclass(frozen=True)
class Answer:
    text: str
    kind: Literal["delivered", "refused", "error", "unreachable"]
    """A refusal is deliberate. An error may be the message's fault or an outage."""
    reached: tuple[str, ...] = ()

    @property
    def delivered(self) -> bool:
        return self.kind == "delivered"


@dataclass(frozen=True)
class Target:
    audience: Audience
    number: int
    setting: str
    url: str = field(repr=False)

    @cached_property
    def id(self) -> str:
        return fingerprint(self.url)[:8]

    @property
    def name(self) -> str:
        """The scheme is the only part of a URL that is never secret."""
        scheme = re.match(r"([a-zA-Z0-9]{2,16})://", self.url)
        kind = "target" if self.audience == "alerts" else "digest target"
        return f"{kind} {self.number}" + (f" ({scheme[1]})" if scheme else "")


def targets_of(settings: Settings, audience: Audience | None = None) -> list[Target]:
    in_file = {url.get_secret_value() for url in settings.alerts.urls}
    targets = [
        Target("alerts", number, "alerts.urls" if url in in_file else "TOKOKITA_ALERT_URLS", url)
        for number, url in enumerate(settings.alerts.targets, 1)
    ]
    digest_urls = dict.fromkeys(url.get_secret_value() for url in settings.digest.urls)
    targets += [Target("digest", number, "digest.urls", url) for number, url in enumerate(digest_urls, 1)]
    return [target for target in targets if audience in (None, target.audience)]
