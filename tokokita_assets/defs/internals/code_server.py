"""Dagster's gRPC code server, which reloads in place and keeps its instance open.

`dagster api grpc` cannot reload, and `dagster code-server` does so with a second process and a cold
start. Both open the instance anew for every tick, and take their runs with them when they end.
"""

import copy
import importlib
import logging
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableJob
from dagster._core.remote_origin import GrpcServerCodeLocationOrigin
from dagster._core.storage.defs_state.base import set_defs_state_storage
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.utils import FuturesAwareThreadPoolExecutor
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import GrpcServerTarget
from dagster._grpc import server_watcher
from dagster._grpc.__generated__ import dagster_api_pb2 as api
from dagster._grpc.server import DagsterApiServer, DagsterGrpcServer, LoadedRepositories
from dagster._grpc.types import (
    CancelExecutionRequest,
    CancelExecutionResult,
    ExecuteExternalJobArgs,
    StartRunResult,
)
from dagster._serdes import deserialize_value, serialize_value
from dagster._utils.error import serializable_error_info_from_exc_info
from dagster.version import __version__

from tokokita_assets.defs.internals.launched_runs import cancel_if_unclaimed
from tokokita_assets.lake.home import Home

LOCATION = "tokokita"
_EXPECT_A_RUN = "expect a run"
_THREADS = 12
_log = logging.getLogger("dagster.code_server")


class CodeServer(DagsterApiServer):
    def __init__(
        self,
        instance: dg.DagsterInstance,
        home: Home,
        definitions: Path | None,
        start_run: Callable[[str, str], None],
        expect_run: Callable[[], None],
    ) -> None:
        """`start_run` is given the run's id and its job's name."""
        self._threads = FuturesAwareThreadPoolExecutor(max_workers=_THREADS)
        _keep_open(instance)
        self._open_instance, self._home, self._definitions = instance, home, definitions
        self._start_run, self._expect_run = start_run, expect_run
        super().__init__(
            Event(), _log, self._threads, instance_ref=instance.get_ref(), location_name=LOCATION
        )
        self._loadable_target_origin = LoadableTargetOrigin(
            executable_path=sys.executable,
            python_file=str(definitions) if definitions else None,
            module_name=None if definitions else "tokokita_assets.definitions",
            working_directory=str(definitions.parent) if definitions else None,
        )
        self._loaded_repositories = None
        self._imported_before = set(sys.modules)
        self.load_error: Exception | None = None
        self._load()

    def listen(self, socket: Path) -> None:
        termination = self._server_termination_event
        self._grpc = DagsterGrpcServer(termination, self, _log, self._threads, socket=str(socket))
        self._grpc.server.start()

    def _load(self) -> Any:
        """Returns the error, if any. The last good definitions then stay, so that their sensors can alert."""
        with self._reload_lock, set_defs_state_storage(self._open_instance.defs_state_storage):
            self._forget_users_modules()
            try:
                self._loaded_repositories = LoadedRepositories(
                    self._loadable_target_origin, None, self._entry_point, None, code_location_name=LOCATION
                )
            except Exception as error:
                self.load_error = error
                details = serializable_error_info_from_exc_info(sys.exc_info())
                self._serializable_load_error = None if self._loaded_repositories else details
                return details
            ReconstructableJob.get_repository_definition.cache_clear()
            ReconstructableJob.get_definition.cache_clear()
            self.load_error = self._serializable_load_error = None
            self._server_id = str(uuid.uuid4())  # Which makes the webserver fetch the new definitions.
            return None

    def _forget_users_modules(self) -> None:
        if not self._definitions:
            return
        importlib.invalidate_caches()
        for name in set(sys.modules) - self._imported_before:
            file, top = getattr(sys.modules[name], "__file__", None), name.partition(".")[0]
            own = self._definitions.parent / top
            is_beside = file and (Path(file) == own.with_suffix(".py") or Path(file).is_relative_to(own))
            if (is_beside or file == str(self._definitions)) and top != "tokokita_assets":
                del sys.modules[name]

    def ReloadCode(self, _request: Any, _context: Any) -> Any:
        error = self._load()
        return api.ReloadCodeReply(serialized_error=serialize_value(error) if error else "")

    def Ping(self, request: Any, _context: Any) -> Any:
        if request.echo == _EXPECT_A_RUN:
            self._expect_run()
        return api.PingReply(echo=request.echo)

    def StartRun(self, request: Any, _context: Any) -> Any:
        run = deserialize_value(request.serialized_execute_run_args, ExecuteExternalJobArgs)
        self._start_run(run.run_id, run.job_origin.job_name)
        result = StartRunResult(success=True, message=None, serializable_error_info=None)
        return api.StartRunReply(serialized_start_run_result=serialize_value(result))

    def CancelExecution(self, request: Any, _context: Any) -> Any:
        """The run is marked as cancelling by now, and its process sees that by itself."""
        run = deserialize_value(request.serialized_cancel_execution_request, CancelExecutionRequest)
        cancel_if_unclaimed(self._open_instance, self._home, run.run_id)
        result = CancelExecutionResult(success=True, message=None, serializable_error_info=None)
        return api.CancelExecutionReply(serialized_cancel_execution_result=serialize_value(result))


def _keep_open(instance: dg.DagsterInstance) -> None:
    """Each tick asks for an instance and disposes of it. Give it a view of the one that is open."""
    own_ref, open_anew = instance.get_ref(), dg.DagsterInstance.from_ref

    def from_ref(ref: Any) -> dg.DagsterInstance:
        if ref != own_ref:
            return open_anew(ref)
        view: Any = copy.copy(instance)
        view.dispose = lambda: None
        return view  # type: ignore[no-any-return]

    dg.DagsterInstance.from_ref = staticmethod(from_ref)  # type: ignore[method-assign,assignment]


class CodeServerClient:
    def __init__(self, socket: Path) -> None:
        self._socket = str(socket)
        origin = GrpcServerCodeLocationOrigin("localhost", socket=self._socket, location_name=LOCATION)
        self._client = origin.create_client()

    def answers(self) -> bool:
        try:
            self._client.get_server_id(timeout=10)
        except dg.DagsterError:
            return False
        return True

    def expect_a_run(self) -> None:
        with suppress(dg.DagsterError):
            self._client._query("Ping", api.PingRequest, timeout=1, echo=_EXPECT_A_RUN)

    def workspace(self, instance: dg.DagsterInstance, *, watch_every_s: int) -> WorkspaceProcessContext:
        """It notices new definitions, or a new server, within `watch_every_s`."""
        server_watcher.WATCH_INTERVAL = watch_every_s
        target = GrpcServerTarget(host="localhost", port=None, socket=self._socket, location_name=LOCATION)
        return WorkspaceProcessContext(instance, target, version=__version__)
