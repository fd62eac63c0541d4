"""Real Dagster runs, in this process, on the shop's persistent instance."""

from datetime import date

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import create_execution_plan, execute_run
from dagster._core.execution.plan.state import KnownExecutionState

from tokokita_assets.definitions import build_definitions
from tokokita_assets.defs.pipeline import force_config
from tokokita_assets.defs.runs import days_of, range_tags
from tokokita_assets.phrases import day_list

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
        """As if reloaded, with partitions from October on unless the settings or a file say otherwise."""
        settings = self.shop.home.load_settings()
        settings = settings.delivered_from(min(settings.first_day, date(2026, 10, 1)))
        return build_definitions(self.shop.home, settings, self.workers)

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

    def create(self, days, status=dg.DagsterRunStatus.NOT_STARTED, **tags):
        """A run of build_days that nothing executes."""
        job = self.definitions().resolve_job_def("build_days")
        tags |= range_tags([date.fromisoformat(day) for day in days])
        return self.instance.create_run_for_job(job, status=status, tags=tags)

    def reexecute_from_failure(self, parent):
        job = self.definitions().resolve_job_def(parent.job_name)
        steps, state = KnownExecutionState.build_resume_retry_reexecution(self.instance, parent)
        plan = create_execution_plan(job, step_keys_to_execute=steps, known_state=state)
        run = self.instance.create_run_for_job(
            job, plan, tags=parent.tags, root_run_id=parent.run_id, parent_run_id=parent.run_id
        )
        return execute_run(InMemoryJob(job), run, self.instance)

    def evaluate(self, sensor, definitions=None, cursor=None):
        """Pass the same `definitions` for a sensor that remembers its earlier ticks."""
        definitions = definitions or self.definitions()
        with dg.build_sensor_context(self.instance, cursor, definitions=definitions) as context:
            return definitions.resolve_sensor_def(sensor).evaluate_tick(context)

    def tick(self, sensor):
        return self.evaluate(sensor).run_requests

    def catch_up(self):
        """One tick, with its runs executed. Returns each run's job or days."""
        launched = []
        for request in self.tick("catch_up"):
            tags = {**request.tags, "dagster/sensor_name": "catch_up"}
            result = self.execute([], job=request.job_name, force=bool(request.run_config), tags=tags)
            launched.append(day_list(days_of(result.dagster_run)) or request.job_name)
        return launched

    def colours(self, asset, days):
        key = dg.AssetKey(asset)
        partitions = self.definitions().resolve_assets_def(key).partitions_def
        statuses = self.instance.get_status_by_partition(key, days, partitions) or dict.fromkeys(days)
        return "".join(
            {"MATERIALIZED": "G", "FAILED": "R"}[statuses[day].value] if statuses[day] else "-"
            for day in days
        )

    def observations(self, asset):
        records = self.instance.fetch_observations(dg.AssetKey(asset), limit=1000, ascending=True).records
        return [record.asset_observation for record in records]

    def checks(self):
        """Each check's latest result, as the UI shows it."""
        keys = [key for checks in self.definitions().asset_checks for key in checks.check_keys]
        latest = self.instance.event_log_storage.get_latest_asset_check_execution_by_key(keys)
        return {key.name: record.evaluation for key, record in latest.items()}

    def materializations(self, asset):
        records = self.instance.fetch_materializations(dg.AssetKey(asset), limit=1000, ascending=True).records
        return [record.asset_materialization for record in records]
