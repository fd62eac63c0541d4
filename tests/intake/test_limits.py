import gzip
import resource
import struct
import sys
import time
import zipfile
from datetime import date, timedelta

import pytest

from tests.shop import HEADER, line
from tokokita_assets.intake import limits


def write_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            for _ in range(101):
                sheet.write(b" " * 10_000_000)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
@pytest.mark.system
def test_a_workbook_that_unpacks_past_the_limit_is_refused_under_a_memory_cap(shop):
    write_bomb(shop.home.inbox / "bomb.xlsx")
    forged = bytearray((shop.home.inbox / "bomb.xlsx").read_bytes())
    struct.pack_into("<I", forged, forged.rindex(b"PK\x01\x02") + 24, 1000)
    shop.drop("forged.xlsx", bytes(forged))
    started = time.monotonic()
    result = shop.cli(
        "run", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    )
    assert "bomb.xlsx: it unpacks to 1.01 GB or more, past the limit of 1 GB" in result.stderr
    assert "forged.xlsx: the workbook or archive is damaged" in result.stderr
    assert time.monotonic() - started < 30


def test_a_file_past_the_limit_is_refused_unread(shop):
    with shop.drop("huge.csv", "").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert "past the limit of 4 GB" in str(shop.build()["huge.csv"])


def test_unpacking_stops_at_the_limit(shop, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    shop.drop("orders.csv.gz", gzip.compress(b"x" * 2000))
    assert shop.build()["orders.csv.gz"].code == "past_limit"


def test_a_cell_far_to_the_right_is_refused_before_the_sheet_is_laid_out(shop):
    shop.drop_workbook("wide.xlsx", Data=[HEADER.split(","), [None] * 16_000 + ["x"]])
    assert "limit of 500 columns" in str(shop.build()["wide.xlsx"])


def test_too_many_days(shop):
    shop.drop("all.csv", [line(n, date(2010, 1, 1) + timedelta(n)) for n in range(limits.DAYS + 1)])
    assert "4,001 days, past the limit of 4,000 days" in str(shop.build()["all.csv"])
