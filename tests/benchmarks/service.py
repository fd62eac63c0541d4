"""What `tokokita up` costs while idle, and how soon a file is gold: `python -m tests.benchmarks.service`."""

import statistics
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil

from tests.daemon import Daemon
from tests.shop import Shop, line, noon_timezone, wait_until

SETTLE_S = 25


def processes(up):
    parent = psutil.Process(up.process.pid)
    return [parent, *parent.children(recursive=True)]


def cpu_seconds(up):
    """Children that have ended count too."""
    return sum(sum(process.cpu_times()[:4]) for process in processes(up))


def memory_mb(up):
    """RSS counts a shared library once for each process, and PSS once in all."""
    rss = pss = 0
    for process in processes(up):
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            rss, pss = rss + memory.rss, pss + memory.pss
    return round(rss / 1e6), round(pss / 1e6)


def seconds_to_gold(shop, day, name):
    shop.drop(name, [line(f"{day}-{number}", day) for number in range(2000)])
    began = time.monotonic()
    wait_until(lambda: shop.gold(day), 120, "gold")
    return time.monotonic() - began


def morning_peak_mb(shop, up, days):
    """The most PSS while a 90-day export is read and built, and the report is written."""
    shop.drop("pagi.csv", [line(f"M{day}-{number}", day) for day in days for number in range(2000)])
    began, peak = time.time(), 0
    while time.time() - began < 45:
        peak = max(peak, memory_mb(up)[1])
        time.sleep(0.2)
    assert shop.gold(days[0])
    return peak


def measure_service(folder, idle_s=60, files=3):
    shop = Shop(Path(folder) / "home")
    shop.configure(noon_timezone())
    first = shop.home.load_settings().yesterday() - timedelta(days=30 + 2 * files)
    days = [str(first + timedelta(days=number)) for number in range(31 + 2 * files)]
    for day in days[:30]:
        shop.drop_day(day)
    shop.cli("run")
    up = Daemon(shop).start()
    try:
        time.sleep(SETTLE_S)
        latencies = {"day_file_s": [], "export_s": []}
        for number, day in enumerate(days[30:-1]):
            kind, name = (
                ("export_s", f"ekspor{number}.csv") if number % 2 else ("day_file_s", f"pesanan_{day}.csv")
            )
            latencies[kind].append(seconds_to_gold(shop, day, name))
            time.sleep(15 + number * 0.7)  # Idle again, and at another moment between two ticks.
        earlier = [str(first - timedelta(days=number)) for number in range(90, 0, -1)]
        peak = morning_peak_mb(shop, up, earlier)
        time.sleep(SETTLE_S)
        before = cpu_seconds(up)
        time.sleep(idle_s)
        rss, pss = memory_mb(up)
        return {
            "idle_rss_mb": rss,
            "idle_pss_mb": pss,
            "idle_cpu_percent": round(100 * (cpu_seconds(up) - before) / idle_s, 1),
            "morning_peak_pss_mb": peak,
            "python_processes": sum(process.name() != "sh" for process in processes(up)),
            **{kind: round(statistics.median(times), 1) for kind, times in latencies.items()},
            "slowest_s": round(max(map(max, latencies.values())), 1),
        }
    finally:
        up.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, figure in measure_service(scratch).items():
            print(f"{name}: {figure}")
