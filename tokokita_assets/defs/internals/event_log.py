"""Dagster's SQLite event log, in one file whose connection stays open.

The stock one builds an engine and checkpoints its database for every event, which costs a year's
backfill more than all its data work. It also gives each run a database of its own, and stores each
asset event twice. A run that has such a database keeps it.
"""

import os
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property
from itertools import groupby
from typing import Any

import sqlalchemy
from dagster import DagsterEventType, EventLogEntry
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationPlanned
from dagster._core.event_api import EventHandlerFn
from dagster._core.events import ASSET_CHECK_EVENTS, ASSET_EVENTS
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._core.storage.event_log.sql_event_log import SqlEventLogStorage
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME, SqliteEventLogStorage
from dagster._record import replace
from dagster._serdes import ConfigurableClassData
from sqlalchemy.engine import Connection
from sqlalchemy.pool import NullPool

from tokokita_assets.defs.internals.asset_events import stored_record

# The one step whose checks cover all days at once.
AUDIT_STEP = "audit_days"

_MOST_OPEN = 8
_BUSY_TIMEOUT_S = 60

# A run has one of each for every asset and day.
_DAILY_EVENTS = (DagsterEventType.ASSET_MATERIALIZATION_PLANNED, DagsterEventType.ASSET_MATERIALIZATION)
_MATERIALIZED = DagsterEventType.ASSET_MATERIALIZATION.value
_RUN_ENDS = (DagsterEventType.RUN_SUCCESS, DagsterEventType.RUN_FAILURE, DagsterEventType.RUN_CANCELED)
_INSERT_EVENT = """
    INSERT INTO event_logs (run_id, event, dagster_event_type, timestamp, step_key, asset_key, partition)
    VALUES (:run_id, :event, :dagster_event_type, :timestamp, :step_key, :asset_key, :partition)"""
_INSERT_TAG = """
    INSERT INTO asset_event_tags (event_id, asset_key, key, value, event_timestamp) VALUES (?, ?, ?, ?, ?)"""
_UPSERT_ASSET = """
    INSERT INTO asset_keys (asset_key, last_materialization, last_run_id, last_materialization_timestamp)
    VALUES (?, ?, ?, ?)
    ON CONFLICT (asset_key) DO UPDATE SET
        last_materialization = coalesce(excluded.last_materialization, last_materialization),
        last_run_id = excluded.last_run_id,
        last_materialization_timestamp = excluded.last_materialization_timestamp"""

# An event's columns, and its tags.
Row = tuple[dict[str, Any], Mapping[str, str]]


def _without_stray_days(entry: EventLogEntry) -> EventLogEntry:
    """Dagster plans even an unpartitioned check once for each day, and those rows never get a result."""
    event = entry.dagster_event
    if (
        event
        and event.step_key == AUDIT_STEP
        and isinstance(event.event_specific_data, AssetCheckEvaluationPlanned)
    ):
        planned = replace(event.event_specific_data, partitions_subset=None)
        return entry._replace(dagster_event=event._replace(event_specific_data=planned))
    return entry


class OpenSqliteEventLog(SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._open: OrderedDict[tuple[int, str], Connection] = OrderedDict()
        self.last_materialization_row: dict[str, Any] | None = None
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData | None, config_value: Any
    ) -> "OpenSqliteEventLog":
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        # The lock gives one thread at a time the connections; the process id keeps a fork off its parent's.
        with self._db_lock:
            key = os.getpid(), shard
            connection = self._open.pop(key, None) or self._new_connection(shard)
            self._open[key] = connection
            if len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)[1].close()
            with connection.begin():
                yield connection

    def _new_connection(self, shard: str) -> Connection:
        options = {"timeout": _BUSY_TIMEOUT_S, "check_same_thread": False}
        engine = sqlalchemy.create_engine(
            self.conn_string_for_shard(shard), poolclass=NullPool, connect_args=options
        )
        # With a write-ahead log this cannot corrupt the file; a power cut loses at most the last events.
        sqlalchemy.event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous=NORMAL"))
        if shard not in self._initialized_dbs:
            self._initdb(engine)
            self._initialized_dbs.add(shard)
        return engine.connect()

    def _has_own_file(self, run_id: str | None) -> bool:
        return bool(run_id and os.path.exists(self.path_for_shard(run_id)))  # noqa: PTH110 - for each event

    def run_connection(self, run_id: str | None = None) -> AbstractContextManager[Connection]:
        return self._connect(run_id if run_id and self._has_own_file(run_id) else INDEX_SHARD_NAME)

    @property
    def is_run_sharded(self) -> bool:
        return False

    get_event_records = SqlEventLogStorage.get_event_records
    wipe_asset = SqlEventLogStorage.wipe_asset

    def store_event(self, event: EventLogEntry) -> None:
        self.store_event_batch([event])

    def store_event_batch(self, events: Sequence[EventLogEntry]) -> None:
        for is_plain, alike in groupby(events, key=self._is_plain):
            if is_plain:
                self.store_rows(list(map(self._row, alike)))
                continue
            for event in map(_without_stray_days, alike):
                if self._has_own_file(event.run_id):
                    super().store_event(event)
                else:
                    SqlEventLogStorage.store_event(self, event)
        if events and events[-1].dagster_event_type in _RUN_ENDS:
            with self._cursor() as cursor:  # Else the write-ahead log stays at its largest size.
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _is_plain(self, event: EventLogEntry) -> bool:
        kind = event.dagster_event_type
        is_known = kind in _DAILY_EVENTS or not (kind in ASSET_EVENTS or kind in ASSET_CHECK_EVENTS)
        return is_known and self._has_current_schema and not self._has_own_file(event.run_id)

    def _row(self, event: EventLogEntry) -> Row:
        row = self._event_to_row(event)
        if row["dagster_event_type"] != _MATERIALIZED:
            return row, {}
        self.last_materialization_row = row
        return row, self._tags_for_asset_event(event)

    def store_rows(self, rows: Iterable[Row]) -> None:
        """What Dagster would write, with each event serialized once and no SQL compiled."""
        with self._cursor() as cursor:
            for row, tags in rows:
                asset, at = row["asset_key"], row["timestamp"].isoformat(" ", "microseconds")
                event_id = cursor.execute(_INSERT_EVENT, row | {"timestamp": at}).lastrowid
                if asset:
                    cursor.executemany(_INSERT_TAG, [(event_id, asset, *tag, at) for tag in tags.items()])
                    is_built = row["dagster_event_type"] == _MATERIALIZED
                    record = stored_record(row["event"], event_id) if is_built else None
                    cursor.execute(_UPSERT_ASSET, (asset, record, row["run_id"], at))

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        with self._connect(INDEX_SHARD_NAME) as connection, closing(connection.connection.cursor()) as cursor:
            yield cursor

    @cached_property
    def _has_current_schema(self) -> bool:
        return self.has_table("asset_event_tags") and self.has_asset_key_index_cols()

    # The stock watcher waits for the database file to change, which it now seldom does.
    @cached_property
    def _poller(self) -> SqlPollingEventWatcher:
        return SqlPollingEventWatcher(self)

    def watch(self, run_id: str, cursor: str | None, callback: EventHandlerFn) -> None:
        self._poller.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: EventHandlerFn) -> None:
        self._poller.unwatch_run(run_id, handler)

    def wipe(self) -> None:
        self._close_all()
        super().wipe()

    def dispose(self) -> None:
        if poller := self.__dict__.pop("_poller", None):
            poller.close()
        self._close_all()
        super().dispose()

    def _close_all(self) -> None:
        with self._db_lock:
            while self._open:
                self._open.popitem()[1].close()
