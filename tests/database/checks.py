"""What must hold of SQLite and of PostgreSQL alike."""

from decimal import Decimal

import sqlalchemy as sa

from tests.shop import QUICK_RETRIES, line

ODD_NAME = "Kaos'); DROP TABLE hari; -- \\N 😀"


def database_settings(url):
    return f'{QUICK_RETRIES}[database]\nurl = "{url}"\n'


def query(url, sql):
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg2:"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.exec_driver_sql(sql)
        return [tuple(row) for row in result] if result.returns_rows else None


def by_day(url):
    """Each day's state and revenue in `hari`, and the sum of its lines in `penjualan`."""
    sql = "SELECT tanggal, status, omzet, (SELECT SUM(omzet) FROM penjualan p WHERE p.tanggal = h.tanggal) FROM hari h"
    return {str(day)[-2:]: tuple(rest) for day, *rest in query(url, sql)}


def everything(url):
    return [
        query(url, f"SELECT * FROM {table} ORDER BY 1, {key}")
        for table, key in (("hari", 2), ("penjualan", "baris"))
    ]


def check_a_shops_life(shop, url):
    shop.configure(database_settings(url))
    shop.drop_day("2026-11-01", [line("A", "2026-11-01", product=ODD_NAME, quantity="1.5", price=1001)])
    shop.drop_day("2026-11-02", [line("B", price=2000), line("C", price=9000, status="batal")])
    shop.drop_day("2026-11-03")
    shop.drop("pesanan_2026-11-04.csv", [line("D", "2026-11-04", price=4000)], "2026-11-04T12:00")
    shop.cli("run")
    assert by_day(url) == {
        "01": ("up to date", Decimal("1501.5"), Decimal("1501.5")),
        "02": ("up to date", 2000, 2000),
        "03": ("up to date", 1000, 1000),
        "04": ("provisional", None, None),
    }
    assert query(url, "SELECT produk, jumlah FROM penjualan WHERE id_pesanan = 'A'") == [(ODD_NAME, 1.5)]
    assert query(url, "SELECT omzet_sementara, menunggu FROM hari WHERE tanggal = '2026-11-04'") == [
        (4000, "native")
    ]

    loaded = everything(url)
    shop.cli("run", "--force")
    assert everything(url) == loaded
    query(url, "DROP TABLE penjualan")
    shop.cli("run")
    assert everything(url) == loaded, "what the database has lost is loaded again"

    shop.drop_day("2026-11-02", [line("B", price=2500)])
    shop.drop_bad_day("2026-11-03")
    shop.drop_day("2026-11-04", [line("D", "2026-11-04", price=4000), line("E", "2026-11-04")])
    shop.cli("run", status=1)
    shop.cli("retract", "pesanan_2026-11-01.csv")
    assert by_day(url) == {
        "01": ("withdrawn", None, None),
        "02": ("up to date", 2500, 2500),
        "03": ("failed", None, None),
        "04": ("up to date", 5000, 5000),
    }


def check_the_real_month(shop, url):
    shop.configure(shop.home.settings_file.read_text() + database_settings(url))
    shop.cli("run")
    sums = "SELECT SUM(omzet), SUM(nilai_retur), SUM(nilai_batal), SUM(jumlah_pesanan) FROM hari"
    assert query(url, sums) == [(64_682_500, 360_000, 10_465_900, 963)]
    assert query(url, "SELECT SUM(omzet) FROM penjualan") == [(64_682_500,)]
    assert query(url, "SELECT SUM(omzet) FROM penjualan WHERE provinsi = 'Jawa Barat'") == [(15_254_000,)]
    loaded = everything(url)
    shop.cli("run", "--force")
    assert everything(url) == loaded
