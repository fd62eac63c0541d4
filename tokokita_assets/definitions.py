"""The code location: wiring only."""

import dagster as dg

from tokokita_assets.defs.assets import daily_assets
from tokokita_assets.defs.catch_up import catch_up_sensor
from tokokita_assets.defs.checks import daily_checks
from tokokita_assets.defs.database import database_definitions
from tokokita_assets.defs.jobs import build_days_job, nightly_schedule, read_inbox_job
from tokokita_assets.defs.pipeline import PIPELINE, PipelineResource, Workplace
from tokokita_assets.defs.sensors import alert_sensors, report_sensor
from tokokita_assets.defs.watch import InboxWatch
from tokokita_assets.lake.home import Home
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import WorkerPair


def build_definitions(
    home: Home | None = None, settings: Settings | None = None, worker: WorkerPair | None = None
) -> dg.Definitions:
    """`settings` gives the partitions, policies and schedule. Runs use `worker` if one is already warm."""
    home = home or Home.locate()
    settings = settings or home.load_settings()
    build_days, read_inbox = build_days_job(home), read_inbox_job(home, settings)
    watch = InboxWatch(home)
    pipeline = dg.Definitions(
        assets=daily_assets(settings),
        asset_checks=daily_checks(home),
        jobs=[build_days, read_inbox],
        schedules=[nightly_schedule(watch, settings, build_days)],
        sensors=[
            catch_up_sensor(watch, settings, [build_days, read_inbox]),
            *alert_sensors(watch, settings),
            report_sensor(home),
        ],
        resources={PIPELINE: PipelineResource(workplace=Workplace(home, worker))},
        # The work is in a killable worker already; a process for each step would only add seconds.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(pipeline, database_definitions(home, settings))


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions()
