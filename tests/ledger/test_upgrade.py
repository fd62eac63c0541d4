"""A home that the first release built opens whole, also after a kill at any step of its upgrade."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile

import pandas as pd
import pytest

from tests.exports import TILL, native, nov, order, orders, revenue, save, shopee, till
from tests.servers import Webhook, alert_settings
from tests.shop import HEADER, TESTS, Shop
from tokokita_assets.defs.instance import open_instance

FIRST_RELEASE = "1058341"
GOLD = [31, 32, 33, 34, None, 0, 7]
LEDGER_WRITES = r"(write|sync|rename|remove) .*/(intake/|state/first_day)"


@pytest.fixture(scope="module")
def released_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(
        ["git", "archive", FIRST_RELEASE, "tokokita_assets"], cwd=TESTS.parent, capture_output=True
    )
    if archive.returncode:
        pytest.skip("this copy of the project has no history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as code:
        code.extractall(folder, filter="data")
    shop = Shop(folder / "home")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("DAGSTER", "TOKOKITA"))}

    def release(*arguments):
        command = [sys.executable, "-m", "tokokita_assets", *arguments, "--home", str(shop.root)]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr

    shop.configure(TILL + '[sources.kasir]\norder_ids = "daily"\n')
    save(shop, "export.csv", 4, shopee(*orders(1, 3)))
    for day in (1, 2, 3, 4):
        save(shop, f"kasir/{day}.csv", day + 1, till(day, [day, 20]))
    save(shop, "wrong.csv", 6, native(order("W", 5, 500)))
    save(shop, f"pesanan_{nov(6)}.csv", 7, HEADER)
    for name in ("own.csv", "own - Copy.csv"):
        save(shop, name, 8, native(order("N", 7, 7)))
    shop.drop("notes.txt", "hello")
    release("run")
    save(shop, "export.csv", 5, shopee(*orders(3, 4)))
    for name in ("kasir/1.csv", "own.csv", "own - Copy.csv", f"pesanan_{nov(6)}.csv"):
        (shop.home.inbox / name).unlink()
    release("retract", "wrong.csv")
    release("run")
    assert json.loads(shop.home.index_file.read_text())["format"] == 1
    assert revenue(shop, *range(1, 8)) == GOLD
    return shop


def copy_of(released_home, folder):
    shop = Shop(shutil.copytree(released_home.root, folder))
    shutil.rmtree(shop.root / "raw")  # So that every row has to come through the upgrade.
    return shop


def delivered_rows(shop):
    rows = pd.concat(pd.read_parquet(path) for path in shop.root.glob("raw/*"))
    return set(rows[["sumber", "id_pesanan", "waktu_pesanan", "produk", "harga"]].itertuples(index=False))


@pytest.mark.system
def test_every_row_retraction_alert_and_run_is_carried_over(released_home, tmp_path):
    shop = copy_of(released_home, tmp_path / "home")
    before = {path: path.read_bytes() for path in shop.root.glob("intake/*")}
    assert f"[{nov(1)}] would build" in shop.cli("run", "--dry-run").stdout
    assert before == {path: path.read_bytes() for path in shop.root.glob("intake/*")}
    with Webhook() as webhook:
        shop.configure(shop.home.settings_file.read_text() + alert_settings(webhook))
        assert "restated" not in shop.cli("run", status=1).stdout
    assert webhook.titles == ["TokoKita: cannot read notes.txt"]
    assert revenue(shop, *range(1, 8)) == GOLD
    assert delivered_rows(shop) == delivered_rows(released_home)
    assert shop.status()["retracted_files"] == ["wrong.csv"]
    with open_instance(shop.home, shop.home.load_settings()) as instance:
        first_run = instance.get_runs()[-1]
        assert "tokokita/home" not in first_run.tags
        assert instance.all_logs(first_run.run_id)
    shop.cli("retract", "--undo", "wrong.csv", status=1)
    assert revenue(shop, 5) == [500]


@pytest.mark.system
def test_a_damaged_piece_fails_its_own_day_only(released_home, tmp_path):
    shop = copy_of(released_home, tmp_path / "home")
    (part,) = json.loads(shop.home.index_file.read_text())["deliveries"]["kasir/1.csv"]["parts"]
    (shop.home.intake / f"{part['pieces'][nov(1)]['digest']}.parquet").write_bytes(b"")
    assert {key: fault.file for key, fault in shop.build().items() if key != "notes.txt"} == {
        nov(1): "kasir/1.csv"
    }
    save(shop, "kasir/1.csv", 9, till(1, [1, 20]))
    assert list(shop.build()) == ["notes.txt"]
    assert revenue(shop, *range(1, 8)) == GOLD


@pytest.mark.system
@pytest.mark.parametrize("first_step", [1, 2])
def test_a_kill_at_each_step_of_the_upgrade(released_home, tmp_path, first_step):
    reference = copy_of(released_home, tmp_path / "reference")
    reference.inject(match=LEDGER_WRITES, action="count")
    reference.cli("status")
    steps = len(reference.fault_hits())
    assert steps > 30
    for step in range(first_step, steps + 1, 2):
        shop = copy_of(released_home, tmp_path / f"step{step}")
        shop.inject(match=LEDGER_WRITES, action="die", first=step, last=step)
        assert shop.cli("status", status=None).returncode == -9
        assert list(shop.build()) == ["notes.txt"], step
        assert revenue(shop, *range(1, 8)) == GOLD, step
        assert delivered_rows(shop) == delivered_rows(released_home), step
        shutil.rmtree(shop.root)
