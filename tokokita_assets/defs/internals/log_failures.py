"""When Dagster cannot store an event it prints the whole query, and then raises or records the same error."""

import sys
from types import SimpleNamespace

from dagster._core.instance import types
from dagster._core.instance.methods import event_methods


def stop_printing_log_failures() -> None:
    silent = SimpleNamespace(stderr=SimpleNamespace(write=len), exc_info=sys.exc_info)
    for module in (types, event_methods):
        vars(module)["sys"] = silent
