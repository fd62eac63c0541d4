"""The supervisor's parts that need no running Dagster."""

import socket
import time
from pathlib import Path

import dagster as dg
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from dagster._core.scheduler import instigation
from dagster._core.storage.schedules import SqliteScheduleStorage

from tokokita_assets.defs.internals.daemon import Pace, _Sensors, undo_future_ticks
from tokokita_assets.defs.internals.launched_runs import cancel_if_unclaimed, requeue_lost_launches
from tokokita_assets.errors import Fault
from tokokita_assets.lake.locks import claim
from tokokita_assets.service.child import STALLED, Assignment, Child
from tokokita_assets.service.processes import Processes
from tokokita_assets.service.supervisor import _reassure_systemd

Status = dg.DagsterRunStatus


@dg.job
def idle():
    pass


def launched(instance):
    origin = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("tokokita"), "__repository__")
    run = instance.create_run_for_job(idle, remote_job_origin=origin.get_job_origin("idle"))
    instance.report_dagster_event(dg.DagsterEvent("PIPELINE_STARTING", "idle"), run.run_id)
    return run


def test_only_an_unclaimed_launch_is_queued_again_or_cancelled_outright(shop, runs):
    instance = runs.instance
    lost, taken, stopped = (launched(instance) for _ in range(3))

    def statuses():
        return [instance.get_run_by_id(run.run_id).status for run in (lost, taken, stopped)]

    with claim(shop.home, taken.run_id):
        requeue_lost_launches(instance, shop.home, after_s=600)
        assert statuses() == [Status.STARTING] * 3
        instance.report_run_canceling(stopped)
        requeue_lost_launches(instance, shop.home, after_s=0)
        instance.report_run_canceling(taken)
        for run in (lost, taken, stopped):
            cancel_if_unclaimed(instance, shop.home, run.run_id)
    assert statuses() == [Status.QUEUED, Status.CANCELING, Status.CANCELED]


def test_a_schedule_that_last_ticked_in_the_future_is_brought_back_and_the_stock_storage_reads_it(runs):
    instance, future = runs.instance, time.time() + 400 * 86_400
    origin = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("tokokita"), "r").get_instigator_origin(
        "nightly"
    )
    data = instigation.ScheduleInstigatorData("0 2 * * *", future, future)
    state = instigation.InstigatorState(
        origin, InstigatorType.SCHEDULE, instigation.InstigatorStatus.RUNNING, data
    )
    instance.add_instigator_state(state)
    ids = state.instigator_origin_id, state.selector_id
    instance.create_tick(
        instigation.TickData(
            ids[0],
            "nightly",
            InstigatorType.SCHEDULE,
            instigation.TickStatus.SKIPPED,
            future,
            selector_id=ids[1],
        )
    )
    undo_future_ticks(instance)
    stock = SqliteScheduleStorage.from_local(f"{instance.root_directory}/schedules")
    (stored,), (tick,) = stock.all_instigator_state(), stock.get_ticks(*ids)
    assert max(tick.timestamp, *stored.instigator_data[1:]) <= time.time()


def test_a_sensor_is_overdue_while_its_ticks_fail_and_only_if_it_is_essential(monkeypatch):
    def sensor(name):
        return type("Sensor", (), {"name": name, "selector_id": name})

    sensors = _Sensors(Pace(), lambda: False)
    for name, overdue in (("the_users_own", 0), ("catch_up", 95)):
        for now in range(0, 100, 5):
            monkeypatch.setattr(time, "monotonic", lambda now=now: now)
            sensors._note_due(sensor(name), None, 2)
        assert sensors.overdue_s == overdue


def test_a_second_stall_shows_that_restarts_do_not_help(shop, monkeypatch):
    def start(child, *_):
        child.is_ready = True

    monkeypatch.setattr(Child, "start", start)
    said = []
    processes, assignment = (
        Processes(said.append),
        Assignment(shop.home, shop.home.load_settings(), 1, None, Path()),
    )
    processes.keep_running(assignment, paused=False)
    for is_hopeless in (False, True):
        processes.daemon.problem = STALLED
        assert processes.keep_running(assignment, paused=False) == [processes.daemon]
        assert isinstance(processes.hopeless, Fault) == is_hopeless
    processes._group.kill()
    assert len(said) == 2


def test_systemd_is_reassured(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        _reassure_systemd()
        assert systemd.recv(100, socket.MSG_DONTWAIT) == b"WATCHDOG=1"
