"""The Celery application that `tokokita worker` runs."""

import os

from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_execute_job_task

from tokokita_assets.defs.instance import REDIS_VARIABLE

app = make_app({"broker": os.environ[REDIS_VARIABLE], "backend": os.environ[REDIS_VARIABLE]})
app.conf.update(
    task_default_queue="dagster",
    # A run takes a new process, and so the settings as they now are.
    worker_max_tasks_per_child=1,
    # A busy worker must not hoard ranges that another could start.
    worker_prefetch_multiplier=1,
    worker_disable_prefetch=True,
    broker_connection_retry_on_startup=True,
)
execute_job = create_execute_job_task(app)
