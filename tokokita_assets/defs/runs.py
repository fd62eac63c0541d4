"""Which days a run is about, and which days are being worked on."""

from collections.abc import Sequence
from datetime import date

import dagster as dg
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus

from tokokita_assets.days import days_between
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.stage import STAGES

BUILD_DAYS, READ_INBOX = "build_days", "read_inbox"
AUDIT_STEP = "audit_days"
OUR_ASSETS = frozenset(dg.AssetKey(name) for name in STAGES)

_ONE_DAY, _FIRST, _LAST = (
    "dagster/partition",
    "dagster/asset_partition_range_start",
    "dagster/asset_partition_range_end",
)
# The claim of the command that executes the run.
COMMAND_TAG = "tokokita/command"
# These two hold the run's own id, since a re-execution inherits its parent's tags.
EXPLAINED_TAG = "tokokita/days_explained"
DIED_TAG = "tokokita/died"

# How long a file must have been left alone before a run that nobody asked for reads it.
QUIET_S = 10

UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


def quiet_seconds(run: dg.DagsterRun) -> float:
    return QUIET_S if run.tags.keys() & {"dagster/sensor_name", "dagster/schedule_name"} else 0


def range_tags(days: Sequence[date]) -> dict[str, str]:
    return {_ONE_DAY: str(days[0])} if len(days) == 1 else {_FIRST: str(days[0]), _LAST: str(days[-1])}


def days_of(run: dg.DagsterRun) -> list[date]:
    """The days of our assets that the run covers."""
    if run.asset_selection and not run.asset_selection & OUR_ASSETS:
        return []
    return run_range(run)


def run_range(run: dg.DagsterRun) -> list[date]:
    first, last = (run.tags.get(tag) or run.tags.get(_ONE_DAY, "") for tag in (_FIRST, _LAST))
    try:
        return days_between(date.fromisoformat(first), date.fromisoformat(last))
    except ValueError:
        return []


def unfinished_runs(instance: dg.DagsterInstance) -> Sequence[dg.DagsterRun]:
    return instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))


def days_in_flight(instance: dg.DagsterInstance, home: Home, runs: Sequence[dg.DagsterRun]) -> set[date]:
    """The days of unfinished runs, of running commands, and of backfills that have yet to launch them."""
    days = {day for run in runs for day in days_of(run)}
    days.update(day for claim in claims(home) for day in claim.days)
    for backfill in instance.get_backfills(BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED])):
        keys = set(backfill.partition_names or ())
        if data := backfill.asset_backfill_data:
            for asset, subset in data.target_subset.partitions_subsets_by_asset_key.items():
                keys.update(subset.get_partition_keys() if asset in OUR_ASSETS else ())
        launched = instance.get_runs(dg.RunsFilter.for_backfill(backfill.backfill_id))
        keys -= {str(day) for run in launched for day in days_of(run)}
        days.update(
            date.fromisoformat(key) for key in keys if len(key) == len("YYYY-MM-DD") and key[4] == "-"
        )
    return days
