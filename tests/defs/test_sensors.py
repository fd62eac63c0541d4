"""The alert sensors, and homes that share an instance."""

import dagster as dg
import pytest
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus

from tests.dagster_runs import Runs
from tests.servers import alert_settings
from tests.shop import DAY, Shop, noon_timezone, wait_until
from tokokita_assets.alerts.outbox import Outbox
from tokokita_assets.defs.runs import COMMAND_TAG, HOME_TAG
from tokokita_assets.defs.supervision import supervise
from tokokita_assets.lake.locks import claim

STARTED = dg.DagsterRunStatus.STARTED


def stop_sensor(instance, name):
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("tokokita"), "__repository__")
    origin = RemoteInstigatorOrigin(repository, name)
    instance.add_instigator_state(InstigatorState(origin, InstigatorType.SENSOR, InstigatorStatus.STOPPED))


@pytest.mark.parametrize("answer", [200, 500])
def test_alert_on_failure_alone_posts_the_failed_runs_alert_and_says_what_came_of_it(
    shop, runs, webhook, answer
):
    shop.configure(noon_timezone() + alert_settings(webhook))
    webhook.answer = answer
    stop_sensor(runs.instance, "alert_outbox")
    cursor = runs.evaluate("alert_on_failure").cursor
    shop.drop_bad_day(DAY)
    failed = runs.execute([DAY], tags={"dagster/backfill": "b"})
    runs.create(["2026-11-03"], **{"dagster/backfill": "b"})
    said = runs.evaluate("alert_on_failure", cursor=cursor).skip_message
    title = f"TokoKita: clean_orders failed for {DAY}"
    assert said.startswith(f"Run {failed.run_id[:8]} failed.")
    assert title in said
    if answer == 200:
        assert wait_until(lambda: webhook.titles) == [title]
    else:
        wait_until(lambda: "500" in runs.evaluate("alert_outbox").skip_message)


def test_homes_that_share_an_instance_leave_each_others_runs_alone(shop, runs, tmp_path):
    other = Runs(Shop(tmp_path / "other"), runs.instance, runs.workers)
    other.shop.drop_bad_day(DAY)
    other.execute([DAY], assets=["raw_orders", "clean_orders"])
    died = other.create(["2026-11-04"], STARTED, **{HOME_TAG: str(other.shop.root), COMMAND_TAG: "gone"})
    untagged = other.create(["2026-11-03"], STARTED, **{COMMAND_TAG: "theirs"})
    shop.drop_day("2026-11-04")
    shop.inbox().read(shop.inbox().look())
    with claim(other.shop.home, "theirs"):
        assert [request.partition_key for request in runs.tick("catch_up")] == ["2026-11-04"]
        assert len(runs.instance.get_runs(dg.RunsFilter(statuses=[STARTED]))) == 2
        assert (shop.states().failures, Outbox.load(shop.home).messages) == ({}, [])
        supervise(runs.instance, other.shop.home)
    assert [runs.instance.get_run_by_id(run.run_id).status.value for run in (died, untagged)] == [
        "FAILURE",
        "STARTED",
    ]


def test_a_run_from_before_the_home_was_moved_is_still_its_own(shop, runs, tmp_path):
    run = runs.create([DAY], STARTED, **{HOME_TAG: str(tmp_path / "old-place"), COMMAND_TAG: "gone"})
    supervise(runs.instance, shop.home)
    assert runs.instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.FAILURE
