"""`tokokita worker`: one Celery worker of a cluster."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tokokita_assets.cli.arguments import open_home
from tokokita_assets.defs.instance import open_instance
from tokokita_assets.errors import usage_error
from tokokita_assets.timeouts.group import GuardedProcess

_SHUTDOWN_S = 60


def work(folder: Path | None, concurrency: int) -> int:
    home, settings = open_home(folder)
    if not settings.cluster:
        raise usage_error(
            "there is no [cluster] table", "add one as docs/deployment.md shows", home.settings_file.name
        )
    open_instance(home, settings).dispose()
    command = [
        sys.executable,
        "-W",
        "ignore",
        "-m",
        "celery",
        "--quiet",
        "--app",
        "tokokita_assets.defs.celery_app",
        "worker",
    ]
    command += [
        "--hostname",
        f"tokokita-{os.getpid()}@{socket.gethostname()}",
        "--concurrency",
        str(concurrency),
    ]
    command += ["--loglevel", "warning", "--without-gossip", "--without-mingle"]
    celery = GuardedProcess(command, cwd=home.state)
    print(f"Worker for {home.root} started. Ctrl-C stops it.", flush=True)
    try:
        return celery.process.wait()
    except KeyboardInterrupt:
        celery.process.send_signal(signal.SIGTERM)  # Takes no more runs, and finishes those in hand.
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            celery.process.wait(_SHUTDOWN_S)
        return 0
    finally:
        celery.kill()
