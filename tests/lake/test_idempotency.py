import os
import re
import shutil
from decimal import Decimal

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.shop import DAY, line, november
from tokokita_assets import read_gold
from tokokita_assets.errors import PipelineError
from tokokita_assets.lake import snapshot
from tokokita_assets.orders import schema
from tokokita_assets.orders.fields import FIELDS


@pytest.fixture
def built(shop):
    for day in november(1, 3):
        shop.drop_day(
            day, [line(f"A{day}", day, city="Jkt" if day == DAY else "Bogor"), line(f"B{day}", day, price="")]
        )
    assert shop.build() == {}
    return shop


def touched_by(shop, change):
    before = shop.stamps()
    change()
    assert shop.build() == {}
    return sorted(name for name, stamp in shop.stamps().items() if before.get(name) != stamp)


def stale_days(shop):
    return [day for day in november(1, 3) if shop.state(day).state != "up to date"]


def test_an_unchanged_day_touches_no_file(built):
    assert touched_by(built, (built.home.inbox / f"pesanan_{DAY}.csv").touch) == []
    built.configure('deadline = "07:00"\n[policy]\nretries = 5')
    assert stale_days(built) == []


def test_force_rewrites_the_same_bytes(built):
    before = built.outputs()
    assert touched_by(built, lambda: built.build(force=True)) == sorted(before)
    assert built.outputs() == before


def test_a_changed_file_rebuilds_only_its_day(built):
    touched = touched_by(built, lambda: built.drop_day(DAY, [line(price=5)]))
    assert len(touched) == 5
    assert all(DAY in name for name in touched)


def test_a_changed_setting_rewrites_only_what_it_changes(built):
    touched = touched_by(built, lambda: built.configure('[cities]\n"Jkt" = "Jakarta"'))
    assert touched == [f"clean/pesanan_{DAY}.parquet", f"gold/summary_harian_{DAY}.csv"]
    built.configure('[cities]\n"Jkt" = "Jakarta"\n[layouts.shopee]\ncounted = ["Selesai"]')
    assert stale_days(built) == []


def test_a_new_rules_version_makes_every_day_out_of_date(built, monkeypatch):
    monkeypatch.setattr(snapshot, "RULES_VERSION", "edited")
    assert stale_days(built) == november(1, 3)


@pytest.mark.parametrize("folder", ["raw", "clean", "gold", "gold/per_produk", "set_aside"])
@pytest.mark.parametrize("harm", ["delete", "flip a byte"])
def test_a_missing_or_damaged_output_is_rebuilt_alone(built, folder, harm):
    before = built.outputs()
    (path,) = built.root.glob(f"{folder}/*{DAY}*")
    status = path.stat()
    if harm == "delete":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:-2] + b"!!")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert stale_days(built) == [DAY]
    assert touched_by(built, lambda: None) == [str(path.relative_to(built.root))]
    assert built.outputs() == before


def test_a_home_restored_from_a_backup_is_up_to_date(built, tmp_path):
    copy = type(built)(shutil.copytree(built.root, tmp_path / "restored"))
    assert touched_by(copy, lambda: None) == []


def test_damaged_rows_and_records_are_made_again_from_the_inbox(built):
    before = built.outputs()
    for path in (*built.home.intake.glob("rows/*"), *built.root.glob("state/days/*")):
        path.write_bytes(b"")
    assert built.build() == {}
    assert built.outputs() == before


def test_losing_the_catalog_never_loses_a_removed_files_day(built):
    (built.home.inbox / f"pesanan_{DAY}.csv").unlink()
    before = built.outputs()
    shutil.rmtree(built.home.intake)
    assert {day: fault.code for day, fault in built.build().items()} == {DAY: "forgotten"}
    assert built.outputs() == before


@pytest.mark.parametrize("document", ["intake/catalog.json", f"state/days/{DAY}.json"])
def test_a_newer_format_is_refused(built, document):
    (built.root / document).write_text('{"format": 3, "deliveries": [], "builds": []}')
    with pytest.raises(PipelineError, match=r"format version 3.*upgrade tokokita"):
        built.state()


def test_parquet_from_a_newer_release_is_not_overwritten(built):
    path = built.root / f"clean/pesanan_{DAY}.parquet"
    assert pq.read_metadata(path).metadata[b"tokokita_format"] == b"2"
    pq.write_table(pq.read_table(path).replace_schema_metadata({"tokokita_format": "3"}), path)
    newer = path.read_bytes()
    assert built.build(DAY)[DAY].code == "newer_format"
    assert path.read_bytes() == newer


def test_every_day_has_the_declared_columns_and_the_same_types(built):
    built.drop_day("2026-11-04", [])
    built.build()
    extras = [field.name for field in FIELDS if field.extra]
    for folder, columns, undelivered in (("raw", schema.RAW, extras), ("clean", schema.CLEAN, [])):
        (types,) = {pq.read_schema(path) for path in built.root.glob(f"{folder}/*")}
        assert types.names == [column.name for column in columns if column.name not in undelivered]
        assert len(pd.read_parquet(built.root / folder)) == 6


def test_gold_reads_into_pandas_and_every_summary_adds_up_alike(built):
    built.drop_day(DAY, [line(product="=1+1", price="0.25", quantity=2), line(product='"Kaos, ""XL"""')])
    built.build()
    frames = {
        by: read_gold(DAY, "2026-11-30", by=by, home=built.root) for by in ("city", "source", "product")
    }
    assert {frame["omzet"].sum() for frame in frames.values()} == {Decimal("2000.5")}
    assert frames["product"]["produk"].tolist() == ["=1+1", 'Kaos, "XL"', "Kaos"]
    assert frames["product"]["jumlah_unit"].tolist() == [2, 1, 1]
    assert read_gold("2020-01-01", "2020-01-02", home=built.root).empty
    with pytest.raises(ValueError, match=re.escape("city, source, product")):
        read_gold(by="kota", home=built.root)
