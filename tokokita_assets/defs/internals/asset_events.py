"""Give each day of a range its own colour.

Dagster colours a day green once it has a materialization, and red when a failed run planned one and
did not report it. Left alone it plans and reports a whole range at once, and never forgets a day.
"""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import date

import dagster as dg
import sqlalchemy
from dagster._core.events import AssetMaterializationPlannedData
from dagster._core.storage.event_log.schema import AssetKeyTable, SqlEventLogStorageTable
from dagster._core.storage.event_log.sql_event_log import SqlEventLogStorage
from dagster._core.storage.tags import EXTERNALLY_MANAGED_ASSETS_TAG

_PLANNED = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED
_MATERIALIZED = dg.DagsterEventType.ASSET_MATERIALIZATION

# In a run with these tags Dagster plans and reports no day, so the steps can choose which to.
OWN_ASSET_EVENTS = {EXTERNALLY_MANAGED_ASSETS_TAG: "true"}


def plans_its_own_days(run: dg.DagsterRun) -> bool:
    return OWN_ASSET_EVENTS.items() <= run.tags.items()


@contextmanager
def output_reports_nothing(run: dg.DagsterRun) -> Iterator[None]:
    """Keep a step's output from reporting its whole range as built.

    The tag is set on this process's copy of the run only, so other assets are reported as usual.
    """
    tags: dict[str, str] = run.tags  # type: ignore[assignment]
    before = dict(tags)
    tags |= OWN_ASSET_EVENTS
    try:
        yield
    finally:
        tags.clear()
        tags |= before


def plan_days(instance: dg.DagsterInstance, run: dg.DagsterRun, asset: str, days: Iterable[date]) -> None:
    """Show the days as being built, and as failed if the run fails without reporting them."""
    for day in sorted(days):
        planned = AssetMaterializationPlannedData(dg.AssetKey(asset), partition=str(day))
        event = dg.DagsterEvent.build_asset_materialization_planned_event(run.job_name, asset, planned)
        instance.report_dagster_event(event, run.run_id, logging.DEBUG)


def days_ever_planned(instance: dg.DagsterInstance, asset: str) -> set[str]:
    return set(instance.get_latest_storage_id_by_partition(dg.AssetKey(asset), _PLANNED))


def unplan_days(instance: dg.DagsterInstance, run: dg.DagsterRun, asset: str, days: Collection[date]) -> None:
    """The days keep the colour that they had, however the run ends."""
    events = SqlEventLogStorageTable.c
    _detach(
        instance, asset, days, (events.dagster_event_type == _PLANNED.value) & (events.run_id == run.run_id)
    )


def forget_days(instance: dg.DagsterInstance, asset: str, days: Collection[date]) -> None:
    """Turn the days grey. Dagster's own way to wipe a partition is not implemented for SQL storage."""
    kinds = [_PLANNED.value, _MATERIALIZED.value]
    _detach(instance, asset, days, SqlEventLogStorageTable.c.dagster_event_type.in_(kinds))


def _detach(
    instance: dg.DagsterInstance, asset: str, days: Collection[date], which: sqlalchemy.ColumnElement[bool]
) -> None:
    """The events stay in their runs' logs, but no longer count for the asset."""
    storage, events, key = (
        instance.event_log_storage,
        SqlEventLogStorageTable.c,
        dg.AssetKey(asset).to_string(),
    )
    if not days or not isinstance(storage, SqlEventLogStorage):
        return
    detach = SqlEventLogStorageTable.update().values(asset_key=None)
    detach = detach.where(events.asset_key == key, events.partition.in_(list(map(str, days))), which)
    latest = sqlalchemy.select(events.id, events.event).order_by(events.id.desc()).limit(1)
    latest = latest.where(events.asset_key == key, events.dagster_event_type == _MATERIALIZED.value)
    with storage.index_transaction() as connection:
        connection.execute(detach)
        row = connection.execute(latest).first()
        connection.execute(
            AssetKeyTable.update()
            .where(AssetKeyTable.c.asset_key == key)
            .values(cached_status_data=None, last_materialization=row and stored_record(row.event, row.id))
        )


def stored_record(event: str, event_id: int) -> str:
    """An asset's latest materialization as Dagster stores it, from an event that is serialized already."""
    return f'{{"__class__": "EventLogRecord", "event_log_entry": {event}, "storage_id": {event_id}}}'


def report_check(instance: dg.DagsterInstance, run: dg.DagsterRun, result: dg.AssetCheckEvaluation) -> None:
    """From outside a step. Without a result in their own run, checks show as "Execution failed"."""
    kind = dg.DagsterEventType.ASSET_CHECK_EVALUATION.value
    message = f"{result.check_name}: {result.description}"
    event = dg.DagsterEvent(kind, run.job_name, event_specific_data=result, message=message)
    instance.report_dagster_event(event, run.run_id)
