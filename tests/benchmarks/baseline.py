"""The summary by city in plain pandas, with no orchestrator, checks or synced writes: `baseline.py HOME`."""

import sys
from pathlib import Path

import pandas as pd


def summarise(path):
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    quantity, price = (pd.to_numeric(rows[name], errors="coerce") for name in ("jumlah", "harga_satuan"))
    time = pd.to_datetime(rows["waktu_pesanan"], format="%Y-%m-%d %H:%M:%S", errors="coerce")
    rows = rows.assign(kota=rows["kota"].str.strip().str.title(), omzet=quantity * price)
    rows = rows[(rows["id_pesanan"] != "") & time.notna() & (quantity > 0) & price.notna()]
    rows = rows.drop_duplicates(["id_pesanan", "produk", "jumlah", "harga_satuan"]).query("status != 'batal'")
    cities = rows.groupby("kota").agg(jumlah_pesanan=("id_pesanan", "nunique"), omzet=("omzet", "sum"))
    return cities.astype("int64").reset_index()


if __name__ == "__main__":
    home = Path(sys.argv[1])
    (home / "gold").mkdir()
    for path in sorted((home / "inbox").iterdir()):
        day, summary = path.stem.removeprefix("pesanan_"), summarise(path)
        summary.insert(0, "tanggal", day)
        summary.to_csv(home / f"gold/summary_harian_{day}.csv", index=False)
