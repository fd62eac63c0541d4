"""Exports that overlap cost little more than one."""

import random
from datetime import date, timedelta

import pytest

from tests.exports import Order, nov, orders, save, shopee
from tests.shop import Shop

FIRST = date(2026, 9, 1)


def export(last, days):
    """Every order is shipped the day after it is placed and complete a day later, and some are cancelled."""
    placed = []
    for number in range(max(last - days + 1, 0), last + 1):
        rng, day = random.Random(number), FIRST + timedelta(number)
        for n in range(200):
            statuses = ["Perlu Dikirim", "Sedang Dikirim", "Batal" if rng.random() < 0.1 else "Selesai"]
            time = f"{day} {n * 7 // 60:02}:{n * 7 % 60:02}"
            placed.append(
                Order(
                    f"{day:%y%m%d}{rng.getrandbits(32):X}",
                    time,
                    rng.randrange(5, 900),
                    statuses[min(last - number, 2)],
                )
            )
    return shopee(*placed)


def disk(shop):
    files = (path for path in shop.root.rglob("*") if path.is_file() and shop.home.inbox not in path.parents)
    return sum({path.stat().st_ino: path.stat().st_size for path in files}.values())


@pytest.mark.system
def test_forty_overlapping_exports_take_at_most_three_times_the_disk_of_one(shop, tmp_path):
    for last in range(29, 69):
        before = {day: shop.state(str(day)).record.builds for day in shop.states().known_days}
        save(shop, "export.csv", str(FIRST + timedelta(last + 1)), export(last, 30))
        assert shop.build() == {}
        rebuilt = [day for day, builds in before.items() if shop.state(str(day)).record.builds != builds]
        assert rebuilt in ([], [FIRST + timedelta(last - 2), FIRST + timedelta(last - 1)])
    once = Shop(tmp_path / "once")
    save(once, "export.csv", str(FIRST + timedelta(69)), export(68, 69))
    once.build()
    assert shop.gold_files() == once.gold_files()
    print(disk(shop) / disk(once))
    assert disk(shop) <= 3 * disk(once)


def test_a_repeat_adds_no_row_and_rebuilds_no_day_and_raw_is_no_second_copy(shop):
    rows = shopee(*orders(1, 3, a_day=15)).splitlines(keepends=True)
    rows.insert(20, f",Selesai,{nov(2)} 09:00,Kaos,1,1.000,Bogor\n")
    save(shop, "a.csv", 4, "".join(rows))
    assert shop.build() == {}
    stamps = shop.stamps()
    save(shop, "lain/b.csv", 5, "".join([rows[0], *reversed(rows[10:])]))
    assert [shop.inbox().read(shop.inbox().look()).entries, shop.states().days_to_run()[-1].day] == [2, 3]
    assert [shop.state(nov(day)).state for day in (1, 2, 3)] == ["up to date"] * 3
    assert shop.stamps() == stamps
    assert (shop.root / f"raw/pesanan_{nov(1)}.parquet").samefile(shop.root / f"intake/rows/{nov(1)}.parquet")
