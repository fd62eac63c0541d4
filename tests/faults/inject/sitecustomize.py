"""Makes any Python process misbehave at chosen writes, so that the product needs no hooks for tests.

TEST_FAULT is JSON. `match` is a pattern for "<step> <path>", where a step is write, sync, rename or
remove. Of the matching steps, counted across processes, those numbered `first` to `last` do `action`.
"""

import errno
import fcntl
import json
import os
import re
import signal
import sys
import time

FAULT = json.loads(os.environ.get("TEST_FAULT", "null"))


def ignore_sigterm():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(600)


def fail():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def kill_run():
    """A worker's parent is the run; any other process is the run itself."""
    os.kill(os.getppid() if "-c" in sys.orig_argv else os.getpid(), signal.SIGKILL)
    time.sleep(600)


ACTIONS = {
    "count": lambda: None,
    "slow": lambda: time.sleep(1.5),
    "sleep": lambda: time.sleep(600),
    "spin_in_c": lambda: sum(range(10**14)),
    "block_on_read": lambda: os.read(os.pipe()[0], 1),
    "ignore_sigterm": ignore_sigterm,
    "die": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "disk_full": fail,
    "kill_run": kill_run,
}


def step(name, path):
    if str(path).startswith(FAULT["home"]) and re.search(FAULT["match"], f"{name} {path}"):
        with open(FAULT["log"], "a+") as log:  # noqa: PTH123 - pathlib would slow every process's start
            fcntl.flock(log, fcntl.LOCK_EX)  # Or two threads could take one number and skip another.
            log.write(f"{os.getpid()} {time.time()}\n")
            log.seek(0)
            number = len(log.readlines())
        if FAULT.get("first", 1) <= number <= FAULT.get("last", number):
            ACTIONS[FAULT["action"]]()


def audit(event, arguments):
    if event == "open" and arguments[2] & os.O_WRONLY and str(arguments[0]) != FAULT["log"]:
        opened[0] = arguments[0] if not isinstance(arguments[0], int) else opened[0]
        step("write", arguments[0])
    elif event in ("os.rename", "os.remove"):
        step(event.removeprefix("os."), arguments[0])


def fsync(descriptor, real=os.fsync):
    step("sync", opened[0])
    real(descriptor)


if FAULT:
    opened = [""]
    sys.addaudithook(audit)
    os.fsync = fsync
