"""Damage is never repaired by deleting."""

import shutil

import pytest

from tests.exports import built, native, nov, orders, revenue, save
from tokokita_assets.errors import PipelineError
from tokokita_assets.ledger import retractions
from tokokita_assets.ledger.journal import load_ledger


@pytest.fixture
def lived_in(shop):
    """Day 1's file has been removed, day 2's is there, and day 3's is there but retracted."""
    for day in (1, 2, 3):
        save(shop, f"{day}.csv", day + 1, native(*orders(day, day, day)))
        shop.build()
    (shop.home.inbox / "1.csv").unlink()
    settings = shop.home.load_settings()
    ledger = load_ledger(shop.home, settings)
    retractions.retract(shop.home, settings, ledger, "3.csv", ledger.files["3.csv"].content)
    assert built(shop, 1, 2, 3) == [1, 2, None]
    return shop


def rows_file(shop, day):
    return shop.root / f"intake/rows/{nov(day)}.parquet"


def spoil(path):
    path.unlink()
    path.write_bytes(b"PAR1 spoiled")


@pytest.mark.parametrize("harm", [spoil, lambda path: path.unlink()])
def test_the_index_is_rebuilt_with_removed_files_and_retractions(lived_in, harm):
    before = lived_in.outputs()
    harm(lived_in.home.index_file)
    for folder in ("raw", "clean", "gold", "state"):
        shutil.rmtree(lived_in.root / folder)
    assert built(lived_in, 1, 2, 3) == [1, 2, None]
    assert lived_in.outputs() == before


def test_an_older_index_catches_up_with_the_journal(lived_in):
    older = lived_in.home.index_file.read_bytes()
    save(lived_in, "4.csv", 5, native(*orders(4, 4, 4)))
    lived_in.build()
    (lived_in.home.inbox / "4.csv").unlink()
    lived_in.home.index_file.write_bytes(older)
    assert built(lived_in, 1, 4) == [1, 4]


def test_the_index_mends_the_journal_and_only_losing_both_needs_a_backup(lived_in):
    spoil(lived_in.home.journal_entry(1))
    index = lived_in.home.index_file.read_bytes()
    spoil(lived_in.home.index_file)
    with pytest.raises(PipelineError, match=r"000001\.json.*restore either"):
        lived_in.build()
    lived_in.home.index_file.write_bytes(index)
    save(lived_in, "4.csv", 5, native(*orders(4, 4, 4)))
    lived_in.build()
    spoil(lived_in.home.index_file)
    assert built(lived_in, 1, 2, 3, 4) == [1, 2, None, 4]


@pytest.mark.parametrize("news", [False, True])
def test_damaged_rows_are_read_again_from_the_inbox_and_kept(lived_in, news):
    spoil(rows_file(lived_in, 2))
    if news:
        save(lived_in, "more.csv", 9, native(*orders(2, 2, 2, a_day=2)))
    assert lived_in.build(nov(2), force=not news) == {}
    assert revenue(lived_in, 2) == [4 if news else 2]
    assert [path.read_bytes() for path in lived_in.root.glob("intake/damaged/*")] == [b"PAR1 spoiled"]


@pytest.mark.parametrize("fix", ["restore", "put back", "give up"])
@pytest.mark.system
def test_damaged_rows_of_a_removed_file_fail_their_day_and_each_printed_fix_works(lived_in, fix):
    path = rows_file(lived_in, 1)
    backup = path.read_bytes()
    spoil(path)
    save(lived_in, "more.csv", 9, native(orders(1, 1, 5, a_day=2)[1]))
    faults = lived_in.build(force=True)
    assert set(faults) == {nov(1), "more.csv"}
    assert "`tokokita retract intake/rows/2026-11-01.parquet`" in faults[nov(1)].fix
    assert path.read_bytes() == b"PAR1 spoiled"
    if fix == "restore":
        path.write_bytes(backup)
    elif fix == "put back":
        save(lived_in, "again.csv", 10, native(*orders(1, 1, 1)))
        lived_in.build(force=True)
    else:
        lived_in.cli("retract", "intake/rows/2026-11-01.parquet")
    assert built(lived_in, 1, 2) == [5 if fix == "give up" else 6, 2]


def test_rows_that_are_whole_cannot_be_given_up(lived_in):
    assert "not damaged" in lived_in.cli("retract", str(rows_file(lived_in, 1)), status=2).stderr
