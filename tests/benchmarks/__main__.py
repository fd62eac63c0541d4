"""The benchmark: `python -m tests.benchmarks [PART ...]`. docs/performance.md explains each figure."""

import argparse
import os
import shutil
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from tests.benchmarks import measure
from tests.benchmarks.data import Shape, write_days, write_morning, write_shopee_month, write_tiny_files
from tests.benchmarks.service import measure_service
from tests.shop import Shop

YEAR, LARGE_DAY = Shape(days=365, rows=2000), Shape(days=1, rows=5_000_000)


class Benchmark:
    def __init__(self, folder, repeats, seed, peers):
        self.folder, self.repeats, self.seed, self.peers = folder, repeats, seed, peers
        self._inboxes = {}

    def inbox(self, shape):
        if shape not in self._inboxes:
            path = self.folder / f"inbox{len(self._inboxes)}"
            self._inboxes[shape] = path, write_days(path, shape, self.seed)
        return self._inboxes[shape]

    def ours(self, label, inbox, *, against=()):
        """Medians. Each of our runs is followed by one of each peer's, so that all meet the same machine."""
        costs, theirs = [], {name: [] for name in against}
        for _ in range(self.repeats):
            self.shop, cost = measure.first_run(self.folder / "home", *inbox)
            costs.append(cost)
            for name in against:
                theirs[name] += (measure.peer(name, self.folder / "peer", *inbox) or [])[:1]
        seconds = median(cost.seconds for cost in costs)
        each = ", ".join(f"{cost.seconds:.1f}" for cost in costs)
        print(
            f"{label}: {seconds:.2f} s ({each}), {max(cost.megabytes for cost in costs):,.0f} MB", flush=True
        )
        for name, times in theirs.items():
            if times:
                each = ", ".join(f"{one:.1f}" for one in times)
                print(f"  {name}: {median(times):.2f} s ({each}), {median(times) / seconds:.2f}x ours")
        return seconds

    def with_baseline(self, label, shape):
        seconds = self.ours(label, self.inbox(shape), against=self.peers)
        plain = measure.baseline(self.folder / "plain", *self.inbox(shape))
        print(f"  plain pandas: {plain:.2f} s, {plain / seconds:.2f}x ours")
        return seconds

    def again(self, label, first, *arguments):
        seconds = median(measure.command(self.shop, *arguments).seconds for _ in range(3))
        print(f"  {label}: {seconds:.2f} s, {seconds / first:.2f} of the first run")

    def year(self):
        first = self.with_baseline("365 days of 2,000 rows", YEAR)
        self.again("run with nothing to do", first, "run")
        self.again("status", first, "status")
        self.again("report of the year", first, "report", "2025-01-01", "2025-12-31")
        self.again("explain of a day", first, "explain", "2025-06-01")
        self.again("explain of an order", first, "explain", "TK-250601-0000007")
        self.again("a month's workbook", first, "export", "2025-06", "--out", str(self.folder / "june.xlsx"))
        self.again("the year's lines", first, "export", "--out", str(self.folder / "year.parquet"))
        self.shop.configure(f'[database]\nurl = "sqlite:///{self.folder}/year.db"')
        print(f"  first load into SQLite: {measure.command(self.shop, 'run').seconds:.2f} s")

    def large(self):
        large = self.with_baseline("One day of 5,000,000 rows", LARGE_DAY)
        tenth = self.ours("One day of 500,000 rows", self.inbox(Shape(1, 500_000)))
        print(f"  ten times the rows: {large / tenth:.1f}x the time")

    def others(self):
        """One run of each, to show that Prefect is the peer to beat."""
        for label, shape, names in (
            ("One day of 5,000,000 rows", LARGE_DAY, ("airflow", "dagster", "dagster-tuned")),
            ("30 days of 2,000 rows", Shape(30, 2000), ("airflow",)),
        ):
            for name in names:
                if times := measure.peer(name, self.folder / "peer", *self.inbox(shape)):
                    print(f"{label}, {name}: {times[0]:.1f} s, {times[1]:.1f} s from its first raw file")

    def backfill(self):
        from_step, from_file = measure.ui_backfill(self.folder / "ui", *self.inbox(YEAR))
        print(
            f"The year as a UI backfill: {from_step:.2f} s from the raw step's start, {from_file:.2f} s from its first file"
        )
        if times := measure.peer("dagster-tuned", self.folder / "peer", *self.inbox(YEAR)):
            print(
                f"  Dagster, one range run: {times[1]:.2f} s, {times[1] / from_step:.2f}x and {times[1] / from_file:.2f}x ours"
            )

    def history(self):
        start = date(2024, 1, 1)
        tenth = self.ours("109 days of 2,000 rows", self.inbox(Shape(109, 2000, first_day=start)))
        whole = self.ours("1,090 days of 2,000 rows", self.inbox(Shape(1090, 2000, first_day=start)))
        print(f"  ten times the days: {whole / tenth:.1f}x the time")
        print(f"  idle catch-up tick: {measure.idle_tick(self.shop):.2f} s")
        added, alone = [], []
        for number in range(3):
            day = Shape(1, 2000, first_day=start + timedelta(1090 + number))
            for shop, times in ((self.shop, added), (Shop(self.folder / f"empty{number}"), alone)):
                expected = write_days(shop.home.inbox, day, self.seed)
                times.append(measure.command(shop, "run").seconds)
                measure.check_gold(shop, expected)
        print(f"  one new day: {median(added):.2f} s here, {median(alone):.2f} s in an empty home")

    def spellings(self):
        start_up = self.ours("Start-up (one day of 100 rows)", self.inbox(Shape(1, 100)))
        path = self.folder / "shopee/Order.all.xlsx"
        workbook = self.ours(
            "A Shopee month of 100,000 rows", (path.parent, write_shopee_month(path, 100_000, self.seed))
        )
        reading = median(measure.calamine_alone(path) for _ in range(3))
        print(
            f"  calamine alone: {reading:.2f} s; ours less start-up is {(workbook - start_up) / reading:.2f}x that"
        )
        plain = self.ours("1,000,000 plain rows", self.inbox(Shape(1, 1_000_000)))
        spelled = self.ours(
            "1,000,000 rows of Rp 175.000 and day-first dates",
            self.inbox(Shape(1, 1_000_000, spelled_out=True)),
        )
        print(f"  {spelled / plain:.2f}x the plain file")

    def mornings(self):
        """The mornings that are not timed are built in this process, to spare their start-up."""
        shop, costs = Shop(self.folder / "home"), {}
        for morning in range(1, 121):
            expected = write_morning(shop.home.inbox, morning, self.seed)
            if morning in (10, 11, 12, 118, 119, 120):
                before = measure.megabytes_in(shop.root / "dagster")
                costs[morning] = measure.command(shop, "run").cpu_seconds
                history = measure.megabytes_in(shop.root / "dagster") - before
                measure.check_gold(shop, expected)
            else:
                assert shop.build() == {}
        early, late = (median(costs[last - back] for back in range(3)) for last in (12, 120))
        print(
            f"A 90-day export: {early:.2f} CPU s on the 12th morning, {late:.2f} on the 120th, {late / early:.2f}x"
        )
        print(f"  Dagster's history: {history:.2f} MB a morning")

    def files(self):
        for count in (2000, 20_000):
            shop = Shop(self.folder / f"home{count}")
            expected, started = write_tiny_files(shop.home.inbox, count), time.time()
            cost = measure.command(shop, "run")
            measure.check_gold(shop, expected)
            first = min(path.stat().st_mtime for path in shop.root.glob("gold/*.csv")) - started
            print(
                f"{count:,} tiny files: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU s, first gold at {first:.1f} s"
            )

    def service(self):
        for name, figure in measure_service(self.folder).items():
            print(f"{name}: {figure}")

    def shapes(self):
        for label, shape in {
            "2,000,000 rows, all prices distinct": Shape(1, 2_000_000, distinct_prices=True),
            "500,000 rows of 60 columns": Shape(1, 500_000, extra_columns=53),
            "730 days of 20 rows": Shape(730, 20, first_day=date(2024, 1, 1)),
            "365 days of 2,000 rows, ids in no order": Shape(365, 2000, random_ids=True),
        }.items():
            self.ours(label, self.inbox(shape), against=self.peers[:1])


PARTS = (
    "year",
    "large",
    "others",
    "backfill",
    "history",
    "spellings",
    "shapes",
    "mornings",
    "files",
    "service",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--peers", nargs="*", default=["prefect-polars", "prefect"], help="the fastest first")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in [name for name in os.environ if name.startswith(("TOKOKITA_", "DAGSTER_"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # The peers run from compiled files too.
    for part in options.parts or PARTS:
        folder = Path(tempfile.mkdtemp(prefix="tokokita-benchmark-"))
        try:
            getattr(Benchmark(folder, options.repeats, options.seed, options.peers), part)()
        finally:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
