"""`tokokita demo`: a seeded month of an invented shop's orders."""

import csv
import io
import random
import shlex
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from tokokita_assets.cli.arguments import open_home
from tokokita_assets.cli.lines import say
from tokokita_assets.cli.run import Command
from tokokita_assets.days import ONE_DAY, days_between
from tokokita_assets.errors import usage_error
from tokokita_assets.lake.files import replace_file
from tokokita_assets.report.freshness import WRITE_REPORT
from tokokita_assets.timeouts import WorkerPair

_MONTH = days_between(date(2026, 11, 1), date(2026, 11, 30))
_REFERENCE_DAY = date(2026, 11, 2)
_NATIVE_HEADER = ["id_pesanan", "waktu_pesanan", "kota", "produk", "jumlah", "harga_satuan", "status"]
_MARKETPLACE_HEADER = [
    "No. Pesanan",
    "Waktu Pesanan Dibuat",
    "Kota/Kabupaten",
    "Nama Produk",
    "Jumlah",
    "Total Harga Produk",
    "Status Pesanan",
]
_REFERENCE_ROWS = """\
TK-1001,2026-11-02 08:15:00,Jakarta,Kemeja Batik,2,160000,selesai
TK-1002,2026-11-02 09:40:00,Bandung,Sepatu Kanvas,1,175000,selesai
TK-1003,2026-11-02 11:05:00,Surabaya,Kopi Gayo 250g,2,49000,dikirim
TK-1002,2026-11-02 09:40:00,Bandung,Sepatu Kanvas,1,175000,selesai
TK-1004,2026-11-02 13:30:00,Medan,Tas Rotan,-1,120000,selesai
TK-1005,2026-11-02 16:20:00,Jakarta,Jaket Denim,1,250000,dibayar
TK-1006,2026-11-02 20:45:00,Semarang,Topi Rajut,1,,selesai"""
# Both are listed from the most to the least common.
_CITIES = (
    "Kota Jakarta Selatan", "Kota Bandung", "Kota Surabaya", "Kab. Bogor", "Kota Jakarta Timur",
    "Kota Bekasi", "Kab. Tangerang", "Kota Depok", "Kota Medan", "Kota Semarang", "Kab. Sleman",
    "Kota Makassar", "Kota Denpasar", "Kab. Bandung", "Kota Palembang", "Kota Malang", "Kota Bogor",
    "Kota Balikpapan",
)  # fmt: skip
_PRICES = {
    "Kopi Gayo 250g": 49_000, "Kemeja Batik": 160_000, "Sambal Roa 150g": 35_000, "Kaos Polos": 65_000,
    "Sepatu Kanvas": 175_000, "Tas Rotan": 120_000, "Keripik Tempe": 18_500, "Topi Rajut": 45_000,
    "Jaket Denim": 250_000, "Teh Melati 100g": 22_000, "Sarung Tenun": 210_000, "Lilin Aromaterapi": 39_900,
}  # fmt: skip
_HOURS = (2, 1, 1, 1, 1, 2, 3, 5, 7, 8, 9, 10, 13, 11, 9, 8, 8, 9, 10, 13, 15, 13, 8, 4)


def run_demo(folder: Path | None) -> int:
    home, settings = open_home(folder, must_exist=False)
    files = _sample_files(random.Random(2026))
    present = {str(path.relative_to(home.inbox)): path for path in home.inbox.rglob("*") if path.is_file()}
    is_demo = bool(present) and all(path.read_bytes() == files.get(name) for name, path in present.items())
    if not is_demo and (present or home.index_file.exists()):
        cause = "the demo needs an empty home, so that its orders never mix with real ones"
        raise usage_error(cause, "choose another folder with --home", str(home.root))
    for name in files.keys() - present.keys():
        replace_file(home.inbox / name, files[name])
    with WorkerPair() as worker:
        status = Command(home, settings, worker).run(None)
        if status == 0:
            worker.call(WRITE_REPORT, home, timeout_s=120)
            say(f"\nThe summaries are in {home.root / 'gold'}, and a report is at {home.report_file}.")
            say(f"For Dagster's UI: tokokita up --home {shlex.quote(str(home.root))}")
    return status


def _sample_files(rng: random.Random) -> dict[str, bytes]:
    """The shop's own day files, with the slips that people make, and one marketplace export."""
    files, marketplace = {}, []
    for day in _MONTH:
        rows = [list(line) for line in _orders(rng, day, f"TK-{day:%m%d}-", 45)]
        for row in rows:
            row[2] = rng.choice([row[2], row[2].removeprefix("Kota "), row[2].removeprefix("Kota ").upper()])
        for column, slip in rng.sample(
            [(4, "0"), (5, ""), (1, "kemarin"), (6, "?"), (2, "")], rng.randrange(3)
        ):
            rng.choice(rows)[column] = slip
        rows += rng.sample(rows, rng.randrange(3))
        if day == _REFERENCE_DAY:
            rows = [line.split(",") for line in _REFERENCE_ROWS.splitlines()]
        files[f"pesanan_{day}.csv"] = _csv(_NATIVE_HEADER, rows)
        for order, time, city, product, quantity, price, status in _orders(rng, day, f"{day:%y%m%d}S", 30):
            total = f"{int(quantity) * int(price):,}".replace(",", ".")
            if day > _REFERENCE_DAY:
                marketplace.append([order, time[:16], city.upper(), product, quantity, total, status.title()])
    files[f"Order.all.{_REFERENCE_DAY + ONE_DAY:%Y%m%d}_{_MONTH[-1]:%Y%m%d}.csv"] = _csv(
        _MARKETPLACE_HEADER, marketplace
    )
    return files


def _orders(rng: random.Random, day: date, prefix: str, usual: int) -> Iterator[tuple[str, ...]]:
    # Weekends, the 11.11 sale and payday.
    demand = (1.25 if day.weekday() >= 5 else 1) * (2.8 if day.day == 11 else 1.4 if day.day >= 25 else 1)
    hours = sorted(rng.choices(range(24), _HOURS, k=round(usual * demand * rng.uniform(0.85, 1.15))))
    for number, hour in enumerate(hours, 1):
        time = f"{day} {hour:02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
        city, status = _popular(rng, _CITIES), "batal" if rng.random() < 0.08 else "selesai"
        for product in dict.fromkeys(
            _popular(rng, list(_PRICES)) for _ in range(rng.choice([1, 1, 1, 2, 2, 3]))
        ):
            yield (
                f"{prefix}{number:03}",
                time,
                city,
                product,
                rng.choice("1111223"),
                str(_PRICES[product]),
                status,
            )


def _popular(rng: random.Random, names: Sequence[str]) -> str:
    return rng.choices(names, [1 / (place + 2) for place in range(len(names))])[0]


def _csv(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()
