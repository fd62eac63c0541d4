"""Functions for a worker to run."""

import os
import signal
import subprocess
import time


def sleep():
    time.sleep(600)


def spin_in_c():
    sum(range(10**14))


def block_on_read():
    os.read(os.pipe()[0], 1)


def ignore_sigterm():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sleep()


def hang_with_a_child(pid_file):
    pid_file.write_text(f"{os.getpid()} {subprocess.Popen(['sleep', '600']).pid}")
    spin_in_c()


def act(what):
    if what == "hang":
        sleep()
    if what == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    return 1 / what
