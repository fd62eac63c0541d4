"""The one persistent Dagster instance, and the environment that makes every process use it."""

import os
import re
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from tokokita_assets.defs.internals.log_failures import stop_printing_log_failures
from tokokita_assets.errors import PipelineError, usage_error
from tokokita_assets.lake.files import replace_file
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import lock
from tokokita_assets.lake.storage import cannot_write, instance_folder
from tokokita_assets.settings import Cluster, Settings

_HEADING = "# Written by tokokita from tokokita.toml. Delete this line to take the file over.\n"
POSTGRES_VARIABLE, REDIS_VARIABLE = "TOKOKITA_POSTGRES_URL", "TOKOKITA_REDIS_URL"


def prepare_instance(home: Home, settings: Settings) -> Path:
    """Write the instance's configuration, and point this process and its children at it."""
    folder = instance_folder(home)
    os.environ |= {
        "DAGSTER_HOME": str(folder),
        "TOKOKITA_HOME": str(home.root),
        "DAGSTER_DISABLE_TELEMETRY": "1",
    }
    if cluster := settings.cluster:
        # By way of the environment, since the UI shows the instance's configuration.
        # The driver is named because SQLAlchemy's default is not the one that dagster-postgres installs.
        url = re.sub("^postgres(ql)?:", "postgresql+psycopg2:", cluster.postgres_url.get_secret_value())
        os.environ[POSTGRES_VARIABLE] = url
        os.environ[REDIS_VARIABLE] = cluster.redis_url.get_secret_value()
    else:  # Lets a run's planned events, one for each asset and day, be stored together.
        os.environ.setdefault("DAGSTER_EVENT_BATCH_SIZE", "1000")
    path = folder / "dagster.yaml"
    text = _HEADING + yaml.safe_dump(_configuration(folder, settings.cluster))
    with lock(home, "instance"):
        current = path.read_text() if path.exists() else ""
        is_ours = (
            current.startswith(_HEADING) if current else folder == home.dagster or not any(folder.glob("*"))
        )
        if is_ours and current != text:
            replace_file(path, text.encode())
    return folder


def open_instance(home: Home, settings: Settings) -> dg.DagsterInstance:
    if fault := cannot_write(home):  # Dagster would fail half way, with pages of tracebacks.
        raise PipelineError(fault)
    stop_printing_log_failures()
    folder = prepare_instance(home, settings)
    with lock(home, "instance"):  # Two processes must not create its tables at once.
        if not settings.cluster:
            return dg.DagsterInstance.from_config(str(folder))
        try:
            return dg.DagsterInstance.from_config(str(folder))
        except Exception as error:  # Its text may hold the password.
            cause = f"Dagster's storage in PostgreSQL could not be opened ({type(error).__name__})"
            raise usage_error(
                cause, "install the cluster extra, and check postgres_url and the server"
            ) from None


def _configuration(folder: Path, cluster: Cluster | None) -> dict[str, Any]:
    shared = {
        "telemetry": {"enabled": False},
        "python_logs": {"python_log_level": "INFO"},
        "nux": {"enabled": False},
        # Capturing output costs two more processes a run, and all that ours has to say is in its events.
        "compute_logs": {
            "module": "dagster._core.storage.noop_compute_log_manager",
            "class": "NoOpComputeLogManager",
        },
        "run_queue": {
            "max_concurrent_runs": 50 if cluster else 6,
            "dequeue_interval_seconds": 2,
            # A run that is launched while the code server is being restarted goes back into the queue.
            "max_user_code_failure_retries": 20,
            "user_code_failure_retry_delay": 3,
        },
        # A backstop for runs that never start. defs/supervision.py notices dead ones sooner.
        "run_monitoring": {
            "enabled": True,
            "start_timeout_seconds": 6 * 3600 if cluster else 180,
            "max_resume_run_attempts": 0,
        },
        "sensors": {"use_threads": True, "num_workers": 4},
        "retention": {
            "sensor": {"purge_after_days": {"skipped": 1, "failure": 30, "success": 90}},
            "schedule": {"purge_after_days": 90},
        },
    }
    if not cluster:
        event_log = {"base_dir": str(folder / "history" / "runs")}
        storages = "tokokita_assets.defs.internals.open_storage"
        return shared | {
            "run_storage": {
                "module": storages,
                "class": "OpenRunStorage",
                "config": {"base_dir": str(folder / "history")},
            },
            "schedule_storage": {
                "module": storages,
                "class": "OpenScheduleStorage",
                "config": {"base_dir": str(folder / "schedules")},
            },
            "event_log_storage": {
                "module": "tokokita_assets.defs.event_log",
                "class": "OpenSqliteEventLog",
                "config": event_log,
            },
        }
    redis = {"env": REDIS_VARIABLE}
    return shared | {
        "storage": {"postgres": {"postgres_url": {"env": POSTGRES_VARIABLE}}},
        # Whole runs go to the workers, so each keeps its in-process retries and its killable worker.
        "run_launcher": {
            "module": "tokokita_assets.defs.internals.celery_launcher",
            "class": "ClusterRunLauncher",
            "config": {"broker": redis, "backend": redis, "default_queue": "dagster"},
        },
    }
