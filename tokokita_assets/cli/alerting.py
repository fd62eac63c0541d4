"""Alerts from the command line, where there may be no daemon."""

import logging
from functools import partial
from pathlib import Path

from tokokita_assets.alerts.delivery import SEND_LIMIT_S, deliver, send_with_limit, wait_for
from tokokita_assets.alerts.incidents import review
from tokokita_assets.alerts.outbox import Message, log
from tokokita_assets.alerts.targets import targets_of
from tokokita_assets.alerts.wording import Wording
from tokokita_assets.cli.arguments import open_home
from tokokita_assets.cli.lines import say
from tokokita_assets.errors import usage_error
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.states import DayStates
from tokokita_assets.settings import Settings
from tokokita_assets.threads import in_background
from tokokita_assets.timeouts import Worker


def _log_first_line(record: logging.LogRecord) -> bool:
    """The command has printed each failure in full already."""
    say("alert: " + record.getMessage().partition("\n")[0].removeprefix("alert "))
    return False


def store_alerts(home: Home, *, watch_deadline: bool = False) -> DayStates:
    log.addFilter(_log_first_line)
    return review(
        home, held={day for claim in claims(home) for day in claim.days}, watch_deadline=watch_deadline
    )


def send_pending(home: Home, settings: Settings, states: DayStates, *, wait: bool = True) -> None:
    threads = deliver(home, settings, now=True, states=states)
    wait_for(threads, SEND_LIMIT_S + 3 if wait else 0)


def send_test_alert(folder: Path | None) -> int:
    home, settings = open_home(folder, must_exist=False)
    targets = targets_of(settings, "alerts")
    if not targets:
        raise usage_error(
            "no alert target is set", "add urls under [alerts] in tokokita.toml, or set TOKOKITA_ALERT_URLS"
        )
    message = Wording(home, settings).test()
    sending = [in_background(partial(_send, target.url, message)) for target in targets]
    answers = [future.result() for future in sending]
    for target, (delivered, answer) in zip(targets, answers, strict=True):
        print(f"{target.name}: {answer if delivered else 'failed: ' + answer}")
    return int(not all(delivered for delivered, _ in answers))


def _send(url: str, message: Message) -> tuple[bool, str]:
    with Worker() as worker:
        return send_with_limit(worker, url, message)
