"""Alerts from the command line, where there may be no daemon."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from tokokita_assets.alerts.delivery import deliver, send_with_limit, wait_for
from tokokita_assets.alerts.incidents import review
from tokokita_assets.alerts.outages import forget_outages, tell_outage
from tokokita_assets.alerts.outbox import Message, log
from tokokita_assets.alerts.targets import SEND_LIMIT_S, Answer, targets_of
from tokokita_assets.alerts.wording import Wording
from tokokita_assets.cli.arguments import open_home
from tokokita_assets.cli.lines import say
from tokokita_assets.errors import PipelineError, usage_error
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.states import DayStates
from tokokita_assets.lake.storage import cannot_write, storage_fault
from tokokita_assets.settings import Settings
from tokokita_assets.threads import in_background
from tokokita_assets.timeouts import Worker

# One target that hangs, and its worker's start.
SEND_WAIT_S = SEND_LIMIT_S + 5


def _log_first_line(record: logging.LogRecord) -> bool:
    """The command has printed each failure in full already."""
    say("alert: " + record.getMessage().partition("\n")[0].removeprefix("alert "))
    return False


def log_alerts_briefly() -> None:
    log.addFilter(_log_first_line)


def store_alerts(home: Home, *, watch_deadline: bool = False) -> DayStates:
    log_alerts_briefly()
    return review(
        home, held={day for claim in claims(home) for day in claim.days}, watch_deadline=watch_deadline
    )


def send_pending(home: Home, settings: Settings, states: DayStates, *, wait: bool = True) -> None:
    threads = deliver(home, settings, now=True, states=states)
    wait_for(threads, SEND_WAIT_S if wait else 0)


@contextmanager
def alerting_on_outage(folder: Path | None) -> Iterator[None]:
    """Turn a fault of the disk or of a database into one message and one alert."""
    home = Home.locate(folder)
    try:
        yield
    except Exception as error:
        if not (fault := storage_fault(error, home)):
            raise
        log_alerts_briefly()
        with suppress(OSError, PipelineError):
            wait_for(tell_outage(home, home.load_settings(), fault), SEND_WAIT_S)
        raise PipelineError(fault) from None
    if not cannot_write(home, try_it=False):
        forget_outages(home)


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
    for target, answer in zip(targets, answers, strict=True):
        print(f"{target.name}: {'' if answer.delivered else 'failed: '}{answer.text}")
    return int(not all(answer.delivered for answer in answers))


def _send(url: str, message: Message) -> Answer:
    with Worker() as worker:
        return send_with_limit(worker, url, message)
