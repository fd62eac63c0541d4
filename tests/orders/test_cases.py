"""Invented inboxes, each with the gold that it must give, or the words that its refusal must have."""

import re
import shutil

import pytest

from tests.shop import CASES, TESTS


@pytest.mark.parametrize(
    "case", sorted([*CASES.iterdir(), *(TESTS / "line-cases").iterdir()]), ids=lambda path: path.name
)
def test_case(shop, case):
    shutil.copytree(case / "inbox", shop.home.inbox, copy_function=shutil.copyfile, dirs_exist_ok=True)
    if (case / "tokokita.toml").exists():
        shop.configure((case / "tokokita.toml").read_text())
    faults = shop.build()
    expected = {path.name: path.read_bytes() for path in case.glob("expected/*")}
    if faults and (case / "may_refuse").exists():
        assert re.search((case / "may_refuse").read_text().strip(), " ".join(map(str, faults.values())), re.I)
        assert shop.gold_files() == {}
    else:
        assert expected
        assert (faults, shop.gold_files()) == ({}, expected)
