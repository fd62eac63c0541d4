"""Dagster's SQLite event log, with its connections kept open.

The stock one builds an engine and checkpoints its database for every event, which costs a year's
backfill more than all its data work. The files are the same, so either class opens them.
"""

import os
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy
from dagster._core.event_api import EventHandlerFn
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._core.storage.event_log.sqlite.sqlite_event_log import SqliteEventLogStorage
from dagster._serdes import ConfigurableClassData
from sqlalchemy.engine import Connection
from sqlalchemy.pool import NullPool

_MOST_OPEN = 8
_BUSY_TIMEOUT_S = 60


class OpenSqliteEventLog(SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._open: OrderedDict[tuple[int, str], Connection] = OrderedDict()
        self._tables: set[str] = set()
        self._has_index_columns = False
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

    # Dagster asks these two for every asset event. A table or a column, once there, stays.
    def has_table(self, table_name: str) -> bool:
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    def _has_asset_key_index_cols_on_connection(self, conn: Connection) -> bool:
        self._has_index_columns = self._has_index_columns or super()._has_asset_key_index_cols_on_connection(
            conn
        )
        return self._has_index_columns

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
