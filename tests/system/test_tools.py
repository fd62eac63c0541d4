"""Dagster's own commands, and installing the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dagster_runs import GOLD
from tests.shop import DAY, TESTS, wait_until
from tokokita_assets.timeouts.group import GuardedProcess

pytestmark = pytest.mark.system
BIN = Path(sys.executable).parent
PROJECT = TESTS.parent
needs_dg = pytest.mark.skipif(not (BIN / "dg").exists(), reason="the dg extra is not installed")


@pytest.fixture
def environment(shop):
    expected = shop.drop_case("reference-day")
    shop.home.dagster.mkdir()
    os.environ |= {
        "TOKOKITA_HOME": str(shop.root),
        "DAGSTER_HOME": str(shop.home.dagster),
        "VIRTUAL_ENV": sys.prefix,
    }
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"HOME": str(shop.root.parent), "DAGSTER_DG_UPDATE_CHECK_ENABLED": "0"}
    (shop.root.parent / ".config").mkdir()
    (shop.root.parent / ".config/dg.toml").write_text("[cli.telemetry]\nenabled = false\n")
    return expected


@pytest.mark.parametrize("command", ["dagster dev -w workspace.yaml", pytest.param("dg dev", marks=needs_dg)])
def test_a_day_materializes_through_the_webserver(shop, up, environment, command):
    with up.log.open("w") as log:
        server = GuardedProcess(
            [*command.split(), "--port", str(up.port)], cwd=PROJECT, stdout=log, stderr=log
        )
    try:
        up.process = server.process
        up.wait_for_assets()
        assert up.outcome(up.materialize(DAY)) == "SUCCESS"
        assert shop.gold_files() == environment
        stamps = shop.stamps()
        wait_until(up.is_idle)
        assert (
            up.outcome(up.materialize(DAY, config={"resources": {"pipeline": {"config": {"force": True}}}}))
            == "SUCCESS"
        )
        assert not shop.stamps().items() & stamps.items()
        assert up.counts(GOLD) == (1, 0)
        up.stop()
    finally:
        server.kill()


@needs_dg
def test_dg_checks_and_launches(shop, environment):
    subprocess.run(["dg", "check", "defs"], cwd=PROJECT, check=True)
    subprocess.run(["dg", "launch", "--assets", "*", "--partition", DAY], cwd=PROJECT, check=True)
    assert shop.gold_files() == environment


@pytest.mark.skipif(not (PROJECT / ".git").exists() or not shutil.which("git"), reason="needs a git checkout")
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_a_clean_install_runs_the_demo_outside_the_checkout(tmp_path, form):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip = [tmp_path / "venv/bin/pip", "--quiet"]
    target = f"git+{PROJECT.as_uri()}"
    if form == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, PROJECT], check=True)
        (target,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "--no-compile", target], check=True)
    subprocess.run([tmp_path / "venv/bin/tokokita", "demo"], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("data/gold/*.csv"))) == 30
    assert (tmp_path / "data/report.html").exists()
