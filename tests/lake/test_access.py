"""Outputs are private, until the user opens gold/ up."""

import os
import shutil
import stat
import struct

import pytest

from tests.shop import DAY

ACL, NOBODY = "system.posix_acl_access", 65534


def modes(shop, pattern):
    return {stat.S_IMODE(path.stat().st_mode) for path in shop.root.glob(pattern)}


def acl(rights):
    """As `setfacl -m u:nobody:...` leaves it on something private."""
    entries = [
        (0x01, rights | 2, -1),
        (0x02, rights, NOBODY),
        (0x04, 0, -1),
        (0x10, rights, -1),
        (0x20, 0, -1),
    ]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.fixture
def gold(shop):
    shop.root.chmod(0o755)
    shop.drop_day(DAY)
    shop.build()
    return shop.root / "gold"


def test_gold_takes_the_mode_and_group_of_its_folder_and_nothing_else_does(shop, gold):
    assert modes(shop, "gold/**/*.csv") | modes(shop, "gold/**") == {0o600, 0o700}
    group = NOBODY if os.geteuid() == 0 else [os.getegid(), *os.getgroups()][-1]
    os.chown(gold, -1, group)
    gold.chmod(0o750)
    shutil.rmtree(gold / "per_sumber")
    shop.drop_day("2026-11-03")
    shop.build(DAY, "2026-11-03", force=True)
    shared = [*gold.glob("*.csv"), *gold.glob("per_sumber/*")]
    assert [(stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) for path in shared] == [
        (0o640, group)
    ] * 4
    assert modes(shop, "gold/per_sumber") == {0o750}
    assert modes(shop, "gold/per_produk/*") | modes(shop, "clean/*") == {0o600}


def test_a_file_that_was_opened_up_stays_so(shop, gold):
    (gold / f"summary_harian_{DAY}.csv").chmod(0o644)
    shop.build(DAY, force=True)
    assert modes(shop, "gold/*.csv") == {0o644}


@pytest.mark.parametrize("kind", ["access", "default"])
def test_an_acl_of_the_folder_reaches_new_and_rebuilt_files(shop, gold, kind):
    try:
        os.setxattr(gold, ACL, acl(5))
        os.setxattr(gold, f"system.posix_acl_{kind}", acl(5))
    except OSError:
        pytest.skip("the file system has no ACLs")
    shop.drop_day("2026-11-03")
    for _ in range(2):
        shop.build(DAY, "2026-11-03", force=True)
        assert [os.getxattr(path, ACL) for path in gold.glob("*.csv")] == [acl(4)] * 2
