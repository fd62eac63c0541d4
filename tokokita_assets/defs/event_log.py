"""The name by which `dagster.yaml` knows the event log."""

from tokokita_assets.defs.internals.event_log import OpenSqliteEventLog

__all__ = ["OpenSqliteEventLog"]
