"""Whatever stops a build, each file is wholly old or wholly new, and the next plain run repairs the rest."""

import os
import shutil

import pytest

from tests.shop import DAY, Shop, line, wait_until

# Every write of ours. Dagster's own files are SQLite's concern, and a lock file holds nothing.
EVERY_WRITE = r"(write|sync|rename|remove) .*/(intake|raw|clean|gold|set_aside|state/days)/"
OLD = [line("A"), line("B", price="")]
NEW = [line("A", price=2000), line("C", city="Depok"), line("D", status="batal")]
SLICES = 4


def about_to_change(folder):
    shop = Shop(folder)
    shop.configure("[policy]\nretries = 0")
    shop.drop_day(DAY, OLD)
    shop.build()
    shop.drop_day(DAY, NEW)
    return shop


@pytest.mark.system
@pytest.mark.parametrize("action", ["disk_full", "kill_run"])
@pytest.mark.parametrize("first_step", range(1, SLICES + 1))
def test_a_fault_at_every_write_step_in_turn(tmp_path, action, first_step):
    reference = about_to_change(tmp_path / "reference")
    old = reference.outputs()
    reference.inject(match=EVERY_WRITE, action="count")
    reference.cli("run")
    new, steps = reference.outputs(), len(reference.fault_hits())
    assert steps > 30

    for step in range(first_step, steps + 1, SLICES):
        shop = about_to_change(tmp_path / f"step{step}")
        shop.inject(match=EVERY_WRITE, action=action, first=step, last=step)
        shop.cli("run", status=None)
        assert len(shop.fault_hits()) >= step
        wait_until(lambda shop=shop: not shop.leftover_processes(), 5)
        published = {name: data for name, data in shop.outputs().items() if not name.endswith(".tmp")}
        assert published.keys() == old.keys()
        assert all(data in (old[name], new[name]) for name, data in published.items()), f"step {step}"

        shop.heal()
        shop.cli("run")
        assert shop.outputs() == new, f"step {step}"
        assert list(shop.root.rglob("*.tmp")) == [], f"step {step}"
        assert len(list(shop.home.intake.rglob("*.parquet"))) == 1, f"step {step}"
        shutil.rmtree(shop.root)


@pytest.mark.system
def test_the_draft_of_a_killed_report_is_cleared_once_it_is_old(shop):
    shop.drop_day(DAY)
    shop.build()
    shop.inject(match=r"rename .*report\.html", action="die")
    for _ in range(2):
        shop.cli("report", status=None)
    old, recent = shop.root.glob(".*.tmp")
    (users_own := shop.root / ".notes.tmp").touch()
    for path in (old, users_own):
        os.utime(path, (0, 0))
    shop.heal()
    shop.cli("run", "--force")
    assert set(shop.root.glob(".*.tmp")) == {recent, users_own}
