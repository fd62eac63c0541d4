"""`tokokita up`: Dagster's UI and daemon, as one service."""

import errno
import os
import signal
import socket
import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path

from tokokita_assets.alerts.delivery import wait_for
from tokokita_assets.alerts.outages import tell_outage
from tokokita_assets.alerts.wording import ui_url_file
from tokokita_assets.cli.alerting import SEND_WAIT_S, log_alerts_briefly
from tokokita_assets.cli.arguments import open_home
from tokokita_assets.cli.lines import say
from tokokita_assets.errors import Fault, PipelineError, UsageError, usage_error
from tokokita_assets.lake.files import make_folder, replace_file
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.lake.storage import cannot_write, instance_folder
from tokokita_assets.service.child import HOST, Assignment
from tokokita_assets.service.supervisor import Supervisor
from tokokita_assets.settings import Alerts, Settings
from tokokita_assets.timeouts import run_with_timeout

_CHECK_LIMIT_S = 3600


def serve(folder: Path | None, port: int, definitions: Path | None) -> None:
    log_alerts_briefly()
    # A background job ignores SIGINT. The runs would inherit that, and not hear Terminate.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        # Apart, so that the service does not carry Apprise and the ledger around for months.
        home, settings = run_with_timeout(_open_checked_home, folder, timeout_s=_CHECK_LIMIT_S)
    except UsageError as error:
        _tell_of_failed_start(Home.locate(folder), error.fault)
        raise
    with lock(home, "up", wait=False) as only_one:
        if not only_one:
            cause = f"`tokokita up` is already running on this home, at {ui_url_file(home).read_text()}"
            raise usage_error(cause, "use that one, or stop it first", str(home.root))
        os.environ["TOKOKITA_HOME"] = str(home.root)
        os.environ["DAGSTER_HOME"] = str(instance_folder(home))  # The children start in another folder.
        try:
            _supervise(home, settings, port, definitions and definitions.resolve())
        except UsageError as error:
            _tell_of_failed_start(home, error.fault)
            raise


def _open_checked_home(folder: Path | None) -> tuple[Home, Settings]:
    home, settings = open_home(folder, must_exist=False)
    make_folder(home.inbox)
    Snapshot.load(home)  # Refuses a newer format before anything starts.
    if fault := cannot_write(home):
        raise PipelineError(fault)
    return home, settings


def _supervise(home: Home, settings: Settings, port: int, definitions: Path | None) -> None:
    _check_port(port)
    url = f"http://{HOST}:{port}"
    replace_file(ui_url_file(home), url.encode())
    if not settings.alerts.targets:
        say("No alert target is set, so nobody will be notified of a failure. See docs/alerts.md.")
    # Not in the home, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="tokokita-") as private:
        supervisor = Supervisor(Assignment(home, settings, port, definitions, Path(private, "code")), _say)
        try:
            with suppress(KeyboardInterrupt):
                supervisor.run(
                    lambda: print(f"Dagster is at {url}, watching {home.inbox}. Ctrl-C stops it.", flush=True)
                )
        finally:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
            supervisor.stop()


def _say(text: str) -> None:
    with suppress(OSError):  # The log may be on the disk that is full.
        say(text)


def _check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        why = "is already in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise usage_error(f"port {port} {why}", "choose another with --port") from None


def _tell_of_failed_start(home: Home, fault: Fault) -> None:
    """After a reboot nobody reads the error, and systemd does not try again. Use what targets can be read."""
    if not ui_url_file(home).exists():  # It has never run here, so someone is watching.
        return
    alerts = Alerts()
    with suppress(OSError, ValueError, KeyError, TypeError):
        alerts = Alerts(urls=tomllib.loads(home.settings_file.read_text("utf-8-sig"))["alerts"]["urls"])
    wait_for(tell_outage(home, Settings(alerts=alerts), fault), SEND_WAIT_S)
