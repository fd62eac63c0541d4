"""Celery's run launcher, made to depend on Redis only for handing a run over.

The stock one stops a run by killing its task, which counts as a failure, and raises for a run that it
did not launch. It also judges a run's health by a record in Redis, which a restart of Redis wipes.
"""

from typing import Any

import dagster as dg
from dagster._grpc.types import ExecuteRunArgs
from dagster._serdes import unpack_value
from dagster_celery.config import TASK_EXECUTE_JOB_NAME
from dagster_celery.launcher import CeleryRunLauncher
from kombu.exceptions import OperationalError

from tokokita_assets.defs.internals.launched_runs import cancel_if_unclaimed, execute_launched_run
from tokokita_assets.lake.home import Home


class ClusterRunLauncher(CeleryRunLauncher):  # type: ignore[misc]
    # A run's claim in the home shows whether it is alive.
    supports_check_run_worker_health = False

    def app_args(self) -> dict[str, Any]:
        return {**super().app_args(), "backend": None}

    def launch_run(self, context: Any) -> None:
        try:
            super().launch_run(context)
        except OperationalError:  # The run stays unclaimed, and so is launched again when Redis is back.
            self._instance.report_engine_event("Redis cannot be reached.", context.dagster_run)

    def terminate(self, run_id: str) -> bool:
        instance: dg.DagsterInstance = self._instance
        run = instance.get_run_by_id(run_id)
        if not run or run.is_finished:
            return False
        instance.report_run_canceling(run)
        cancel_if_unclaimed(instance, Home.locate(), run_id)
        return True

    def get_run_worker_debug_info(self, run: dg.DagsterRun, include_container_logs: bool = True) -> None:
        return None

    def has_waiting_tasks(self) -> bool:
        """Raises if Redis cannot be reached."""
        with self.celery.connection_for_read(connect_timeout=5) as connection:
            connection.ensure_connection(max_retries=0)
            return bool(connection.default_channel.queue_declare(self.default_queue).message_count)


def add_run_task(app: Any) -> None:
    def execute_job(execute_job_args_packed: Any) -> None:
        execute_launched_run(unpack_value(execute_job_args_packed, ExecuteRunArgs).run_id)

    app.task(name=TASK_EXECUTE_JOB_NAME, ignore_result=True, shared=False)(execute_job)
