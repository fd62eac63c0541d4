"""The benchmark: `python -m tests.benchmarks [PART ...]`. docs/performance.md explains each figure."""

import argparse
import os
import shutil
import tempfile
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from tests.benchmarks import measure
from tests.benchmarks.data import Shape, write_days, write_shopee_month
from tests.shop import Shop

YEAR, LARGE_DAY = Shape(days=365, rows=2000), Shape(days=1, rows=5_000_000)


class Benchmark:
    def __init__(self, folder, repeats, seed):
        self.folder, self.repeats, self.seed = folder, repeats, seed
        self._inboxes = {}

    def inbox(self, shape):
        if shape not in self._inboxes:
            path = self.folder / f"inbox{len(self._inboxes)}"
            self._inboxes[shape] = path, write_days(path, shape, self.seed)
        return self._inboxes[shape]

    def ours(self, label, inbox, *, against=None):
        """Medians. Each of our runs is followed by one of the peer's, so that both meet the same machine."""
        costs, theirs = [], []
        for _ in range(self.repeats):
            self.shop, cost = measure.first_run(self.folder / "home", *inbox)
            costs.append(cost)
            if against and (times := measure.peer(against, self.folder / "peer", *inbox)):
                theirs.append(times[0])
        seconds = median(cost.seconds for cost in costs)
        each = ", ".join(f"{cost.seconds:.1f}" for cost in costs)
        print(f"{label}: {seconds:.2f} s ({each}), {max(cost.megabytes for cost in costs):,.0f} MB")
        if theirs:
            each = ", ".join(f"{time:.1f}" for time in theirs)
            print(f"  {against}: {median(theirs):.2f} s ({each}), {median(theirs) / seconds:.2f}x ours")
        return seconds

    def again(self, label, first, *arguments):
        seconds = median(measure.command(self.shop, *arguments).seconds for _ in range(3))
        print(f"  {label}: {seconds:.2f} s, {seconds / first:.2f} of the first run")

    def year(self):
        first = self.ours("365 days of 2,000 rows", self.inbox(YEAR), against="prefect")
        self.again("run with nothing to do", first, "run")
        self.again("status", first, "status")
        self.again("report of the year", first, "report", "2025-01-01", "2025-12-31")

    def large(self):
        large = self.ours("One day of 5,000,000 rows", self.inbox(LARGE_DAY), against="prefect")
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

    def shapes(self):
        for label, shape in {
            "2,000,000 rows, all prices distinct": Shape(1, 2_000_000, distinct_prices=True),
            "500,000 rows of 60 columns": Shape(1, 500_000, extra_columns=53),
            "730 days of 20 rows": Shape(730, 20, first_day=date(2024, 1, 1)),
            "365 days of 2,000 rows, ids in no order": Shape(365, 2000, random_ids=True),
        }.items():
            self.ours(label, self.inbox(shape), against="prefect")


PARTS = ("year", "large", "others", "backfill", "history", "spellings", "shapes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in [name for name in os.environ if name.startswith(("TOKOKITA_", "DAGSTER_"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # The peers run from compiled files too.
    for part in options.parts or PARTS:
        folder = Path(tempfile.mkdtemp(prefix="tokokita-benchmark-"))
        try:
            getattr(Benchmark(folder, options.repeats, options.seed), part)()
        finally:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
