"""Dagster's UI as an ASGI application. Its own command has no way to put a guard in front of it."""

import sys
from types import ModuleType
from typing import Any

from starlette.types import ASGIApp

from tokokita_assets.defs.internals.day_page import day_page_routes

# The defaults of `dagster-webserver`.
_STATEMENT_TIMEOUT_MS, _POOL_RECYCLE_S, _POOL_OVERFLOW = 15_000, 3600, 20


def import_ui() -> None:
    """Without its GraphQL client, which the server never uses and which brings a whole HTTP stack."""
    client = ModuleType("dagster_graphql.client")
    vars(client)["__getattr__"] = lambda name: None
    sys.modules[client.__name__] = client
    try:
        import dagster_webserver.app  # noqa: F401
    finally:
        del sys.modules[client.__name__]


def ui_application(workspace: Any) -> ASGIApp:
    from dagster_webserver.app import create_app_from_workspace_process_context

    workspace.instance.optimize_for_webserver(_STATEMENT_TIMEOUT_MS, _POOL_RECYCLE_S, _POOL_OVERFLOW)
    application = create_app_from_workspace_process_context(workspace)
    application.router.routes[:0] = day_page_routes()
    return application
