"""Keep sensor ticks few. Dagster's shortest retention is a day, which is 40,000 idle ticks."""

import json
from datetime import UTC, datetime, timedelta

import dagster as dg
import sqlalchemy
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.storage.schedules.schema import JobTickTable
from dagster._core.storage.schedules.sql_schedule_storage import SqlScheduleStorage

_KEPT_WHOLE = timedelta(hours=1)
_MOST_AT_ONCE = 10_000


def drop_repeated_ticks(instance: dg.DagsterInstance) -> None:
    """Delete the skipped ticks that are over an hour old and say the same as the tick before them."""
    storage, ticks = instance.schedule_storage, JobTickTable.c
    if not isinstance(storage, SqlScheduleStorage):
        return
    old = (
        sqlalchemy.select(ticks.id, ticks.selector_id, ticks.tick_body)
        .order_by(ticks.id)
        .limit(_MOST_AT_ONCE)
    )
    old = old.where(
        ticks.type == InstigatorType.SENSOR.value,
        ticks.status == "SKIPPED",
        ticks.timestamp < datetime.now(UTC) - _KEPT_WHOLE,
    )
    said: dict[str, object] = {}
    repeated = []
    with storage.connect() as connection:
        for tick_id, sensor, body in connection.execute(old).all():
            reason = json.loads(body).get("skip_reason")
            if sensor in said and said[sensor] == reason:
                repeated.append(tick_id)
            said[sensor] = reason
        if repeated:
            connection.execute(JobTickTable.delete().where(ticks.id.in_(repeated)))


def is_sensor_stopped(instance: dg.DagsterInstance, name: str) -> bool:
    states = instance.all_instigator_state(instigator_type=InstigatorType.SENSOR)
    return any(state.instigator_name == name and not state.is_running for state in states)
