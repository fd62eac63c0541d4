"""Dagster's SQLite storage of runs and of ticks, with its connections kept open.

The stock classes build an engine, compile the query and checkpoint the database for every call, which
was most of what an idle daemon did. The files are the same, so either class opens them.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy
from dagster._core.storage.runs.sqlite.sqlite_run_storage import SqliteRunStorage
from dagster._core.storage.schedules.sqlite.sqlite_schedule_storage import SqliteScheduleStorage
from dagster._serdes import ConfigurableClassData
from sqlalchemy.engine import Connection, Engine

_BUSY_TIMEOUT_S = 60
_CACHE_KIB = 256


class _KeptOpen:
    _conn_string: str
    _engine: tuple[int, Engine] | None = None

    @classmethod
    def from_config_value(cls: Any, inst_data: ConfigurableClassData | None, config_value: Any) -> Any:
        return cls.from_local(inst_data=inst_data, **config_value)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        if not self._engine or self._engine[0] != os.getpid():  # A fork must keep off its parent's.
            self._engine = os.getpid(), _new_engine(self._conn_string)
        with self._engine[1].begin() as connection:
            yield connection

    def dispose(self) -> None:
        if self._engine:
            self._engine[1].dispose()


def _new_engine(url: str) -> Engine:
    options = {"timeout": _BUSY_TIMEOUT_S, "check_same_thread": False}
    engine = sqlalchemy.create_engine(url, pool_size=2, max_overflow=-1, connect_args=options)
    sqlalchemy.event.listen(engine, "connect", _tune)
    return engine


def _tune(connection: sqlite3.Connection, _: object) -> None:
    # With a write-ahead log this cannot corrupt the file; a power cut loses at most the last changes.
    connection.execute("PRAGMA synchronous=NORMAL")
    # The connection never closes, so nothing else would keep its log small.
    connection.execute("PRAGMA wal_autocheckpoint=64")
    connection.execute("PRAGMA journal_size_limit=262144")
    connection.execute(f"PRAGMA cache_size=-{_CACHE_KIB}")


class OpenRunStorage(_KeptOpen, SqliteRunStorage):
    pass


class OpenScheduleStorage(_KeptOpen, SqliteScheduleStorage):
    pass
