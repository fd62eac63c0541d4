"""Report the days of a long range cheaply.

Dagster takes over a millisecond to check, log and serialize one materialization, which for a year is
as long as the data work. So in a long range most days are stored as a copy of the event before them,
with their own figures written into its JSON.
"""

import json
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import dagster as dg

from tokokita_assets.defs.internals.event_log import OpenSqliteEventLog, Row

_LONG_RANGE = 62
# Whoever follows the run, such as a progress bar, hears only of the days that go through Dagster.
_COPIES_IN_A_ROW = 50


class Markdown(str):
    pass


Value = int | float | str | Path | Markdown


class DayEvent(NamedTuple):
    asset: str
    day: str
    description: str | None
    metadata: Mapping[str, Value]
    tags: Mapping[str, str]


class DayReporter:
    """For the events of one asset in one step. Call `flush` after the last."""

    def __init__(self, instance: dg.DagsterInstance, days: int) -> None:
        storage = instance.event_log_storage
        self._storage = storage if isinstance(storage, OpenSqliteEventLog) and days > _LONG_RANGE else None
        self._model: dict[str, Any] | None = None
        self._copies: list[Row] = []

    def report(self, event: DayEvent) -> Iterator[dg.AssetMaterialization]:
        if self._model and len(self._copies) < _COPIES_IN_A_ROW:
            self._copies.append((_copy(self._model, event), event.tags))
            return
        self.flush()
        metadata = {
            label: dg.MetadataValue.md(str(value)) if isinstance(value, Markdown) else value
            for label, value in event.metadata.items()
        }
        yield dg.AssetMaterialization(event.asset, event.description, metadata, event.day, event.tags)
        self._model = self._storage.last_materialization_row if self._storage else None

    def flush(self) -> None:
        copies, self._copies = self._copies, []
        if self._storage and copies:
            self._storage.store_rows(copies)


def _copy(model: Mapping[str, Any], event: DayEvent) -> dict[str, Any]:
    entry = json.loads(model["event"])
    entry["dagster_event"]["event_specific_data"]["materialization"] |= {
        "description": event.description,
        "partition": event.day,
        "tags": event.tags,
        "metadata_entries": [
            {
                "__class__": "EventMetadataEntry",
                "description": None,
                "entry_data": _stored(value),
                "label": label,
            }
            for label, value in event.metadata.items()
        ],
    }
    message = event.description or f"Materialized value {event.asset}."
    entry["dagster_event"]["message"] = entry["user_message"] = message
    now = entry["timestamp"] = time.time()
    at = datetime.fromtimestamp(now, UTC).replace(tzinfo=None)
    return {**model, "event": json.dumps(entry), "partition": event.day, "timestamp": at}


def _stored(value: Value) -> dict[str, object]:
    if isinstance(value, Markdown):
        return {"__class__": "MarkdownMetadataEntryData", "md_str": value}
    if isinstance(value, str):
        return {"__class__": "TextMetadataEntryData", "text": value}
    if isinstance(value, Path):
        return {"__class__": "PathMetadataEntryData", "path": str(value)}
    return {
        "__class__": "IntMetadataEntryData" if isinstance(value, int) else "FloatMetadataEntryData",
        "value": value,
    }
