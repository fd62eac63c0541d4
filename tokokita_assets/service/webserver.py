"""The webserver: Dagster's UI, behind the guard."""

import asyncio
import http.client
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from threading import Thread

import uvicorn

from tokokita_assets.defs.instance import open_instance
from tokokita_assets.defs.internals.code_server import CodeServerClient
from tokokita_assets.defs.internals.launched_runs import offer_terminate_while_starting
from tokokita_assets.defs.internals.webserver import import_ui, ui_application
from tokokita_assets.errors import PipelineError, refusal
from tokokita_assets.lake.files import stamp_at
from tokokita_assets.service.child import HOST, REPORT_EVERY_S, Assignment
from tokokita_assets.service.guard import Guard
from tokokita_assets.service.memory import lean_imports


def work(assignment: Assignment) -> Iterator[None]:
    with lean_imports():
        import_ui()
    client = CodeServerClient(assignment.socket)
    instance = open_instance(assignment.home, assignment.settings)
    while not client.answers():
        time.sleep(0.1)
    offer_terminate_while_starting()
    guarded = Guard(ui_application(client.workspace(instance, watch_every_s=2)), _UiUrl(assignment).current)
    server = _Server(uvicorn.Config(guarded, HOST, assignment.port, log_config=None, access_log=False))
    serving = Thread(target=server.run, daemon=True)
    serving.start()
    while serving.is_alive():
        if server.started and _answers(assignment.port):
            yield None
            time.sleep(REPORT_EVERY_S)
        else:
            time.sleep(0.1)
    raise refusal("port", f"it cannot listen on port {assignment.port}", "stop what else uses that port")


class _Server(uvicorn.Server):
    async def main_loop(self) -> None:
        """The stock loop wakes ten times a second, only to refresh the Date header and look for signals."""
        while not await self.on_tick(0):
            await asyncio.sleep(1)


def _answers(port: int) -> bool:
    with (
        suppress(OSError, http.client.HTTPException),
        closing(http.client.HTTPConnection(HOST, port, 10)) as ui,
    ):
        ui.request("GET", "/server_info")
        return ui.getresponse().status == http.client.OK
    return False


class _UiUrl:
    def __init__(self, assignment: Assignment) -> None:
        self._home, self._url = assignment.home, assignment.settings.alerts.ui_url
        self._read: str | None = ""

    def current(self) -> str | None:
        with suppress(PipelineError, OSError):  # The last good settings stay.
            if (stamp := stamp_at(self._home.settings_file)) != self._read:
                self._read = stamp
                self._url = self._home.load_settings().alerts.ui_url
        return self._url
