import os
import subprocess
import sys
import time

import psutil
import pytest

from tests.shop import TESTS, is_alive, wait_until
from tests.timeouts import work
from tokokita_assets.timeouts import TimedOut, Worker, WorkerDied, WorkerPair, run_with_timeout


@pytest.mark.parametrize("hang", [work.sleep, work.spin_in_c, work.block_on_read, work.ignore_sigterm])
def test_each_kind_of_hang_is_dead_within_a_second_of_its_limit(hang):
    with Worker() as worker:
        pid = worker.call(os.getpid, timeout_s=30)
        started = time.monotonic()
        with pytest.raises(TimedOut):
            worker.call(hang, timeout_s=0.5)
        assert 0.5 <= time.monotonic() - started < 1.5
        assert not is_alive(pid)
        assert worker.call(os.getpid, timeout_s=30) != pid


def test_results_and_errors_come_back_and_no_process_stays():
    before = psutil.Process().children()
    assert run_with_timeout(work.act, 4, timeout_s=30) == 0.25
    with pytest.raises(ZeroDivisionError):
        run_with_timeout(work.act, 0, timeout_s=30)
    with pytest.raises(WorkerDied, match="signal 9"):
        run_with_timeout(work.act, "die", timeout_s=30)
    assert set(psutil.Process().children()) <= set(before)


@pytest.mark.parametrize("with_helper", [False, True])
def test_a_bad_call_costs_no_other(with_helper):
    calls = [((what,), 0.5) for what in (1, "hang", "die", 0, 2, 4)]
    with WorkerPair() as workers:
        outcomes = dict(workers.share(work.act, (), calls, with_helper=with_helper))
    assert [type(outcomes[n]) for n in range(6)] == [
        float,
        TimedOut,
        WorkerDied,
        ZeroDivisionError,
        float,
        float,
    ]


def test_work_that_nobody_waits_for_is_stopped():
    with WorkerPair() as workers:
        pid = workers.call(os.getpid, timeout_s=30)
        outcomes = workers.share(work.act, (), [(("hang",), 600), ((1,), 600)], with_helper=True)
        assert next(outcomes) == (1, 1)
        outcomes.close()
        assert not is_alive(pid)
        assert workers.call(work.act, 2, timeout_s=30) == 0.5


def test_a_worker_and_its_children_die_with_a_sigkilled_caller(tmp_path):
    pid_file = tmp_path / "pids"
    script = (
        "import pathlib, sys; from tests.timeouts import work; from tokokita_assets.timeouts import run_with_timeout;"
        "run_with_timeout(work.hang_with_a_child, pathlib.Path(sys.argv[1]), timeout_s=600)"
    )
    with subprocess.Popen([sys.executable, "-c", script, pid_file], cwd=TESTS.parent) as caller:
        pids = wait_until(lambda: pid_file.exists() and pid_file.read_text().split())
        caller.kill()
    wait_until(lambda: not any(is_alive(int(pid)) for pid in pids), seconds=1)
