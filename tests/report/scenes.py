"""Shops whose report must tell a particular truth. Each returns its days, and what must and must not show.

What must show is given by element, as a pair for English and Indonesian.
"""

from datetime import timedelta
from typing import NamedTuple

from tests.shop import line, noon_timezone


class Scene(NamedTuple):
    days: list | None
    shows: list[tuple[str, str, str]]
    lacks: tuple[str, ...] = ()


def last_days(shop, count, ago=0):
    yesterday = shop.home.load_settings().yesterday()
    return [yesterday - timedelta(days=ago + offset) for offset in reversed(range(count))]


def export(shop, source, days, price=lambda day: 100_000):
    lines = [line(f"{source}{day}", day, price=price(day)) for day in days]
    shop.drop(f"{source}/export_{days[0]:%Y%m%d}_{days[-1]:%Y%m%d}.csv", lines)


def a_late_and_a_refused_export(shop):
    days = last_days(shop, 60)
    export(shop, "web", days)
    export(shop, "pasar", days[:-8], lambda day: 900_000)
    shop.drop("pasar/newest.csv", "these,are\nno,orders\n")
    shop.build()
    return Scene(
        None,
        [
            (".warning", "pasar is late", "pasar terlambat"),
            (".warning", "could not be read", "tidak dapat dibaca"),
            (".warning", "8 days not counted", "8 hari tidak dihitung"),
            ("#sources", f"Exports reach {days[-9].day} ", f"Ekspor sampai {days[-9].day} "),
            ("#revenue", "Rp22,000,000 0.0%", "Rp22.000.000 0,0%"),
            ("#last-day", "Rp100,000 Provisional Waits for pasar", "Rp100.000 Sementara Menunggu pasar"),
        ],
        ("▼", "▲"),
    )


def a_missing_weekend(shop):
    days = last_days(shop, 21)
    days = days[-days[0].weekday() % 7 :][:14]
    for day in days[:12]:
        shop.drop_day(day, [line(day, day, price=300_000 if day.weekday() >= 5 else 100_000)])
    shop.build()
    return Scene(
        days[7:],
        [
            (
                "#revenue",
                "0.0% against a week before, over the 5 days",
                "0,0% dibanding 1 pekan sebelumnya, pada 5 hari",
            )
        ],
        ("▼", "▲"),
    )


def a_shop_31_days_old(shop):
    days = last_days(shop, 31)
    export(shop, "web", days, lambda day: {days[0]: 4000, days[-1]: 150_000}.get(day, 100_000))
    shop.build()
    return Scene(
        None,
        [
            ("#revenue", "Rp3,050,000 Too few days", "Rp3.050.000 Datanya belum cukup"),
            ("#last-day", "Yesterday", "Kemarin"),
            ("#last-day", "Rp150,000 ▲ 50.0%", "Rp150.000 ▲ 50,0%"),
            (f"#days tr:has([data-day='{days[-1]}'])", "Counted 1 Rp150,000", "Dihitung 1 Rp150.000"),
        ],
    )


def no_export_for_15_days_and_a_file_not_read(shop):
    export(shop, "web", last_days(shop, 10, ago=15))
    shop.build()
    shop.drop("web/fresh.csv", [line()])
    return Scene(
        None,
        [
            (".warning", "No export for 15 days", "Tidak ada ekspor selama 15 hari"),
            (".warning", "has not been read yet: web/fresh.csv", "belum dibaca: web/fresh.csv"),
            ("#last-day", "Last day", "Hari terakhir"),
        ],
    )


def a_year(shop):
    days = last_days(shop, 365)
    export(shop, "web", days, lambda day: 10_000 * (day.month + 5))
    shop.build()
    return Scene(
        days,
        [
            ("#revenue-chart", "Revenue by month", "Omzet per bulan"),
            ("#days", "31 of 31 days", "31 dari 31 hari"),
        ],
    )


def one_day(shop):
    days = last_days(shop, 16)
    export(shop, "web", days, lambda day: 80_000 if day == days[-1] else 100_000)
    shop.build()
    return Scene(
        days[-1:],
        [
            ("#revenue", "Rp80,000 ▼ 20.0%", "Rp80.000 ▼ 20,0%"),
            ("#revenue-chart", "The days before", "Hari-hari sebelumnya"),
        ],
    )


def a_period_with_no_data(shop):
    export(shop, "web", last_days(shop, 5, ago=5))
    shop.build()
    return Scene(
        last_days(shop, 5),
        [("body", "No sales are known for this period", "Belum ada penjualan yang diketahui")],
        ("Rp", "<svg", "▼", "to compare"),
    )


def long_names_and_billions(shop):
    day = last_days(shop, 1)[0]
    names = [f"{'Jaket Denim Pria Wanita Oversize ' * 6}{size}" for size in ("Merah", "Biru", "Hijau")]
    names += [f"{'x' * 100}{middle}{'x' * 100}" for middle in "AB"]
    names += ["<img src=x onerror=alert(1)>", *(f"Kaos {number}" for number in range(9))]
    shop.drop_day(
        day,
        [
            line(f"A{at}-{n}", day, product=name, price=4_000_000_000 - at)
            for at, name in enumerate(names)
            for n in range(3)
        ],
    )
    shop.build()
    shown = ("Merah", "Biru", "Hijau", "xAx", "xBx", "<img src=x")
    return Scene(
        last_days(shop, 3),
        [
            ("#revenue", "Rp179,999,999,685", "Rp179.999.999.685"),
            ("#products", "Others (5) 15 Rp59,999,999,820", "Lainnya (5) 15 Rp59.999.999.820"),
            *(("#products", text, text) for text in shown),
        ],
        ("<img",),
    )


SCENES = [
    a_late_and_a_refused_export,
    a_missing_weekend,
    a_shop_31_days_old,
    no_export_for_15_days_and_a_file_not_read,
    a_year,
    one_day,
    a_period_with_no_data,
    long_names_and_billions,
]


def set_language(shop, language):
    earlier = (
        shop.home.settings_file.read_text().partition("language")[0]
        if shop.home.settings_file.exists()
        else noon_timezone()
    )
    shop.configure(f'{earlier}language = "{language}"\n')
