"""The Celery application that `tokokita worker` runs."""

import os

from dagster_celery.make_app import make_app

from tokokita_assets.defs.instance import REDIS_VARIABLE
from tokokita_assets.defs.internals.celery_launcher import add_run_task

app = make_app({"broker": os.environ[REDIS_VARIABLE], "backend": os.environ[REDIS_VARIABLE]})
app.conf.update(
    task_default_queue="dagster",
    # A run takes a new process, and so the settings as they now are.
    worker_max_tasks_per_child=1,
    # A busy worker must not hoard ranges that another could start.
    worker_prefetch_multiplier=1,
    worker_disable_prefetch=True,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # A run at work needs no Redis.
    worker_cancel_long_running_tasks_on_connection_loss=False,
)
add_run_task(app)
