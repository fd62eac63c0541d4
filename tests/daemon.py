"""A real `tokokita up`, driven as the UI drives it."""

import json
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import suppress

import psutil

from tests.dagster_runs import CLEAN, RAW, SUMMARIES
from tests.servers import free_port
from tests.shop import wait_until

ASSETS = [RAW, CLEAN, *SUMMARIES]
LOCATION = {"repositoryLocationName": "tokokita", "repositoryName": "__repository__"}
FINISHED = {"SUCCESS", "FAILURE", "CANCELED"}


class Daemon:
    def __init__(self, shop):
        self.shop, self.port, self.process = shop, free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = shop.root.parent / "up.log"

    def start(self, *arguments):
        with self.log.open("a") as log:
            self.process = self.shop.start("up", "--port", str(self.port), *arguments, stdout=log, stderr=log)
        self.wait_for_assets()
        return self

    def wait_for_assets(self):
        def loaded():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(OSError):
                return self.graphql("{ assetNodes { id } }")

        wait_until(loaded, 120, "the UI")

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(40)
            except subprocess.TimeoutExpired:
                self.process.kill()
                raise

    def child(self, role):
        """The process of the code-server, the daemon or the webserver."""

        def find():
            with suppress(psutil.Error):
                return next(
                    (p for p in psutil.Process(self.process.pid).children() if role in p.cmdline()), None
                )

        return wait_until(find, 90, f"a {role}")

    def graphql(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                answer = json.load(response)
        except urllib.error.HTTPError as error:
            error.add_note(error.read().decode())
            raise
        assert "errors" not in answer, answer
        (result,) = answer["data"].values()
        return result

    def materialize(self, day, assets=ASSETS, config=None):
        selector = LOCATION | {
            "jobName": "__ASSET_JOB",
            "assetSelection": [{"path": [name]} for name in assets],
        }
        tags = [{"key": "dagster/partition", "value": day}]
        result = self.graphql(
            """mutation($p: ExecutionParams!) { launchRun(executionParams: $p) {
                 __typename ... on LaunchRunSuccess { run { id } } ... on Error { message } } }""",
            p={"selector": selector, "runConfigData": config or {}, "executionMetadata": {"tags": tags}},
        )
        assert "run" in result, result
        return result["run"]["id"]

    def backfill(self, days):
        result = self.graphql(
            """mutation($p: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $p) {
                 ... on LaunchBackfillSuccess { backfillId } ... on Error { message } } }""",
            p={"assetSelection": [{"path": [name]} for name in ASSETS], "partitionNames": days},
        )
        assert "backfillId" in result, result
        return result["backfillId"]

    def terminate(self, run_id):
        self.graphql("mutation($id: String!) { terminateRun(runId: $id) { __typename } }", id=run_id)

    def runs(self):
        """Oldest first."""
        runs = self.graphql(
            "{ runsOrError { ... on Runs { results { id status jobName tags { key value } } } } }"
        )
        return [
            run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}}
            for run in reversed(runs["results"])
        ]

    def status_of(self, run_id):
        return next(run["status"] for run in self.runs() if run["id"] == run_id)

    def outcome(self, run_id, seconds=120):
        wait_until(lambda: self.status_of(run_id) in FINISHED, seconds, "the run's end")
        return self.status_of(run_id)

    def is_idle(self):
        return all(run["status"] in FINISHED for run in self.runs())

    def counts(self, asset):
        """How many of the asset's days are green, and how many red."""
        stats = self.graphql(
            """query($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) {
                 ... on AssetNode { partitionStats { numMaterialized numFailed } } } }""",
            key={"path": [asset]},
        )["partitionStats"]
        return stats["numMaterialized"], stats["numFailed"]

    def _sensor(self, name):
        return self.graphql(
            """query($s: SensorSelector!) { sensorOrError(sensorSelector: $s) {
                 ... on Sensor { sensorState { id status ticks(statuses: [SKIPPED, SUCCESS, FAILURE]) { status timestamp skipReason } } } } }""",
            s=LOCATION | {"sensorName": name},
        )["sensorState"]

    def ticks(self, sensor):
        return self._sensor(sensor)["ticks"]

    def wait_for_ticks(self, sensor, count):
        seen = len(self.ticks(sensor))
        wait_until(lambda: len(self.ticks(sensor)) >= seen + count, 40 * count, f"{count} more ticks")

    def stop_sensor(self, name):
        stop = "mutation($id: String!) { stopSensor(id: $id) { __typename } }"
        self._switch(name, "STOPPED", lambda: self.graphql(stop, id=self._sensor(name)["id"]))

    def start_sensor(self, name):
        start = "mutation($s: SensorSelector!) { startSensor(sensorSelector: $s) { __typename } }"
        self._switch(name, "RUNNING", lambda: self.graphql(start, s=LOCATION | {"sensorName": name}))

    def _switch(self, name, status, mutate):
        """A tick reads its sensor's state and writes it back, which undoes a switch that comes between."""
        # Until then the daemon and the switch both insert that state, and the slower one fails.
        wait_until(lambda: self.ticks(name), what=f"the first tick of {name}")

        def has_held():
            mutate()
            time.sleep(1)
            return self._sensor(name)["status"] == status

        wait_until(has_held, what=f"{name} being {status}")
