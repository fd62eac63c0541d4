"""The tutorial's commands, run as they are written, print what it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.daemon import Daemon
from tests.shop import TESTS, Shop, november, wait_until

pytestmark = pytest.mark.system


def test_the_tutorial(tmp_path, webhook):
    blocks = re.findall(r"```(sh|text)\n(.*?)```", (TESTS.parent / "docs/tutorial.md").read_text(), re.S)
    alerting = {"TOKOKITA_ALERT_URLS": webhook.url}
    env = os.environ | alerting | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    up, printed = None, ""

    def shown():
        return printed + "\n".join(f"{alert['title']}\n{alert['message']}" for alert in webhook.alerts)

    try:
        for kind, text in blocks:
            if kind == "text":
                wait_until(lambda text=text: all(row in shown() for row in text.splitlines()), 60, shown())
            elif text == "tokokita up --home toko\n":
                shop = Shop(tmp_path / "toko")
                shop.env |= alerting
                up = Daemon(shop).start()  # On a free port.
                assert up.counts("gold_daily_summary") == (2, 0)
                up.backfill(november(1, 2))
                wait_until(lambda up=up: len(up.runs()) == 2 and up.is_idle(), 120, "the backfill")
                assert [run["status"] for run in up.runs()] == ["SUCCESS"] * 2
            else:
                done = subprocess.run(
                    ["bash", "-c", text], cwd=tmp_path, env=env, capture_output=True, text=True
                )
                printed = done.stdout
                assert "Traceback" not in done.stderr
    finally:
        if up:
            up.stop()
    assert len(webhook.alerts) == 2
