"""Seeded, dirty order files whose gold is known by construction."""

import os
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import xlsxwriter

CITIES = np.array([f"Tanjung {a}{b}{c}" for a in "BDGKLMPRST" for b in "aeiou" for c in "hklmnprstw"])
PRODUCTS = 20_000
FIRST_DAY = date(2025, 1, 1)


@dataclass(frozen=True)
class Shape:
    days: int
    rows: int
    distinct_prices: bool = False
    spelled_out: bool = False
    """`Rp 175.000` and day-first dates."""
    extra_columns: int = 0
    random_ids: bool = False
    first_day: date = FIRST_DAY

    @property
    def calendar(self):
        return [self.first_day + timedelta(days=n) for n in range(self.days)]


def orders_of(day, shape, seed):
    """One day's lines: orders of one to three lines, of which 2% are bad, 2% repeats and 5% cancelled."""
    rng = np.random.default_rng([seed, day.toordinal()])
    count = shape.rows - shape.rows // 50
    order = np.repeat(np.arange(count), rng.choice([1, 1, 1, 2, 2, 3], count))[:count]
    line = np.arange(count) - np.searchsorted(order, order)
    product = (rng.integers(PRODUCTS, size=count)[order] + line * 7) % PRODUCTS
    lines = pd.DataFrame(
        {
            "order": order,
            "serial": rng.permutation(count)[order] if shape.random_ids else order,
            "second": np.sort(rng.integers(86_400, size=order[-1] + 1))[order],
            "city": (rng.random(count) ** 3 * len(CITIES)).astype(int)[order],
            "shouted": rng.random(count)[order] < 0.2,
            "product": product,
            "quantity": rng.integers(1, 5, count),
            "price": 5000 + (rng.permutation(count) if shape.distinct_prices else product % 990 * 500),
            "cancelled": rng.random(count)[order] < 0.05,
            "fault": np.where(rng.random(count) < 0.02, rng.integers(1, 5, count), 0),
        }
    )
    sold = lines[(lines["fault"] == 0) & ~lines["cancelled"]].assign(amount=lambda x: x.quantity * x.price)
    totals = sold.groupby("city").agg(orders=("order", "nunique"), amount=("amount", "sum"))
    gold = "tanggal,kota,jumlah_pesanan,omzet\n" + "".join(
        f"{day},{CITIES[city]},{orders},{amount}\n" for city, orders, amount in totals.itertuples()
    )
    repeated = rng.integers(count, size=shape.rows - count)
    position = np.concatenate([np.arange(count), repeated + rng.integers(1, 5000, len(repeated))])
    return pd.concat([lines, lines.iloc[repeated]]).iloc[np.argsort(position, kind="stable")], gold


def _text(values):
    return pa.array(np.asarray(values)).cast(pa.string())


def _spell(values, spelling):
    distinct, index = np.unique(values, return_inverse=True)
    return pa.array([spelling(value) for value in distinct.tolist()]).take(index)


def _grouped(amount):
    return f"{amount:,}".replace(",", ".")


def native_table(day, lines, shape):
    fault = lines["fault"].to_numpy()
    prefix = f"{day:%d/%m/%Y}" if shape.spelled_out else str(day)
    moment = _spell(lines["second"], lambda s: f"{prefix} {s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}")
    price = (
        _spell(lines["price"], lambda p: f"Rp {_grouped(p)}") if shape.spelled_out else _text(lines["price"])
    )
    serial = pc.utf8_lpad(_text(lines["serial"]), 7, "0")
    id_parts = (serial, f"{day:%y%m%d}") if shape.random_ids else (f"TK-{day:%y%m%d}", serial)
    spellings = pa.array([*CITIES, *(f" {city.upper()}" for city in CITIES)])
    columns = {
        "id_pesanan": pc.if_else(fault == 1, "", pc.binary_join_element_wise(*id_parts, "-")),
        "waktu_pesanan": pc.if_else(fault == 2, "kemarin", moment),
        "kota": spellings.take((lines["city"] + lines["shouted"] * len(CITIES)).to_numpy()),
        "produk": _spell(lines["product"], "Produk {:05}".format),
        "jumlah": pc.if_else(fault == 3, "-1", _text(lines["quantity"])),
        "harga_satuan": pc.if_else(fault == 4, "", price),
        "status": pc.if_else(lines["cancelled"].to_numpy(), "batal", "selesai"),
    }
    for number in range(shape.extra_columns):
        columns[f"kolom_{number}"] = _text(lines["order"] * 31 % (10 + number * 997))
    return pa.table(columns)


def write_days(inbox, shape, seed):
    """Write one native file for each day, and return each day's gold."""
    inbox.mkdir(parents=True, exist_ok=True)
    expected = {}
    for day in shape.calendar:
        lines, expected[day] = orders_of(day, shape, seed)
        options = arrow_csv.WriteOptions(quoting_style="none", quoting_header="none")
        arrow_csv.write_csv(native_table(day, lines, shape), inbox / f"pesanan_{day}.csv", options)
    return expected


def write_shopee_month(path, rows, seed):
    """A workbook of 49 columns, as wide as the real export. Returns each day's gold."""
    header = ["No. Pesanan", "Status Pesanan", "Waktu Pesanan Dibuat", "Waktu Pembayaran Dilakukan"]
    header += ["Nama Produk", "Nama Variasi", "Jumlah", "Total Harga Produk", "Kota/Kabupaten"]
    header += [f"Kolom {number}" for number in range(40)]
    shape, expected, at = Shape(days=30, rows=rows // 30 * 52 // 50), {}, 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, header)
        for day in shape.calendar:
            lines, expected[day] = orders_of(day, shape, seed)
            for line in lines[lines["fault"] == 0].drop_duplicates().itertuples():
                time = f"{day} {line.second // 3600:02}:{line.second // 60 % 60:02}"
                cells = [
                    f"{day:%y%m%d}{line.order:08X}",
                    "Batal" if line.cancelled else "Selesai",
                    time,
                    time,
                ]
                cells += [f"Produk {line.product}", "", line.quantity, _grouped(line.quantity * line.price)]
                cells += [f"KOTA {CITIES[line.city].upper()}"]
                cells += [f"teks {line.order % (n * 50)}" if n % 2 else line.order % 90 for n in range(40)]
                at += 1
                sheet.write_row(at, 0, cells)
    return expected


def write_morning(inbox, morning, seed, window=90, rows=1000):
    """A Shopee export of the last `window` days, in which the newest two days' orders are still open."""
    last, shape, tables, expected = FIRST_DAY + timedelta(window + morning), Shape(1, rows), [], {}
    for age in range(window - 1, -1, -1):
        day = last - timedelta(age)
        lines, expected[day] = orders_of(day, shape, seed)
        lines = lines[lines["fault"] == 0].drop_duplicates()
        status = ["Perlu Dikirim", "Sedang Dikirim", "Selesai"][min(age, 2)]
        columns = {
            "No. Pesanan": f"{day:%y%m%d}S" + lines["order"].astype(str),
            "Status Pesanan": np.where(lines["cancelled"], "Batal", status),
            "Waktu Pesanan Dibuat": pd.Timestamp(day) + pd.to_timedelta(lines["second"], "s"),
            "Nama Produk": "Produk " + lines["product"].astype(str),
            "Jumlah": lines["quantity"],
            "Total Harga Produk": lines["quantity"] * lines["price"],
            "Kota/Kabupaten": CITIES[lines["city"]],
        }
        tables.append(pa.Table.from_pandas(pd.DataFrame(columns), preserve_index=False))
    table = pa.concat_tables(tables)
    table = table.set_column(2, table.column_names[2], table[2].cast(pa.timestamp("s")))
    path = inbox / f"Order.all.{min(expected):%Y%m%d}_{last:%Y%m%d}.csv"
    arrow_csv.write_csv(table, path, arrow_csv.WriteOptions(quoting_style="none", quoting_header="none"))
    saved = datetime.combine(last + timedelta(1), time(1), UTC).timestamp()
    os.utime(path, (saved, saved))
    return expected


def write_tiny_files(inbox, count, a_day=20):
    """Each of `a_day` tills saves a day file with one sale."""
    for number in range(count):
        day, till = FIRST_DAY - timedelta(365) + timedelta(number // a_day), number % a_day
        path = inbox / f"kasir-{till}/pesanan_{day}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            f"id_pesanan,waktu_pesanan,kota,produk,jumlah,harga_satuan\nK{number},{day} 10:00,Bogor,Teh,1,5000\n"
        )
    days = (FIRST_DAY - timedelta(365) + timedelta(number) for number in range(count // a_day))
    return {day: f"tanggal,kota,jumlah_pesanan,omzet\n{day},Bogor,{a_day},{a_day * 5000}\n" for day in days}
