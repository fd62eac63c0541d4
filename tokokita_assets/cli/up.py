"""`tokokita up`: Dagster's UI and daemon, as one service."""

import errno
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import warnings
from contextlib import suppress
from pathlib import Path

import yaml

from tokokita_assets.alerts.wording import ui_url_file
from tokokita_assets.cli.arguments import open_home
from tokokita_assets.cli.lines import say
from tokokita_assets.defs.instance import open_instance
from tokokita_assets.defs.supervision import supervise
from tokokita_assets.errors import PipelineError, refusal, usage_error
from tokokita_assets.lake.files import make_folder, replace_file, stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.snapshot import Snapshot
from tokokita_assets.timeouts.group import GuardedProcess

# The UI has no login, so it is never offered to the network.
_HOST = "127.0.0.1"
_SHUTDOWN_S = 10


def serve(folder: Path | None, port: int, definitions: Path | None) -> int:
    home, settings = open_home(folder, must_exist=False)
    make_folder(home.inbox)
    Snapshot.load(home)  # Refuses a newer format before anything starts.
    warnings.simplefilter("ignore")
    with lock(home, "up", wait=False) as only_one:
        if not only_one:
            cause = f"`tokokita up` is already running on this home, at {ui_url_file(home).read_text()}"
            raise usage_error(cause, "use that one, or stop it first", str(home.root))
        _check_port(port)
        url = f"http://{_HOST}:{port}"
        replace_file(ui_url_file(home), url.encode())
        if not settings.alerts.targets:
            say("No alert target is set, so nobody will be notified of a failure. See docs/alerts.md.")
        with open_instance(home, settings) as instance:
            command = [sys.executable, "-m", "dagster", "dev", "--host", _HOST, "--port", str(port)]
            command += ["--workspace", str(_workspace(home, definitions))]
            command += ["--log-level", "warning", "--code-server-log-level", "warning"]
            # A background job ignores SIGINT. Dagster would inherit that, and not hear the request to stop.
            signal.signal(signal.SIGINT, signal.default_int_handler)
            dagster = GuardedProcess(command, cwd=home.state, env={"PYTHONWARNINGS": "ignore", **os.environ})
            try:
                _watch(home, dagster.process, url)
            except KeyboardInterrupt:
                for number in (signal.SIGINT, signal.SIGTERM):
                    signal.signal(number, signal.SIG_IGN)
                with suppress(PipelineError):
                    supervise(instance, home)
                _stop(dagster)
                with suppress(PipelineError):
                    supervise(instance, home, after_shutdown=True)
                return 0
            finally:
                dagster.kill()
    raise refusal("dagster", "Dagster stopped by itself", "read its messages above")


def _check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        why = "is already in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise usage_error(f"port {port} {why}", "choose another with --port") from None


def _workspace(home: Home, definitions: Path | None) -> Path:
    location = {"location_name": "tokokita"}
    if definitions:
        path = definitions.resolve()
        target = {
            "python_file": location | {"relative_path": str(path), "working_directory": str(path.parent)}
        }
    else:
        target = {"python_module": location | {"module_name": "tokokita_assets.definitions"}}
    workspace = home.state / "workspace.yaml"
    replace_file(workspace, yaml.safe_dump({"load_from": [target]}).encode())
    return workspace


def _watch(home: Home, process: "subprocess.Popen[bytes]", url: str) -> None:
    """Until Dagster ends: say when the UI is ready, and have it reload whenever the settings change."""
    loaded, ready = stamp_at(home.settings_file), False
    while process.poll() is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        if not ready and (ready := _graphql(url, "{ version }")):
            print(f"Dagster is at {url}, watching {home.inbox}. Ctrl-C stops it.", flush=True)
        if ready and (stamp := stamp_at(home.settings_file)) != loaded:
            loaded = stamp
            try:
                home.load_settings()
            except PipelineError as error:  # The loaded definitions stay, so that their sensor can alert.
                say(f"error: {error}")
            else:
                _graphql(url, "mutation { reloadWorkspace { __typename } }")


def _graphql(url: str, query: str) -> bool:
    request = urllib.request.Request(
        f"{url}/graphql", json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    )
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60).close()
    except OSError:
        return False
    return True


def _stop(dagster: GuardedProcess) -> None:
    dagster.process.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        dagster.process.wait(_SHUTDOWN_S)
    dagster.kill()
    time.sleep(0.5)  # The killed runs' claims come free as the kernel clears them away.
