"""Settle Dagster's record of runs around a stop. A worker does it, since the supervisor has no Dagster."""

import warnings

from tokokita_assets.defs.instance import open_instance
from tokokita_assets.defs.internals.launched_runs import requeue_lost_launches
from tokokita_assets.defs.supervision import supervise
from tokokita_assets.lake.home import Home
from tokokita_assets.settings import Settings


def settle_runs(home: Home, settings: Settings, were_stopped: bool) -> None:
    warnings.simplefilter("ignore")
    with open_instance(home, settings) as instance:
        if were_stopped and not settings.cluster:
            requeue_lost_launches(instance, home, after_s=0)
        supervise(instance, home, after_shutdown=were_stopped)
