"""Which runs are this home's, which days a run is about, and which days are busy."""

from collections.abc import Iterable, Sequence
from datetime import date

import dagster as dg

from tokokita_assets.database.record import LOAD_DATABASE
from tokokita_assets.days import days_between
from tokokita_assets.defs.internals.runs import planned_steps, unfinished_backfills
from tokokita_assets.lake import schedule
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.locks import claims
from tokokita_assets.lake.stage import STAGES
from tokokita_assets.phrases import day_list

BUILD_DAYS, READ_INBOX = "build_days", "read_inbox"
OUR_ASSETS = frozenset(dg.AssetKey(name) for name in STAGES)

_ONE_DAY, _FIRST, _LAST = (
    "dagster/partition",
    "dagster/asset_partition_range_start",
    "dagster/asset_partition_range_end",
)
# The days to build, when the range has others between them that need nothing.
_ONLY_DAYS = "tokokita/days"
HOME_TAG = "tokokita/home"
# The claim of the command that executes the run.
COMMAND_TAG = "tokokita/command"
# Holds the run's own id, since a re-execution inherits its parent's tags.
DIED_TAG = "tokokita/died"
BACKFILL_TAG = "dagster/backfill"

UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


def is_automatic(run: dg.DagsterRun) -> bool:
    """Whether a sensor or the schedule asked for the run, rather than a person."""
    return not run.parent_run_id and bool(run.tags.keys() & {"dagster/sensor_name", "dagster/schedule_name"})


def quiet_seconds(run: dg.DagsterRun) -> float:
    return schedule.QUIET_S if is_automatic(run) else 0


def command_of(run: dg.DagsterRun) -> str | None:
    return None if run.parent_run_id else run.tags.get(COMMAND_TAG)


def range_tags(days: Sequence[date]) -> dict[str, str]:
    if len(days) == 1:
        return {_ONE_DAY: str(days[0])}
    has_gaps = len(days) <= (days[-1] - days[0]).days
    return {_FIRST: str(days[0]), _LAST: str(days[-1])} | ({_ONLY_DAYS: day_list(days)} if has_gaps else {})


def days_of(run: dg.DagsterRun) -> list[date]:
    """The days of our assets that the run covers."""
    if run.job_name == LOAD_DATABASE or (run.asset_selection and not run.asset_selection & OUR_ASSETS):
        return []
    return run_days(run)


def run_days(run: dg.DagsterRun) -> list[date]:
    days = _days(run.tags.get(tag) or run.tags.get(_ONE_DAY, "") for tag in (_FIRST, _LAST))
    only = [day for text in run.tags.get(_ONLY_DAYS, "").split(", ") for day in _days(text.split(" to "))]
    # The launchpad can copy the tag to a run of another range.
    return only if only and days and (only[0], only[-1]) == (days[0], days[-1]) else days


def _days(ends: Iterable[str]) -> list[date]:
    try:
        days = [date.fromisoformat(end) for end in ends]
    except ValueError:
        return []
    return days_between(days[0], days[-1])


def steps_never_started(instance: dg.DagsterInstance, run: dg.DagsterRun) -> set[str]:
    started = instance.all_logs(run.run_id, dg.DagsterEventType.STEP_START)
    return planned_steps(instance, run) - {entry.step_key for entry in started}


def own_runs(instance: dg.DagsterInstance, home: Home, runs: Sequence[dg.DagsterRun]) -> list[dg.DagsterRun]:
    """Leave out the runs of other homes that share the instance.

    A run that names no home is ours, unless it builds days, other homes are known, and we hold no
    claim for it. The UI's own runs learn their home only as they start.
    """
    tagged = instance.get_run_tags([HOME_TAG]) if runs else []
    # A folder that is gone is this home before it was moved.
    others = {name for _, names in tagged for name in names if Home.locate(name) != home}
    others = {name for name in others if Home.locate(name).root.exists()}
    claimed = {claim.name for claim in claims(home)} if others else set()

    def is_ours(run: dg.DagsterRun) -> bool:
        if HOME_TAG in run.tags or not others:
            return run.tags.get(HOME_TAG) not in others
        is_pipeline = run.job_name == READ_INBOX or bool(days_of(run))
        return not (is_pipeline and run.status != dg.DagsterRunStatus.QUEUED) or bool(
            claimed & {run.run_id, command_of(run)}
        )

    return list(filter(is_ours, runs))


def unfinished_runs(instance: dg.DagsterInstance, home: Home) -> list[dg.DagsterRun]:
    return own_runs(instance, home, instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)))


def busy_days(instance: dg.DagsterInstance, home: Home, runs: Sequence[dg.DagsterRun]) -> set[date]:
    """The days of unfinished runs, of running commands, and of backfills that have yet to launch them."""
    days = schedule.claimed_days(home).union(*map(days_of, runs))
    for keys, launched in unfinished_backfills(instance, OUR_ASSETS):
        waiting = {day for key in keys for day in _days([key])}
        days |= waiting.difference(*map(days_of, instance.get_runs(launched)))
    return days
