"""The examples of docs/extending.md, applied to a copy of the package."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.shop import DAY, TESTS

EXPORT = f"""No. Pesanan,Status Pesanan,Waktu Pesanan Dibuat,Nama Produk,Jumlah,Total Harga Produk,Kota/Kabupaten,Opsi Pengiriman
A,Selesai,{DAY} 09:00,Kaos,1,75.000,KOTA BOGOR,SPX
B,Selesai,{DAY} 10:00,Topi,1,30.000,KOTA BOGOR,SPX
C,Selesai,{DAY} 11:00,Tas,1,90.000,KOTA BOGOR,JNE
D,Selesai,{DAY} 12:00,TES jangan dikirim,1,5.000,KOTA BOGOR,JNE
"""


@pytest.mark.system
def test_a_column_a_rule_and_a_table_reach_a_home_that_is_already_built(shop, tmp_path):
    shop.drop("export.csv", EXPORT)
    assert shop.build() == {}
    assert shop.gold() == ["Bogor,4,200000"]

    project = tmp_path / "project"
    shutil.copytree(TESTS.parent / "tokokita_assets", project / "tokokita_assets")
    edits = re.findall(
        r"```diff\n--- (.*?)\n (.*?\n)(.*?)```", (TESTS.parent / "docs/extending.md").read_text(), re.S
    )
    assert len(edits) == 4
    for name, anchor, added in edits:
        source = (project / name).read_text()
        assert source.count(anchor) == 1
        (project / name).write_text(source.replace(anchor, anchor + re.sub(r"(?m)^\+", "", added)))

    shop.env["PYTHONPATH"] = str(project)
    shop.cli("run", cwd=project)
    assert shop.gold() == ["Bogor,3,195000"]
    assert ",D,cancelled,test_order,TES jangan dikirim" in shop.home.set_aside(DAY).read_text()
    assert (shop.root / f"gold/per_kurir/kurir_{DAY}.csv").read_text().splitlines() == [
        "tanggal,kurir,omzet,terbesar", f"{DAY},JNE,90000,90000", f"{DAY},SPX,105000,75000",
    ]  # fmt: skip
    code = f"import tokokita_assets as t; assert t.read_gold(by='courier', home={str(shop.root)!r}).terbesar.sum() == 165000"
    subprocess.run([sys.executable, "-c", code], cwd=project, check=True)
