"""Real Dagster runs, in this process, on the shop's persistent instance."""

from datetime import date

import dagster as dg

from tokokita_assets.definitions import build_definitions
from tokokita_assets.defs.pipeline import force_config
from tokokita_assets.defs.runs import range_tags

RAW, CLEAN, GOLD = "raw_orders", "clean_orders", "gold_daily_summary"
SUMMARIES = [GOLD, "gold_daily_by_product", "gold_daily_by_source"]
_STEP_EVENTS = {
    "STEP_START": "start",
    "STEP_RESTARTED": "start",
    "STEP_UP_FOR_RETRY": "retry",
    "STEP_SUCCESS": "ok",
    "STEP_FAILURE": "failed",
}


def trace(instance, run_id):
    events = (entry.dagster_event for entry in instance.all_logs(run_id) if entry.dagster_event)
    return [
        f"{event.step_key} {_STEP_EVENTS[event.event_type_value]}"
        for event in events
        if event.event_type_value in _STEP_EVENTS and event.step_key != "audit_days"
    ]


def attempts(step, *ends):
    return [f"{step} {event}" for end in ends for event in ("start", end)]


class Runs:
    def __init__(self, shop, instance, workers):
        self.shop, self.instance, self.workers = shop, instance, workers

    def definitions(self):
        return build_definitions(self.shop.home, worker=self.workers)

    def execute(self, days, *, assets=None, job="build_days", force=False, tags=None):
        """With `assets`, through the job that the UI's Materialize button and backfills use."""
        definitions = self.definitions()
        job = (
            definitions.resolve_implicit_global_asset_job_def()
            if assets
            else definitions.resolve_job_def(job)
        )
        return job.execute_in_process(
            force_config(force),
            self.instance,
            raise_on_error=False,
            asset_selection=assets and [dg.AssetKey(name) for name in assets],
            tags=(tags or {}) | (range_tags([date.fromisoformat(day) for day in days]) if days else {}),
        )

    def tick(self, sensor):
        definitions = self.definitions()
        with dg.build_sensor_context(instance=self.instance, definitions=definitions) as context:
            return definitions.resolve_sensor_def(sensor).evaluate_tick(context).run_requests

    def catch_up(self):
        """One tick, with its runs executed. Returns each run's job or days."""
        launched = []
        for request in self.tick("catch_up"):
            first = request.partition_key or request.tags.get("dagster/asset_partition_range_start")
            last = request.partition_key or request.tags.get("dagster/asset_partition_range_end")
            days = list(dict.fromkeys(filter(None, (first, last))))
            self.execute(
                days,
                job=request.job_name,
                force=bool(request.run_config),
                tags={"dagster/sensor_name": "catch_up"},
            )
            launched.append(" to ".join(days) or request.job_name)
        return launched

    def colours(self, asset, days):
        key = dg.AssetKey(asset)
        partitions = self.definitions().resolve_assets_def(key).partitions_def
        statuses = self.instance.get_status_by_partition(key, days, partitions)
        return "".join(
            {"MATERIALIZED": "G", "FAILED": "R"}[statuses[day].value] if statuses[day] else "-"
            for day in days
        )

    def materializations(self, asset):
        records = self.instance.fetch_materializations(dg.AssetKey(asset), limit=1000, ascending=True).records
        return [record.asset_materialization for record in records]
